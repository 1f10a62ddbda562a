"""The spec that a model drafts, and what makes one unfit to be shown."""

import keyword
import re
import sys
from collections.abc import Iterator
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from ....core.errors import ForgeError
from ....rules import solver
from ....rules.diagnostics import RulesError
from ....rules.load import load
from ....sandbox import installer
from ...coder.structured import Doubt, Line

Block = Annotated[str, StringConstraints(max_length=8000)]


class Story(BaseModel, extra="forbid"):
    title: Line
    acceptance: list[Line] = Field(min_length=1, max_length=12)
    files: list[Line] = Field(min_length=1, max_length=8)
    interface: Block


class Dependency(BaseModel, extra="forbid"):
    requirement: Line
    why: Line


class Spec(BaseModel, extra="forbid"):
    package: Line
    summary: Line
    usage: Block
    commands: dict[Line, Line] = {}
    decisions: list[Line] = Field([], max_length=30)
    dependencies: list[Dependency] = Field([], max_length=10)
    rules: Block = ""
    stories: list[Story] = Field(min_length=1, max_length=12)

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(path for story in self.stories for path in story.files))

    def may_hold(self, path: str) -> bool:
        """Whether a model may write `path`. What follows from the rules is not the model's."""
        is_module = re.fullmatch(rf"src/{self.package}(/[a-z_][a-z0-9_]{{0,60}}){{1,4}}\.py", path)
        return bool(is_module) and not (self.rules and re.match(rf"src/{self.package}/logic[/.]", path))


class Drafted(BaseModel, extra="forbid"):
    questions: list[Doubt] = Field([], max_length=6)
    spec: Spec | None = None


def faults_in(drafted: Drafted) -> list[str]:
    if bool(drafted.questions) == bool(drafted.spec):
        return ["Give either `questions` or `spec`."]
    if not (spec := drafted.spec):
        return []
    name = spec.package
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,40}(?<!_)", name) or keyword.iskeyword(name) or name in _TAKEN:
        return [f"`{name}` cannot be the package: it must be a lower-case name that Python and pytest do not use."]
    return [*_bad_files(spec), *_bad_commands(spec), *requirement_faults(spec.dependencies), *_bad_rules(spec)]


_TAKEN = {*sys.stdlib_module_names, "pytest", "hypothesis", "tests", "test", "src", "rules"}


def requirement_faults(dependencies: list[Dependency]) -> Iterator[str]:
    for each in dependencies:
        try:
            installer.checked([each.requirement])
        except ForgeError as error:
            yield error.message


def _bad_files(spec: Spec) -> Iterator[str]:
    for path in spec.files:
        if not spec.may_hold(path):
            yield f"`{path}` is not a lower-case .py file under src/{spec.package}/, outside the rules' own package."
        elif any(other.startswith(f"{path.removesuffix('.py')}/") for other in spec.files):
            yield f"`{path}` has the name of a package."


def _bad_commands(spec: Spec) -> Iterator[str]:
    for name, target in spec.commands.items():
        found = re.fullmatch(r"([a-z_][\w.]*):[a-z_]\w*", target, re.ASCII)
        homes = {f"src/{found[1].replace('.', '/')}{end}" for end in (".py", "/__init__.py")} if found else set()
        if not re.fullmatch(r"[a-z][a-z0-9_-]*", name) or homes.isdisjoint(spec.files):
            yield f"The command `{name}` must be a plain name for `module:function`, in one of the stories' files."


def _bad_rules(spec: Spec) -> list[str]:
    if not spec.rules:
        return []
    try:
        module = load(spec.rules)
    except RulesError as error:
        return [f"rules, line {each.line}: {each.message} {each.help}" for each in error.problems]
    if module.name != f"{spec.package}.logic" or module.is_service:
        return [f"The rules must start with `MODULE {spec.package}.logic`, and have no ENTITY or ROUTE."]
    return [f"rules: {each.message} {each.help}" for each in solver.analyse(module).problems if each.blocking]
