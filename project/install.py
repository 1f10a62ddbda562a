"""A virtual environment in which a copy of the project is installed, as by `pip install -e`, without building it."""

import os
import re
import shlex
import shutil
from dataclasses import replace
from importlib.metadata import distributions
from pathlib import Path

from ..sandbox.environments import Environment
from .distributions import dist_info
from .layout import Layout
from .model import Project

_VERSION = re.compile(rb"""^(?:__version__|VERSION|version)\b[^=\n]*=\s*(?:\w+\s*=\s*)?["']([\w.+!-]+)["']""", re.M)


def install(project: Project, layout: Layout, environment: Environment, folder: Path) -> Environment:
    """Child processes find the project even with an empty environment, and tests find its metadata and commands."""
    packages = Path("lib", "python{}.{}".format(*environment.version), "site-packages")
    site, python, original = folder / packages, folder / "bin/python", environment.python.parents[1]
    site.mkdir(parents=True)
    python.parent.mkdir()
    for name in ("python", "python3"):
        python.with_name(name).symlink_to(environment.python.readlink())
    shutil.copy(original / "pyvenv.cfg", folder)
    roots = [str(root) for root in layout.import_roots]
    (site / "forge.pth").write_text(
        f"import site, sys; sys.path.extend({roots!a}); site.addsitedir({str(original / packages)!a})\n"
    )
    _write_metadata(project, environment, site)
    for name, target in project.manifest.entry_points.get("console_scripts", {}).items():
        _write_command(python, name, target)
    for command in environment.python.parent.iterdir():
        if not os.path.lexists(link := python.with_name(command.name)):
            link.symlink_to(command)
    return replace(environment, python=python, readable=(*environment.readable, folder))


def _write_metadata(project: Project, environment: Environment, site: Path) -> None:
    manifest = project.manifest
    if manifest.name and not any(distributions(name=manifest.name, path=list(map(str, environment.site_packages)))):
        packages = sorted({module.partition(".")[0] for module in project.modules.values()})
        declared = replace(manifest, version=manifest.version or _version(project))
        for path, content in dist_info(manifest.name, declared, {"top_level.txt": packages}).items():
            (site / path).parent.mkdir(exist_ok=True)
            (site / path).write_bytes(content)


def _version(project: Project) -> str:
    """A version that the build computes nearly always stands in the source, near the top of the package."""
    nearest = sorted(project.modules, key=lambda path: project.modules[path].count("."))
    matches = (_VERSION.search((project.root / path).read_bytes()) for path in nearest)
    return next((match[1].decode() for match in matches if match), "0")


def _write_command(python: Path, name: str, target: str) -> None:
    code = (
        "import sys; del sys.path[0], sys.argv[0]; from importlib.metadata import EntryPoint; "
        f"sys.exit(EntryPoint('', {target!a}, '').load()())"
    )
    if re.fullmatch(r"\w[\w.-]*", name) and not (command := python.with_name(name)).exists():
        # A shell script, since a `#!` line cannot hold a path with spaces.
        command.write_text(f'#!/bin/sh\nexec {shlex.join([str(python), "-c", code])} "$0" "$@"\n', encoding="utf-8")
        command.chmod(0o755)
