"""What a model proposes as the specification of an edit, and what must be true of it before any test is run."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from .....project.discovery.packages import TEST_FOLDERS
from .....project.index.names import Symbol
from .....sandbox.guest.source import try_expression
from ....coder.patches import Patch, apply_patches, is_python, require_writable
from ....coder.retry import Unusable
from ....coder.structured import Doubt, Line
from ....results import Scope
from ....stages.own_rules import OwnRules
from ....stages.scope import declare
from ....workspace import Changes, Workspace

_Short = Annotated[str, StringConstraints(strip_whitespace=True, max_length=600)]


class Subject(BaseModel, extra="forbid", frozen=True):
    path: Line
    name: _Short = ""
    action: Literal["add", "change", "delete"]
    differs_when: _Short = ""
    breaks_callers: bool = False

    def __str__(self) -> str:
        return f"{self.path}: {self.name}" if self.name else self.path


class Rule(BaseModel, extra="forbid", frozen=True):
    says: Line
    test: Line


class Specification(BaseModel, extra="forbid"):
    subjects: list[Subject] = Field(min_length=1, max_length=30)
    new: list[Rule] = Field(min_length=1, max_length=30)
    preserved: list[Rule] = Field([], max_length=30)
    tests: list[Patch] = Field(max_length=30)

    def scope(self) -> Scope:
        declared: dict[str, list[str]] = {}
        for each in self.subjects:
            declare(declared, each.path, *filter(None, [each.name]))
        return Scope(declared)

    def broken_interfaces(self) -> tuple[str, ...]:
        broken = (each for each in self.subjects if each.breaks_callers or each.action == "delete")
        return tuple(name for each in broken for name in public_names(each))


class Drafted(BaseModel, extra="forbid"):
    read: list[Line] = Field([], max_length=10)
    questions: list[Doubt] = Field([], max_length=4)
    refusal: _Short = ""
    specification: Specification | None = None


def public_names(subject: Subject) -> list[str]:
    """What a message calls it. A constructor goes by its class too, and a file by its module."""
    if not subject.name:
        path = PurePosixPath(subject.path)
        return [path.parent.name if path.stem == "__init__" else path.stem]
    return subject.name.split(".")[-2:] if subject.name.endswith(".__init__") else subject.name.split(".")[-1:]


def symbol_of(work: Workspace, subject: Subject) -> Symbol | None:
    """None for a whole file, and for what is not there yet."""
    source = work.codebase.index.sources.get(subject.path)
    return Symbol(source.module, subject.name) if source and subject.name and subject.action != "add" else None


def is_for_tests(work: Workspace, path: str) -> bool:
    """A test, or whatever lies among the tests."""
    if path in work.project.sources:
        return False
    place = PurePosixPath(path)
    is_named_so = place.name == "conftest.py" or place.name.startswith("test_") or place.stem.endswith("_test")
    return path in work.project.tests or is_named_so or not TEST_FOLDERS.isdisjoint(place.parent.parts)


def written_tests(work: Workspace, specification: Specification) -> Changes:
    """Raises Unusable."""

    def require_test(path: str) -> None:
        if not (path.endswith(".py") and is_for_tests(work, path)):
            raise Unusable(f"{path} is no test file, and `tests` may only patch those")

    tests = apply_patches(work, specification.tests, require_test)
    if secrets := [each for path in tests for each in work.session.journal.mask.secrets_in(work.text(path, tests))]:
        known = "\n".join(map(work.text, work.project.tests))
        if copied := next((each for each in secrets if each not in known), None):
            raise Unusable(f"the tests copy the secret {copied}: import the name that holds it")
    return tests


def subject_faults(work: Workspace, specification: Specification) -> Iterator[str]:
    for subject in specification.subjects:
        try:
            require_writable(work, subject.path)
            _require_place(work, subject)
            _require_condition(work, subject)
        except Unusable as error:
            yield f"The subject `{subject}`: {error}."


def _require_place(work: Workspace, subject: Subject) -> None:
    if is_for_tests(work, subject.path):
        raise Unusable("tests are no subjects, and are written in `tests`")
    if subject.name and not (is_python(subject.path) and all(map(str.isidentifier, subject.name.split(".")))):
        raise Unusable("a name is that of a definition in a Python file, such as `Cart.add`")
    if is_present(work, subject, {}) == (subject.action == "add"):
        raise Unusable("it exists already" if subject.action == "add" else "the project does not have it")
    if (symbol := symbol_of(work, subject)) and (own := OwnRules.declaring(work, symbol)):
        raise Unusable(f"it is declared in {own.path}, and changes only through those rules")


def _require_condition(work: Workspace, subject: Subject) -> None:
    if subject.action == "change" and is_python(subject.path) and not subject.name:
        raise Unusable("name each definition that changes in a file that exists")
    if not subject.differs_when:
        return
    if subject.action != "change" or not (subject.name and work.outline(subject.path).function(subject.name)):
        raise Unusable("only a function or a method that changes has `differs_when`")
    if not try_expression(subject.differs_when):
        raise Unusable("`differs_when` is not a Python expression")


def is_present(work: Workspace, subject: Subject, changes: Changes) -> bool:
    if work.read(subject.path, changes) is None or not subject.name:
        return work.read(subject.path, changes) is not None
    try:
        return subject.name in work.outline(subject.path, changes).parts
    except SyntaxError as error:
        raise Unusable(f"{subject.path} does not parse") from error
