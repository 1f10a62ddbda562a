"""The stages that a refactoring and a change of behaviour share."""

import difflib
import re
from collections.abc import Iterable, Sequence
from typing import Any

from ...core.errors import BlockedError
from ...core.findings import Finding
from ...core.text import count
from ...project.differential import Function, Probe, Question, Suite, Trial
from ...project.index.names import Symbol
from ...project.index.results import Impact
from ...project.index.sites import Site
from ...sandbox.guest.source import FUNCTIONS, word_pattern
from ..results import Difference, Evidence
from ..runs.session import Progress
from ..workspace import Changes, Workspace

_DIFFERENCES = 5


def measure(work: Workspace, symbol: Symbol) -> tuple[list[Site], Impact]:
    """A file that does not parse stops the edit if it may be part of it. Any other is uncertain."""
    with work.session.showing("impact") as progress:
        sites = work.survey.sites(symbol)
        impact = work.report.impact = work.survey.impact(symbol, sites)
        progress.summary = f"{count(len(impact.references), 'reference')}, {len(impact.uncertain)} uncertain"
    for unread in work.survey.index.unread:
        if word_pattern(symbol.last).search((work.read(unread.path) or b"").decode("latin-1")):
            message = f"{unread.path}:{unread.line} mentions `{symbol.last}`, but {unread.why}."
            raise BlockedError(message, "Nothing was changed. Correct that file first.")
    return sites, impact


def functions(work: Workspace, symbols: Iterable[Symbol]) -> list[Function]:
    """Those of `symbols` that are functions or methods, outside the tests."""
    bindings = ((symbol, use) for symbol in symbols for use in work.survey.index.bindings.get(symbol, ()))
    found = [
        Function(path=use.source.path, module=symbol.module, name=symbol.name)
        for symbol, use in bindings
        if isinstance(use.node, FUNCTIONS) and use.source.path in work.project.sources and use.owner == symbol
    ]
    return list(dict.fromkeys(found))


def tested(
    work: Workspace, name: str, changes: Changes, watch: Sequence[Function] = (), tests: Sequence[str] = ()
) -> Suite:
    def compute(progress: Progress) -> object:
        suite = work.run_tests(changes, watch, tests)
        progress.summary = f"{len(suite.passed):,} passed, {len(suite.failed):,} failed"
        return suite.model_dump()

    return Suite.model_validate(work.session.stage(name, [work.key(changes), list(map(str, watch)), tests], compute))


def probed(
    work: Workspace, name: str, versions: dict[str, Changes], questions: Sequence[Question], suite: Suite
) -> list[Probe]:
    def compute(progress: Progress) -> list[Any]:
        probes = work.probe(versions, questions, suite)
        progress.summary = count(sum(len(each.trials) for each in probes), "input")
        return [each.model_dump() for each in probes]

    inputs = [work.key({}), versions, [question.model_dump() for question in questions]]
    return list(map(Probe.model_validate, work.session.stage(name, inputs, compute)))


def changed_functions(work: Workspace, changes: Changes) -> list[Function]:
    """Those that are there both before and after."""
    symbols = []
    for path in filter(work.project.sources.__contains__, changes):
        old, new = work.outline(path), work.outline(path, changes)
        module = work.survey.index.sources[path].module
        symbols += [Symbol(module, name) for name in new.changed_from(old) if name in new.parts]
    return functions(work, symbols)


def tests_before(work: Workspace, watch: Sequence[Function]) -> Suite:
    suite = tested(work, "tests before", {}, watch)
    work.report.tests_before = len(suite.passed)
    if suite.failed and not work.session.leave.accept_failing:
        work.session.report.findings = failures(suite.failed)
        raise BlockedError(
            f"{count(len(suite.failed), 'test')} already failed before the edit, such as {min(suite.failed)}.",
            f"Nothing was changed. Mend them, or go on: forge continue {work.session.report.run} --accept-failing",
        )
    if suite.failed:
        work.report.notes.append(
            f"{count(len(suite.failed), 'test')} already failed, and can show nothing about this edit."
        )
    return suite


def newly_failed(before: Suite, after: Suite) -> dict[str, str]:
    return {test: cause for test, cause in after.failed.items() if test not in before.failed}


