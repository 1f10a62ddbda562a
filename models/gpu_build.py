"""Replaces the installed runtime with a build for the GPU, once that build has been seen to find the GPU."""

import os
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from ..core.errors import ServiceError
from ..core.text import tail
from .hardware import Gpu, run_captured
from .runtime import usable_gpus

_BUILDS = "https://xorbitsai.github.io/xllamacpp/whl"
_HARMLESS = ("UV_CACHE_DIR", "UV_NO_CACHE", "UV_HTTP_TIMEOUT", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "UV_OFFLINE")
"""Of uv's variables, those that name no source of packages."""


def install_command(build: str) -> list[str]:
    """The command for a build of the release that is installed, since Forge is tested with that one."""
    from uv import find_uv_bin

    # uv prefers every other index to this one, and the CPU build there has the same version.
    index = [] if build == "metal" else ["--no-config", "--default-index", f"{_BUILDS}/{build}"]
    release = version("xllamacpp").partition("+")[0]
    options = ["--python", sys.executable, "--reinstall", "--no-deps", "--no-build", *index]
    return [find_uv_bin(), "pip", "install", *options, f"xllamacpp=={release}"]


def install(gpu: Gpu) -> None:
    """Installs the first of its builds that works. Each is tried in a folder of its own."""
    faults: list[str] = []
    for build in gpu.builds:
        try:
            _try_out(build)
        except ServiceError as error:
            faults.append(f"{build}: {error.message}")
        else:
            _run_uv(build)
            return
    raise ServiceError(
        "\n".join([f"No build works with {gpu.name}, so the installed one stays.", *faults]),
        "A CUDA or ROCm build needs that toolkit's libraries, and the Vulkan build a Vulkan driver. "
        "A server such as Ollama can also use the GPU: see --provider.",
    )


def _try_out(build: str) -> None:
    with tempfile.TemporaryDirectory(prefix="forge-runtime-") as folder:
        _run_uv(build, "--target", folder)
        if not usable_gpus(Path(folder)):
            raise ServiceError("It starts, and finds no GPU.")


def _run_uv(build: str, *options: str) -> None:
    """Run uv from the root folder, since it takes indexes from the project that it is started in."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if build == "metal" or not name.startswith("UV_") or name in _HARMLESS
    }
    done = run_captured([*install_command(build), *options], cwd="/", env=environment)
    if done.returncode:
        raise ServiceError(f"It could not be installed:\n{tail(done.stderr, lines=6)}", "Check the network.")
