"""The whole project's files, seen to build into a wheel that passes the tests."""

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ....core.text import count
from ....rules.model import Module
from ...dependencies import name_of
from ...formatters import formatted
from ...runs import tree
from ...runs.session import Progress
from ...runs.tree import SPEC
from ...stages.package import publish_listing, render, test_wheel
from ...stages.sbom import SBOM, sbom
from .state import ProjectState

_PLAIN = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "free-form-README.md",
    "requirements.txt": "requirements.txt",
    "requirements-dev.txt": "requirements-dev.txt",
    ".gitignore": "gitignore",
    ".gitattributes": "gitattributes",
}


def package(work: ProjectState) -> tree.Files:
    files = work.session.stage("project", [work.files(), work.pins.running], lambda progress: _package(work, progress))
    return publish_listing(work.session, files)


def _package(work: ProjectState, progress: Progress) -> dict[str, str]:
    session, spec = work.session, work.spec
    values = {
        "spec": spec,
        "scripts": spec.commands,
        "dependencies": [_bounded(work, e.requirement) for e in work.dependencies],
    }
    named = Module(name=spec.package, doc=spec.summary)
    files = work.files(formatted(work.code, spec.package, session.scratch, keep_imports=True))
    files |= {SPEC: work.spec_text, f"src/{spec.package}/py.typed": ""}
    files |= {path: render(template, named, work.pins, **values) for path, template in _PLAIN.items()}
    with session.staged(files) as root:
        passed = test_wheel(session, root, [], work.pins)
        progress.summary = f"the wheel builds and passes {count(len(passed), 'test')}"
        return files | {SBOM: sbom(root, work.pins, is_application=bool(spec.commands))}


def _bounded(work: ProjectState, text: str) -> str:
    """With no bound of its own, the release that was tested is the least."""
    wanted = Requirement(text)
    tested = [pin for pin in work.pins.running if name_of(pin) == canonicalize_name(wanted.name)]
    if tested and not wanted.specifier:
        wanted.specifier &= f">={min(each.version for each in Requirement(tested[0]).specifier)}"
    return str(wanted)
