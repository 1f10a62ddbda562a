"""Comparing old code with new in the sandbox: how the tests call a function, and what its versions do on one input."""

import ast
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from ..core.text import tail
from ..sandbox.guest.pytest_plugin import FAILED, FINISHED, PASSED
from ..sandbox.launch import Launcher
from ..sandbox.pins import CROSSHAIR, CROSSHAIR_NEEDS
from .guest.differential.records import OLD, Claim, Function, Pin, ProbeJob, RecordCallsJob, Target, Trial
from .launch import run_on_copy
from .layout import lay_out
from .model import Project
from .outline import Outline

_MOST_LITERALS = 24


class Suite(BaseModel):
    passed: list[str]
    failed: dict[str, str]
    calls: dict[str, dict[str, list[str]]]
    """By watched function: its pickled arguments, which only the sandbox opens, and the tests that passed them."""
    callers: list[tuple[str, int]]
    """The lines that called a watched function."""
    pins: dict[str, Pin]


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
        return [trial for trial in self.trials if trial.differs(OLD, version)]


class Question(BaseModel):
    function: Function
    rules: Sequence[Claim] = ()
    header: str = ""
    """The `def` line, if it is to change."""
    explore: bool = True


def run_tests(launcher: Launcher, project: Project, watch: Iterable[Function] = (), tests: Sequence[str] = ()) -> Suite:
    done = run_on_copy(launcher, project, RecordCallsJob(list(watch), list(tests)))
    log = done.records[-1]
    failed = {each.id: each.reason[-1000:] for each in log.results if each.outcome == FAILED}
    if log.exit_code not in FINISHED:
        failed["pytest"] = tail(done.output)
    passed = sorted(each.id for each in log.results if each.outcome == PASSED)
    return Suite(passed=passed, failed=failed, calls=log.calls, callers=log.callers, pins=log.pins)


def probe(
    launcher: Launcher, versions: Mapping[str, Project], questions: Sequence[Question], suite: Suite, seconds: float
) -> list[Probe]:
    """Call the functions as each of `versions` has them. The first is `OLD`. CrossHair gets `seconds` for each."""
    targets = []
    for each in questions:
        calls = list(suite.calls.get(str(each.function), {}).items())
        targets.append(Target(each.function, each.rules, each.header, each.explore, calls, _literals(versions, each)))
    tools = [CROSSHAIR] if launcher.environment.version >= CROSSHAIR_NEEDS else []
    with tempfile.TemporaryDirectory(dir=launcher.scratch, ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        layouts = {key: lay_out(project, folder / key) for key, project in versions.items()}
        roots = {key: [*map(str, layout.import_roots), str(layout.root)] for key, layout in layouts.items()}
        done = launcher.run(ProbeJob(targets, roots, seconds), tools=tools, cwd=layouts[OLD].root, writable=[folder])
    pairs = zip(questions, done.records, strict=True)
    return [Probe(function=each.function, **result._asdict()) for each, result in pairs]


def _literals(versions: Mapping[str, Project], question: Question) -> Sequence[object]:
    """The values to try: those in the function and its rules, then the constants of its file and of changed ones."""
    function = question.function
    nodes: list[ast.AST] = [ast.parse(rule.when) for rule in question.rules]
    constants: list[ast.AST] = []
    for project in versions.values():
        changed = sorted(project.differing_files(versions[OLD]).intersection(project.sources))
        for path in filter(project.digests.get, dict.fromkeys([function.path, *changed])):
            outline = Outline(project.source(path))
            constants += outline.constants().values()
            if path == function.path:
                nodes += outline.parts.get(function.name, ())
    values = (each.value for node in (*nodes, *constants) for each in ast.walk(node) if isinstance(each, ast.Constant))
    return list(dict.fromkeys(filter(_is_worth_trying, values)))[:_MOST_LITERALS]


def _is_worth_trying(value: object) -> bool:
    return type(value) in (int, float, str) and len(str(value)) < 30 and value != float("inf")
