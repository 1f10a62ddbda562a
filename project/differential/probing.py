"""Comparing old code with new in the sandbox: how the tests call a function, and what its versions do on one input."""

import ast
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ...core.text import tail
from ...sandbox.launch import Launcher
from ...sandbox.pins import CROSSHAIR, CROSSHAIR_NEEDS
from ..guest.differential.records import (
    ABORTED,
    OLD,
    Function,
    Probe,
    ProbeJob,
    Question,
    RecordCallsJob,
    Suite,
)
from ..launch import run_on_copy
from ..layout import lay_out
from ..model import Project
from ..outline import Outline

_MOST_LITERALS = 24


def run_tests(launcher: Launcher, project: Project, watch: Iterable[Function] = (), tests: Sequence[str] = ()) -> Suite:
    done = run_on_copy(launcher, project, RecordCallsJob(list(watch), list(tests)))
    suite = done.records[-1]
    if ABORTED in suite.failed:
        suite.failed[ABORTED] = tail(done.output)
    return suite


def probe(
    launcher: Launcher, versions: Mapping[str, Project], questions: Sequence[Question], suite: Suite, seconds: float
) -> list[Probe]:
    """Call the functions as each of `versions` has them. The first is `OLD`. CrossHair gets `seconds` for each."""
    asked = [(each, _literals(versions, each)) for each in questions]
    tools = [CROSSHAIR] if launcher.environment.version >= CROSSHAIR_NEEDS else []
    with tempfile.TemporaryDirectory(dir=launcher.scratch, ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        layouts = {
            key: lay_out(project, folder / key, launcher.environment.products) for key, project in versions.items()
        }
        roots = {key: [*map(str, layout.import_roots), str(layout.root)] for key, layout in layouts.items()}
        job = ProbeJob(asked, suite, roots, seconds)
        return launcher.run(job, tools=tools, cwd=layouts[OLD].root, writable=[folder]).records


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
