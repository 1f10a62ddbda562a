"""Running the project in the sandbox: its tests, and its functions on chosen inputs."""

import ast
import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ....core.errors import ServiceError
from ....core.text import tail
from ....gates.crosshair.pin import CROSSHAIR
from ....gates.mutmut import inside as mutation_helpers
from ....project.install import install
from ....project.launch import copy_packages
from ....project.layout import lay_out
from ....sandbox.environments import Environment, build_environment, join
from ....sandbox.tools import tool_command
from ...workspace import Changes, Workspace
from . import inside

_FINISHED = (0, 1, 5)
"""pytest's exit codes for a suite that passed, failed or is empty."""
_CROSSHAIR_NEEDS = (3, 9)


class Function(BaseModel, frozen=True):
    path: str
    module: str
    name: str
    """Dotted, for a method."""

    def __str__(self) -> str:
        return f"{self.module}.{self.name}"


class Pin(BaseModel):
    """A comparison that failed in a test."""

    line: int
    sides: tuple[str, str]
    row: dict[str, str]
    """The test's parameters."""


class Suite(BaseModel):
    passed: list[str]
    failed: dict[str, str]
    calls: dict[str, dict[str, list[str]]]
    """By watched function: its pickled arguments, which only the sandbox opens, and the tests that passed them."""
    callers: list[tuple[str, int]]
    """The lines that called a watched function."""
    pins: dict[str, Pin]


class Claim(BaseModel, frozen=True):
    """A rule about one function, in Python expressions."""

    id: str
    when: str = "True"
    then: str = ""
    """Of `result`, and of `before`: what the old code returns."""
    raises: str = ""

    @property
    def outcome(self) -> str:
        return f"RAISES {self.raises}" if self.raises else self.then

    @property
    def text(self) -> str:
        return f"ALWAYS {self.outcome}" if self.when == "True" else f"IF {self.when} THEN {self.outcome}"


class Outcome(BaseModel):
    key: str
    """Equal for equal results, errors, changes to the arguments and printed text."""
    shown: str
    error: str
    kind: str
    """The name of the result's type."""
    source: str
    """The result as an expression, if there is one."""
    broken: list[str]


class Trial(BaseModel):
    call: str
    arguments: dict[str, str]
    """Each as an expression, or empty."""
    defaults: dict[str, str]
    origin: str
    tests: list[str]
    rules: list[str]
    """Those that apply."""
    outcomes: dict[str, Outcome]
    steady: bool
    """The old code does the same when it is called again."""

    def differs(self, one: str, other: str) -> bool:
        return self.steady and self.outcomes[one].key != self.outcomes[other].key


class Probe(BaseModel):
    function: Function
    trials: list[Trial] = []
    paths: int = 0
    proved: bool = False
    """The trials stand for all inputs of these `types`."""
    types: str = ""
    failure: str = ""

    def under(self, label: str) -> list[Trial]:
        return [trial for trial in self.trials if label in trial.rules]

    def outside(self, claims: Iterable[Claim]) -> list[Trial]:
        labels = {claim.id for claim in claims}
        return [trial for trial in self.trials if labels.isdisjoint(trial.rules)]

    def breaking(self, label: str, version: str) -> list[Trial]:
        return [trial for trial in self.trials if label in trial.outcomes[version].broken]

    def holds(self, label: str, version: str) -> bool:
        """A rule that no input reached is not believed."""
        return bool(self.under(label)) and not self.breaking(label, version)

    def differing(self, version: str) -> list[Trial]:
        return [trial for trial in self.trials if trial.differs("old", version)]


class Question(BaseModel):
    function: Function
    rules: Sequence[Claim] = ()
    header: str = ""
    """The `def` line, if it is to change."""
    explore: bool = True


