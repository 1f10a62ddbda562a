"""Whether an issue asks for a new project, a new module or an edit, and of which project. No model is asked."""

import re
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Literal

from ...compiler.runs.tree import ATTESTATION
from ...compiler.stages.request.matching import ValueChange, literals
from ...compiler.words import words
from ...core.errors import UsageError
from ...project.discovery import git
from ...project.encoding import decode
from ...project.outline import Outline
from .clone import Clone
from .request import IssueRequest

Kind = Literal["edit", "into", "new"]

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_CODE = re.compile(r".*\.py|(.*/)?rules/[^/]+\.rules")
_BESIDE_CODE = re.compile(r"(.*/)?((tests?|docs?|\.[^/]+)/.*|test_[^/]*|[^/]*_test\.py|conftest\.py|setup\.py)")
_MODULE = re.compile(r"(?mi)^\W?MODULE +([\w.]+)")
_ASKS_FOR_NEW = re.compile(
    r"(?i)\b(?:add|create|write|build|implement|introduce|need|want|new)(?: \S+){0,3}? "
    r"(?:function|module|package|project|service|library|class|tool)s?\b"
)
_ADDS_NAME = re.compile(
    r"(?i)\b(?:add|create|write|implement|introduce) (?:an? )?`?(\w+)(?:`|\()\S*+"
    r"(?! (?:param|arg|option|flag|key|to\b))"
)
_REPORTS_FAULT = re.compile(
    r"(?i)\b(?:bug|fix|wrong(?:ly)?|incorrect(?:ly)?|broken|crash(?:es)?|fails?|instead|no longer|regression|change)\b"
)
_PART_OF_CODE = r"(?:function|method|class|(?:parameter|argument|option) (?:to|of|for|from))"


@dataclass(frozen=True)
class Target:
    kind: Kind = "new"
    folder: str = "."
    """Where the project that exists lies in the repository."""
    part: int | None = None
    """For a refactoring: the part of the request that begins with it."""


@dataclass
class Code:
    """What one project defines, apart from its tests."""

    outlines: dict[str, Outline] = field(default_factory=dict)
    modules: set[str] = field(default_factory=set)
    """Those that have rules."""

    def definitions(self) -> set[str]:
        names = {name.rpartition(".")[2] for outline in self.outlines.values() for name in outline.parts}
        return {name for name in names if not name.startswith("__")}

    def places(self) -> set[str]:
        """The names of its files and folders."""
        return {part for path in self.outlines for part in PurePosixPath(path).with_suffix("").parts}


def read_projects(clone: Clone, commit: str, folder: str | None) -> dict[str, Code]:
    """The projects that hold Python, by their folders. With `folder`, only that one."""
    paths, only = clone.entries(commit), folder and str(PurePosixPath(folder))
    projects: dict[str, Code] = {}
    with tempfile.TemporaryDirectory(prefix="forge-issue-") as scratch:
        for path in git.export(clone.root, commit, Path(scratch), only=_CODE):
            if path in paths and not _BESIDE_CODE.fullmatch(path) and PurePosixPath(path).is_relative_to(only or "."):
                _read(projects.setdefault(only or _owner(path, paths), Code()), path, Path(scratch, path))
    return {folder: code for folder, code in projects.items() if code.outlines}


def _read(code: Code, path: str, file: Path) -> None:
    with suppress(SyntaxError, ValueError, RecursionError):
        text = decode(file.read_bytes())
        if path.endswith(".rules"):
            code.modules.update(_MODULE.findall(text))
        else:
            code.outlines[path] = Outline(text)


def _owner(path: str, paths: Collection[str]) -> str:
    """A project that Forge built stands alone. Any other belongs to the outermost, whose members may all use it."""
    folders = PurePosixPath(path).parents
    built = (each for each in folders if str(each / ATTESTATION) in paths)
    declared = (each for each in reversed(folders) if any(str(each / name) in paths for name in _MANIFESTS))
    return str(next(built, None) or next(declared, "."))


def find_target(request: IssueRequest, projects: Mapping[str, Code], kind: Kind | None) -> Target | None:
    """None if only a person can say. `kind` is a flag's word, and counts for more than a reply's."""
    said, _, folder = request.choice.partition(" ")
    chosen = kind or said
    if chosen == "new" or not (projects or kind):
        return Target()
    if not projects:
        raise UsageError("The base branch has no Python there to change.", "Name the project's place with --folder.")
    return _find_among(request, {folder: projects[folder]} if folder in projects else projects, chosen)


def _find_among(request: IssueRequest, projects: Mapping[str, Code], chosen: str) -> Target | None:
    fits = [fit for name, code in projects.items() for fit in _fits(request, name, code)]
    if chosen:
        return _chosen("edit" if chosen == "edit" else "into", fits, list(projects))
    return _only(fits) if fits or not request.rules else Target()


def _chosen(kind: Kind, fits: list[Target], folders: list[str]) -> Target | None:
    agreeing = [each for each in fits if each.kind == kind]
    return _only(agreeing or [Target(kind, folder) for folder in [each.folder for each in fits] or folders])


def _only(targets: list[Target]) -> Target | None:
    return targets[0] if len(targets) == 1 else None


def _fits(request: IssueRequest, folder: str, code: Code) -> Iterator[Target]:
    if request.rules:
        yield from _fits_rules(next(iter(_MODULE.findall(request.rules)), ""), folder, code)
    elif (part := _refactoring(request, code)) is not None:
        yield Target("edit", folder, part)
    elif _is_about(request.text, code):
        yield Target("edit", folder)


def _fits_rules(module: str, folder: str, code: Code) -> Iterator[Target]:
    if module in code.modules:
        yield Target("edit", folder)
    elif "." in module and module.partition(".")[0] in code.places():
        yield Target("into", folder)


def _refactoring(request: IssueRequest, code: Code) -> int | None:
    """The last that names something of this project."""
    known = code.definitions() | code.places()
    asked = request.refactorings().items()
    return max((part for part, each in asked if known & set(re.findall(r"\w+", each.symbol))), default=None)


def _is_about(text: str, code: Code) -> bool:
    """A request for something new may well name what exists, so that alone settles nothing."""
    defined = code.definitions()
    if _ASKS_FOR_NEW.search(text) or set(_ADDS_NAME.findall(text)) - defined:
        return False
    files = re.findall(r"\w+\.py\b", text)
    names_file = any(PurePosixPath(path).name in files for path in code.outlines)
    return names_file or bool(defined & _named(text)) or _holds_old_value(text, code)


def _named(text: str) -> set[str]:
    """The words that are written as code or called code, and in the report of a fault all words."""
    if _REPORTS_FAULT.search(text):
        return set(re.findall(r"\w+", text))
    written = [
        *re.findall(r"`[^`]+`|\w+\(|\b\w*(?:_|[a-z][A-Z]|\w\.\w)\w*|\A\w+(?= (?:should|must|does|is)\b)", text),
        *re.findall(rf"{_PART_OF_CODE} (?:the )?(\w+)", text),
        *re.findall(r"(\w+) (?:function|method|class)\b", text),
    ]
    return set(re.findall(r"\w+", " ".join(written)))


def _holds_old_value(text: str, code: Code) -> bool:
    """As in "the beta discount goes from 20% to 30%", where the code has a 20 beside one of those words."""
    return any(
        change.replacing(repr(node.value)) and change.about & (near | words(outline.owner(node.lineno)))
        for change in ValueChange.readings(text)
        for outline in code.outlines.values()
        for node, near in literals(outline.tree)
    )