def require_passing(work: Workspace, before: Suite, after: Suite, *, dropped: int = 0) -> None:
    """Tests are counted, since their ids may hold the name that changes."""
    work.report.tests_after = len(after.passed)
    if failed := newly_failed(before, after):
        work.session.report.findings = failures(failed)
        raise BlockedError(
            f"{count(len(failed), 'test')} would fail after the edit, such as {min(failed)}.", "Nothing was changed."
        )
    if len(after.passed) + dropped < len(before.passed):
        lost = min(set(before.passed) - set(after.passed))
        raise BlockedError(f"{lost} would no longer run after the edit.", "Nothing was changed.")


def failures(failed: dict[str, str]) -> list[Finding]:
    return [
        Finding(code="test-failed", message=f"{test} fails", path=test.partition("::")[0], detail=cause[-400:])
        for test, cause in sorted(failed.items())[:10]
    ]


def show_diff(work: Workspace, changes: Changes) -> None:
    gone = {work.read(path): path for path, content in changes.items() if content is None}
    added = {path: work.read(path, changes) for path in changes if work.read(path) is None}
    moves = {gone[data]: path for path, data in added.items() if data in gone}
    lines = [f"rename from {old}\nrename to {new}" for old, new in moves.items()]
    for path in sorted(changes.keys() - {*moves, *moves.values()}):
        lines += _diff(work, path, changes)
    work.report.diff, work.report.files = "\n".join(lines), sorted(changes)


def _diff(work: Workspace, path: str, changes: Changes) -> Iterable[str]:
    old = "/dev/null" if work.read(path) is None else f"a/{path}"
    new = "/dev/null" if changes[path] is None else f"b/{path}"
    return difflib.unified_diff(
        work.text(path).splitlines(), work.text(path, changes).splitlines(), old, new, lineterm=""
    )


def differences(probes: Iterable[Probe]) -> list[Difference]:
    return [
        Difference(call=trial.call, old=trial.outcomes["old"].shown, new=trial.outcomes["new"].shown)
        for probe in probes
        for trial in clearest(probe.differing("new"))[:_DIFFERENCES]
    ]


def clearest(trials: Iterable[Trial]) -> list[Trial]:
    """The tests' own inputs first, then round numbers, then whatever CrossHair came up with. Huge numbers go last."""
    order = ("test", "grid", "path")
    return sorted(trials, key=lambda trial: (bool(re.search(r"\d{7}", trial.call)), order.index(trial.origin)))


def evidence(probe: Probe, where: str = "") -> Evidence:
    """For the inputs on which old and new agree. Only with `where`, which says where they must, can it be a proof."""
    subject, steady = str(probe.function), sum(trial.steady for trial in probe.trials)
    if not steady:
        cause = "it does not repeat its results" if probe.trials else "no input for it could be made"
        return Evidence(subject=subject, grade="unchecked", detail=probe.failure or cause)
    if probe.proved and steady == len(probe.trials) and where:
        detail = f"the same as before {where}, on all {count(probe.paths, 'path')} for {probe.types}"
        return Evidence(subject=subject, grade="proved", detail=detail)
    changed = len(probe.differing("new"))
    detail = f"the same as before on {count(steady - changed, 'input')}" + f", and changed on {changed:,}" * bool(
        changed
    )
    return Evidence(subject=subject, grade="tested", detail=detail)


def rule_evidence(work: Workspace) -> None:
    """What the crosshair gate found for each of the project's own rules."""
    report = work.session.report
    graded = next(gate for gate in report.gates if gate.name == "crosshair").evidence
    for rule in report.rules:
        if found := graded.get(rule.id):
            rule.evidence, rule.detail = found.grade, found.detail
            work.report.evidence.append(Evidence(subject=rule.id, grade=found.grade, detail=rule.detail))


def note_mentions(work: Workspace, changes: Changes, word: str, paths: Iterable[str], what: str) -> None:
    pattern = word_pattern(word)
    places = [
        f"{path}:{number}"
        for path in paths
        for number, line in enumerate(work.text(path, changes).split("\n"), 1)
        if pattern.search(line)
    ]
    if places:
        more = f" and {len(places) - 8:,} more" if len(places) > 8 else ""
        note = f"`{word}` is still written {what}: {', '.join(places[:8])}{more}."
        work.report.notes = list(dict.fromkeys([*work.report.notes, note]))
