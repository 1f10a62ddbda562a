"""A virtual environment in which a copy of the project is installed, as by `pip install -e`."""

import re
import shutil
from configparser import ConfigParser
from dataclasses import replace
from importlib.metadata import distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from ..sandbox.environments import Environment, inherit_commands, write_command
from .distributions import dist_info
from .layout import Layout, write_product
from .model import Project
from .products import is_metadata

_PLUGINS = "pytest11"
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
    _write_products(environment, site, python)
    _write_metadata(project, environment, site)
    for name, target in project.manifest.entry_points.get("console_scripts", {}).items():
        write_command(python, name, target)
    inherit_commands(python, site, environment)
    return replace(environment, python=python, readable=(*environment.readable, folder, layout.top))


def _write_products(environment: Environment, site: Path, python: Path) -> None:
    """Those that lie outside the packages."""
    for path, content in environment.products.items():
        if is_metadata(path):
            write_product(site / path, content)
        elif match := re.fullmatch(r"[^/]+\.data/data/(.+)", path):
            write_product(python.parents[1] / match[1], content)
        elif match := re.fullmatch(r"[^/]+\.data/scripts/(.+)", path):
            # The sandbox has this environment's Python first on its PATH.
            write_product(python.parent / match[1], re.sub(rb"\A#!pythonw?\b.*", b"#!/usr/bin/env python", content))


def _declare_plugins(project: Project, file: Path) -> None:
    """The manifest has the last word on pytest's plug-ins, so that the base's tests can be run with the base's."""
    if _PLUGINS in project.manifest.entry_points:
        groups = ConfigParser(delimiters="=", interpolation=None, strict=False)
        groups.optionxform = lambda optionstr: optionstr
        groups.read(file, encoding="utf-8")
        groups[_PLUGINS] = project.manifest.entry_points[_PLUGINS]
        with file.open("w", encoding="utf-8") as text:
            groups.write(text)


def _write_metadata(project: Project, environment: Environment, site: Path) -> None:
    manifest = project.manifest
    if not manifest.name:
        return
    built = (each for each in site.glob("*.dist-info") if _name_of(each) == canonicalize_name(manifest.name))
    if folder := next(built, None):
        _declare_plugins(project, folder / "entry_points.txt")
    elif not any(distributions(name=manifest.name, path=list(map(str, environment.site_packages)))):
        packages = sorted({module.partition(".")[0] for module in project.modules.values()})
        declared = replace(manifest, version=manifest.version or _version(project))
        for path, content in dist_info(manifest.name, declared, {"top_level.txt": packages}).items():
            (site / path).parent.mkdir(exist_ok=True)
            (site / path).write_bytes(content)


def _name_of(metadata: Path) -> str:
    return canonicalize_name(metadata.name.partition("-")[0])


def _version(project: Project) -> str:
    """A version that the build computes nearly always stands in the source, near the top of the package."""
    nearest = sorted(project.modules, key=lambda path: project.modules[path].count("."))
    matches = (_VERSION.search((project.root / path).read_bytes()) for path in nearest)
    return next((match[1].decode() for match in matches if match), "0")
