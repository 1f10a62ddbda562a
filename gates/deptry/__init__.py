"""The deptry gate: imports that the project's users will not have."""

import re
import sys
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

from ...core.text import count
from ...project import providers
from ...project.model import Project
from ...project.products import folders_to_build, is_importable
from ...project.providers import package_folder
from ...project.requirements import names_of
from .. import analysis
from ..protocol import Context, Defect, Outcome
from .guest import DeptryJob

TOOL = "deptry"
COMPARES_BASE = False
DEFECT = Defect("an undeclared import", "src/patient/undeclared.py", "import tabulate\n\nRENDER = tabulate\n")

EXPLANATIONS = analysis.EXPLANATIONS | {
    "DEP001": "The code imports a module that no declared dependency provides, so a fresh install fails at that line. "
    "Declare its package. If the module is optional, catch ImportError and carry on without it.",
    "DEP003": "The code imports a module that is only installed because something else needs it. "
    "It disappears when that changes. Declare its package yourself.",
    "DEP004": "Shipped code imports a package that is declared only for development, so the tests pass and users' "
    "installs fail. Move it to the runtime dependencies, or to an extra.",
}


def run(context: Context) -> Outcome:
    project = analysis.require_sources(context)
    manifest = project.manifest
    runtime = names_of(manifest.for_users)
    development, build = names_of(manifest.development), names_of(_build_requirements(project))
    installed = providers.installed_modules(context.environment().site_packages) if runtime or development else {}
    is_built = folders_to_build(project, context.settings.build)
    job = DeptryJob(
        modules=dict(project.modules),
        runtime=runtime,
        development=development,
        build=build,
        installed=sorted(installed),
        provides={name: providers.guess_modules(name) for name in (*runtime, *development, *build)} | installed,
        source=manifest.source or "pyproject.toml",
        **_without_declaration(project, context.environment().products if is_built else ()),
    )
    reply = analysis.analyse_each(context, project, job)
    declared = count(len(runtime), "declared dependency", "declared dependencies")
    return analysis.outcome(f"the imports of {count(len(reply.examined), 'file')} against {declared}", reply)


def _without_declaration(project: Project, products: Iterable[str]) -> dict[str, Any]:
    """What can be imported with no dependency."""
    lifetimes, supported = dict(_standard_library()), providers.supported_minors(project.manifest)
    return {
        "compiled": _compiled(project, products),
        "namespaces": [name for path, name in project.modules.items() if _is_namespace(project, path)],
        "python": [path for path in project.files if path.endswith(".py")],
        "standard": sorted(name for name, minors in lifetimes.items() if supported.intersection(minors)),
        "ever_standard": sorted(lifetimes),
    }


def _compiled(project: Project, products: Iterable[str]) -> list[str]:
    """The names of the modules that have no Python source."""
    files = [path for path in project.files if path.endswith((".pyx", ".so", ".pyd"))]
    files += [path.partition("/")[0] for path in products if is_importable(path)]
    return [PurePosixPath(path).name.partition(".")[0] for path in files]


def _is_namespace(project: Project, path: str) -> bool:
    return path.endswith("__init__.py") and providers.declares_namespace(project.root / path)


def _build_requirements(project: Project) -> list[str]:
    if "pyproject.toml" not in project.files:
        return []
    document = tomllib.loads((project.root / "pyproject.toml").read_text(encoding="utf-8-sig"))
    return document.get("build-system", {}).get("requires", [])


def _standard_library() -> Iterator[tuple[str, range]]:
    """Each module with the minor versions of Python 3 that have it. An interpreter knows only its own."""
    yield from ((name, range(100)) for name in (*sys.stdlib_module_names, "__main__"))
    listing = (package_folder("pyright") / "dist/dist/typeshed-fallback/stdlib/VERSIONS").read_text(encoding="utf-8")
    for name, first, last in re.findall(r"(?m)^(\w+): 3\.(\d+)-(?:3\.(\d+))?", listing):
        if name not in {"_typeshed", "typing_extensions"}:
            yield name, range(int(first), int(last or 99) + 1)
