"""A virtual environment in which a copy of the project is installed, as by `pip install -e`, without building it."""

import re
import shutil
from dataclasses import replace
from importlib.metadata import distributions
from pathlib import Path

from ..sandbox.environments import Environment, link_commands, write_command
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
        write_command(python, name, target)
    link_commands(environment.python, python)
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
