"""Whether a project's build does more than copy its files, so that its tests need the build to be run."""

import re

from packaging.utils import canonicalize_name

from .declarations import Declarations

_COPYING_BACKENDS = {
    *("", "setuptools.build_meta", "setuptools.build_meta:__legacy__", "hatchling.build", "uv_build"),
    *("flit_core.buildapi", "flit.buildapi", "poetry.core.masonry.api", "poetry.masonry.api", "pdm.backend"),
}
_COPYING_TOOLS = {
    *("setuptools", "wheel", "pip", "packaging", "hatchling", "uv-build", "flit-core", "flit", "poetry-core"),
    *("poetry", "pdm-backend", "hatch-requirements-txt", "hatch-fancy-pypi-readme", "trove-classifiers"),
}
_BUILD_STEPS = (
    *(f"tool.hatch.build{scope}.{key}" for scope in ("", ".targets.wheel") for key in ("hooks", "force-include")),
    *(f"tool.hatch.build.targets.wheel.shared-{kind}" for kind in ("data", "scripts")),
    *(f"tool.setuptools.{key}" for key in ("ext-modules", "cmdclass", "script-files", "data-files")),
    *("tool.poetry.build", "tool.pdm.build.custom-hook", "tool.pdm.build.run-setuptools", "tool.pdm.version.write_to"),
    *("tool.flit.external-data", "tool.uv.build-backend.data"),
)
_COMPUTED_ENTRY_POINTS = {"scripts", "gui-scripts", "entry-points"}
_SETUP_STEPS = re.compile(
    rb"\b(ext_modules|cffi_modules|rust_extensions|use_scm_version|setup_requires|versioneer|pbr|build_py|build_ext)\b"
    rb"|\b(scripts|data_files)\s*=|\bentry_points\s*=\s*[^\s{]"
)


def needs_build(declared: Declarations) -> bool:
    return is_package(declared) and (_has_other_tools(declared) or _has_own_steps(declared))


def _has_other_tools(declared: Declarations) -> bool:
    lines = map(str, declared.get("build-system.requires", []))
    tools = {canonicalize_name(re.split(r"[^\w.-]", line.strip())[0]) for line in lines}
    return declared.get("build-system.build-backend", "") not in _COPYING_BACKENDS or not tools <= _COPYING_TOOLS


def _has_own_steps(declared: Declarations) -> bool:
    setup = declared.root / "setup.py"
    return bool(
        any(declared.get(key, kind) for key in _BUILD_STEPS for kind in ({}, [], "", False))
        or declared.get("tool.pdm.version.source", "") == "scm"
        or _COMPUTED_ENTRY_POINTS.intersection(map(str, declared.get("project.dynamic", [])))
        or (declared.root / "pdm_build.py").is_file()
        or (setup.is_file() and _SETUP_STEPS.search(setup.read_bytes()))
    )


def is_package(declared: Declarations) -> bool:
    """Whether there is anything that an installer would build."""
    if not (declared.get("tool.uv.package", True) and declared.get("tool.poetry.package-mode", True)):
        return False
    return bool(declared.name or declared.get("build-system", {})) or (declared.root / "setup.py").is_file()
