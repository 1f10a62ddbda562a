"""Whether a project is an application, which people run, or a library, which other code imports."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from ...project.discovery.declarations import Declarations, read_declarations
from ...project.frameworks import find_server
from ...project.members import Members
from ...project.model import Project
from .proposals import Proposal

_CONSEQUENCE = "so griffe has no public API to guard."
CHOSEN = Proposal("application", True, f"No other code imports this project, {_CONSEQUENCE}")
REFUSED = Proposal("application", False, "Unlike the project at the root, this one has a public API to guard.")


def propose(project: Project) -> list[Proposal]:
    """In doubt it is a library, since a wrong guess would switch a guard off."""
    declared, members = read_declarations(project.root), Members(project)
    is_package = declared.get("tool.uv.package", True) and declared.get("tool.poetry.package-mode", True)
    if not (is_package or members.sources):
        sign = "It is declared not to be a package"
    else:
        own = [path for path in project.files if not members.owner(path)]
        sign = "" if _is_published(declared, own) else find_server(project, own)
    return [Proposal("application", True, f"{sign}, {_CONSEQUENCE}")] if sign else []


def _is_published(declared: Declarations, files: Sequence[str]) -> bool:
    """Whether it describes itself to an index or to other projects, as a framework's extension does."""
    classifiers = [*declared.get("project.classifiers", []), *declared.get("tool.poetry.classifiers", [])]
    if any(str(each).startswith("Private ::") for each in classifiers):
        return False
    is_typed = any(PurePosixPath(path).name == "py.typed" for path in files)
    is_set_up = not {"setup.py", "setup.cfg"}.isdisjoint(files) and declared.argument("name", "")
    return bool(classifiers or is_typed or is_set_up or declared.get("project.urls", {}))