def run_tests(work: Workspace, changes: Changes, watch: Iterable[Function] = (), tests: Sequence[str] = ()) -> Suite:
    with work.changed(changes) as project, _folder(work) as folder:
        layout = lay_out(project, folder / "project")
        places = {path: place for place, path in layout.paths.items()}
        watched = [(str(each), places[each.path], each.name.rpartition(".")[2]) for each in watch]
        environment = install(project, layout, work.toolchain.environment(), folder / "venv")
        result, output = _run(work, "suite", {"watch": watched, "tests": tests}, environment, folder, layout.root)
    if result["code"] not in _FINISHED:
        result["failed"]["pytest"] = tail(output).replace(f"{layout.root}/", "")
    result["callers"] = [(layout.paths[place], line) for place, line in result["callers"] if place in layout.paths]
    return Suite.model_validate(result)


def probe(work: Workspace, versions: Mapping[str, Changes], questions: Sequence[Question], suite: Suite) -> list[Probe]:
    """Call the functions as they are, under the name "old", and as each of `versions` has them."""
    versions = {"old": {}, **versions}
    functions = [
        each.model_dump()
        | each.function.model_dump()
        | {"calls": suite.calls.get(str(each.function), {}), "literals": _literals(work, versions, each)}
        for each in questions
    ]
    environment = work.toolchain.environment()
    if environment.version >= _CROSSHAIR_NEEDS:
        environment = join(environment, build_environment(environment.python, [CROSSHAIR], work.session.listener))
    with _folder(work) as folder, ExitStack() as stack:
        layouts = {
            key: lay_out(stack.enter_context(work.changed(each)), folder / key) for key, each in versions.items()
        }
        roots = {key: [*map(str, layout.import_roots), str(layout.root)] for key, layout in layouts.items()}
        job = {"roots": roots, "functions": functions, "seconds": work.session.settings.proof_seconds}
        results, _ = _run(work, "probe", job, environment, folder, layouts["old"].root)
    return [
        Probe.model_validate(
            {"function": each.function} | (result if isinstance(result, dict) else {"failure": result})
        )
        for each, result in zip(questions, results, strict=True)
    ]


def _literals(work: Workspace, versions: Mapping[str, Changes], question: Question) -> list[Any]:
    """Those of the function and its rules first, then those of the constants in the files that matter."""
    nodes: list[ast.AST] = [ast.parse(rule.when) for rule in question.rules]
    constants: list[ast.AST] = []
    for changes in versions.values():
        nodes += work.outline(question.function.path, changes).parts.get(question.function.name, ())
        for path in dict.fromkeys([question.function.path, *filter(work.project.sources.__contains__, changes)]):
            constants += work.outline(path, changes).constants().values()
    values = (each.value for node in (*nodes, *constants) for each in ast.walk(node) if isinstance(each, ast.Constant))
    return list(dict.fromkeys(filter(_is_worth_trying, values)))[:24]


def _is_worth_trying(value: object) -> bool:
    return type(value) in (int, float, str) and len(str(value)) < 30 and value != float("inf")


@contextmanager
def _folder(work: Workspace) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=work.session.scratch, ignore_cleanup_errors=True) as name:
        yield Path(name).resolve()


def _run(work: Workspace, task: str, job: object, environment: Environment, folder: Path, cwd: Path) -> tuple[Any, str]:
    copy_packages(folder / "code", inside, mutation_helpers)
    given, result = folder / "job.json", folder / "result.json"
    given.write_text(json.dumps(job))
    command = tool_command(
        environment,
        [],
        ["-m", f"_{inside.__name__}", task, given, result],
        cwd=cwd,
        path=[folder / "code"],
        writable=[folder],
        timeout=work.session.settings.gate_timeout,
        env={"HYPOTHESIS_STORAGE_DIRECTORY": str(folder / "hypothesis")},
    )
    done = work.session.sandbox.run(command)
    if result.is_symlink() or not result.is_file():
        cause = (
            "ran out of time; `gate_timeout` sets the limit" if done.timed_out else f"ended early:\n{tail(done.stderr)}"
        )
        raise ServiceError(f"Running the project {cause}")
    return json.loads(result.read_bytes()), done.stdout + done.stderr
