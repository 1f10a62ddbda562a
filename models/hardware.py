"""The GPUs that this machine has, whether or not the installed runtime can use them, and the build that can."""

import platform
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from ..core.errors import ServiceError
from ..core.text import tail

_BUILDS = "https://xorbitsai.github.io/xllamacpp/whl"
_ROCM_VERSION = Path("/opt/rocm/.info/version")


@dataclass(frozen=True)
class Gpu:
    name: str
    build: str
    """`metal`, or the name of a build on the index of the runtime's makers."""


def find_gpus() -> list[Gpu]:
    if sys.platform == "darwin" and platform.machine() == "arm64":
        return [Gpu("Apple silicon", "metal")]
    return _nvidia() or _others()


def idle_gpu_advice(gpus: list[Gpu]) -> str:
    return f"{gpus[0].name} is idle: the installed runtime only uses the CPU. `forge setup --install` changes that."


def install_command(gpu: Gpu) -> list[str]:
    """For the release that is installed, since Forge is tested with that one."""
    from uv import find_uv_bin

    index = [] if gpu.build == "metal" else ["--index-url", f"{_BUILDS}/{gpu.build}"]
    release = version("xllamacpp").partition("+")[0]
    options = ["--python", sys.executable, "--reinstall", "--no-deps", *index]
    return [find_uv_bin(), "pip", "install", *options, f"xllamacpp=={release}"]


def install(gpu: Gpu) -> None:
    done = subprocess.run(install_command(gpu), capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise ServiceError(
            f"The {gpu.build} build could not be installed:\n{tail(done.stderr, lines=6)}",
            "Check the network. A server such as Ollama can also use the GPU: see --provider.",
        )


def _nvidia() -> list[Gpu]:
    """A driver runs every build of its own major CUDA version and of earlier ones."""
    names = re.findall(r"^GPU \d+: (.+?)(?: \(UUID.*)?$", _output("nvidia-smi", "-L"), re.MULTILINE)
    driver = re.search(r"CUDA (?:UMD )?Version: *(\d+)", _output("nvidia-smi")) if names else None
    major = int(driver[1]) if driver else 0
    return [Gpu(name, "cu132" if major >= 13 else "cu128" if major == 12 else "vulkan") for name in names]


def _others() -> list[Gpu]:
    rocm = _ROCM_VERSION.read_text()[:1] if _ROCM_VERSION.is_file() else ""
    if build := {"7": "rocm-7.2.4", "6": "rocm-6.4.1"}.get(rocm):
        agents = re.findall(r"Marketing Name: *(.*?) *\n(?:.*\n)*?\s*Device Type: *(\w+)", _output("rocminfo"))
        if gpus := [Gpu(name, build) for name, kind in agents if kind == "GPU"]:
            return gpus
    devices = re.findall(r"deviceType\s*= \w+_GPU\s+deviceName\s*= (.+)", _output("vulkaninfo", "--summary"))
    return [Gpu(name.strip(), "vulkan") for name in devices]


def _output(program: str, *arguments: str) -> str:
    path = shutil.which(program)
    if path is None:
        return ""
    try:
        done = subprocess.run(
            [path, *arguments], capture_output=True, text=True, errors="replace", timeout=20, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout
