"""The GPUs that this machine has, whether or not the installed runtime can use them, and the builds that may."""

import platform
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_ROCM_VERSION = Path("/opt/rocm/.info/version")

Version = tuple[int, int]


@dataclass(frozen=True)
class Gpu:
    name: str
    builds: tuple[str, ...]
    """Best first. Each is `metal`, or the name of a build on the index of the runtime's makers."""


@dataclass(frozen=True)
class _CudaBuild:
    name: str
    toolkit: Version
    oldest: Version
    """The lowest compute capability that it has code for."""
    native: frozenset[Version]

    def runs_on(self, capability: Version, driver: Version) -> bool:
        """A card without native code needs the driver to compile it, which one older than the toolkit cannot."""
        if capability in self.native:
            return driver[0] >= self.toolkit[0]
        return capability >= self.oldest and driver >= self.toolkit


# What the makers' README lists for release 2026.10.
_CUDA_BUILDS = (
    _CudaBuild("cu132", (13, 2), (7, 5), frozenset({(7, 5), (8, 6), (8, 9), (12, 0), (12, 1)})),
    _CudaBuild("cu128", (12, 8), (5, 0), frozenset({(8, 6), (8, 9), (12, 0)})),
)
_RDNA_2_AND_3 = {"gfx1030", "gfx1031", "gfx1032", "gfx1100", "gfx1101", "gfx1102"}
_ROCM_BUILDS = {
    "6": dict.fromkeys(_RDNA_2_AND_3, "rocm-6.4.1"),
    "7": dict.fromkeys(_RDNA_2_AND_3 | {"gfx1150", "gfx1151", "gfx1200", "gfx1201", "gfx950"}, "rocm-7.2.4"),
}
"""By ROCm's major version, then by the card's target."""


def find_gpus() -> list[Gpu]:
    if sys.platform == "darwin" and platform.machine() == "arm64":
        return [Gpu("Apple silicon", ("metal",))]
    return _nvidia() or _amd() or _vulkan()


def idle_gpu_advice(gpus: list[Gpu]) -> str:
    return f"{gpus[0].name} is idle: the installed runtime only uses the CPU. `forge setup --install` changes that."


def _nvidia() -> list[Gpu]:
    """One build serves every card, so it must suit them all."""
    names = re.findall(r"^GPU \d+: (.+?)(?: \(UUID.*)?$", _output("nvidia-smi", "-L"), re.MULTILINE)
    if not names:
        return []
    drivers = _versions(r"CUDA (?:UMD )?Version: *", _output("nvidia-smi"))
    cards = _versions("", _output("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"))
    pairs = [(card, driver) for card in cards for driver in drivers]
    fitting = [build.name for build in _CUDA_BUILDS if pairs and all(build.runs_on(*pair) for pair in pairs)]
    return [Gpu(name, (*fitting, "vulkan")) for name in names]


def _versions(label: str, text: str) -> list[Version]:
    return [(int(major), int(minor)) for major, minor in re.findall(rf"{label}(\d+)\.(\d+)", text)]


def _amd() -> list[Gpu]:
    """Cards that a ROCm build has code for come first."""
    builds = _ROCM_BUILDS.get(_ROCM_VERSION.read_text()[:1], {}) if _ROCM_VERSION.is_file() else {}
    cards = re.findall(r"Name: *(gfx\w+) *\n(?:.*\n)*?\s*Marketing Name: *(.*?) *\n", _output("rocminfo"))
    served = [Gpu(name or target, (builds[target], "vulkan")) for target, name in cards if target in builds]
    return served + [Gpu(name or target, ("vulkan",)) for target, name in cards if target not in builds]


def _vulkan() -> list[Gpu]:
    devices = re.findall(r"deviceType\s*= \w+_GPU\s+deviceName\s*= (.+)", _output("vulkaninfo", "--summary"))
    return [Gpu(name.strip(), ("vulkan",)) for name in devices]


def _output(program: str, *arguments: str) -> str:
    path = shutil.which(program)
    if path is None:
        return ""
    try:
        return run_captured([path, *arguments], timeout=20, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return ""


def run_captured(command: list[str], **options: Any) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
