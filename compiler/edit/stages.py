"""The stages that a refactoring and a change of behaviour share."""

import difflib
from collections.abc import Iterable, Sequence

from ...core.errors import BlockedError
from ...core.findings import Finding
from ...core.text import count
from ..session import Progress
from .bench import Function, Probe, Question, Suite, Trial, probe, run_tests
from .impact.names import FUNCTIONS, Symbol, word_pattern
from .impact.sites import Site
from .outline import Outline
from .report import Difference, Evidence, Impact
from .workspace import Changes, Workspace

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
        if isinstance(use.node, FUNCTIONS) and use.source.path in work.project.judged and use.owner == symbol
    ]
    return list(dict.fromkeys(found))


def tested(
    work: Workspace, name: str, changes: Changes, watch: Sequence[Function] = (), tests: Sequence[str] = ()
) -> Suite:
    def compute(progress: Progress) -> object:
        suite = run_tests(work, changes, watch, tests)
        progress.summary = f"{len(suite.passed):,} passed, {len(suite.failed):,} failed"
        return suite.model_dump()

    return Suite.model_validate(work.session.stage(name, [work.key(changes), list(map(str, watch)), tests], compute))


def probed(
    work: Workspace, name: str, versions: dict[str, Changes], questions: Sequence[Question], suite: Suite
) -> list[Probe]:
    def compute(progress: Progress) -> object:
        probes = probe(work, versions, questions, suite)
        progress.summary = count(sum(len(each.trials) for each in probes), "input")
        return [each.model_dump() for each in probes]

    inputs = [work.key({}), versions, [question.model_dump() for question in questions]]
    return list(map(Probe.model_validate, work.session.stage(name, inputs, compute)))


def changed_functions(work: Workspace, changes: Changes) -> list[Function]:
    """Those that are there both before and after."""
    symbols = []
    for path in filter(work.project.judged.__contains__, changes):
        old, new = Outline(work.text(path)), Outline(work.text(path, changes))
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
            f"Nothing was changed. Mend them, or set them aside: forge continue {work.session.report.run} --accept-failing",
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
    lines: list[str] = []
    gone = {work.read(path): path for path, content in changes.items() if content is None}
    for path in sorted(changes):
        old, new = work.read(path), work.read(path, changes)
        if old is None and new in gone:
            lines.append(f"rename from {gone[new]}\nrename to {path}")
        elif new is not None or (old or b"").decode("latin-1") not in changes.values():
            names = ["/dev/null" if data is None else f"{side}/{path}" for side, data in (("a", old), ("b", new))]
            texts = [work.text(path, each).splitlines() for each in ({}, changes)]
            lines += difflib.unified_diff(texts[0], texts[1], names[0], names[1], lineterm="")
    work.report.diff, work.report.files = "\n".join(lines), sorted(changes)


def differences(probes: Iterable[Probe], new: str = "new") -> list[Difference]:
    return [
        Difference(call=trial.call, old=trial.outcomes["old"].shown, new=trial.outcomes[new].shown)
        for probe in probes
        for trial in clearest(trial for trial in probe.trials if trial.differs("old", new))[:_DIFFERENCES]
    ]


def clearest(trials: Iterable[Trial]) -> list[Trial]:
    """The tests' own inputs first, then round numbers, then whatever CrossHair came up with."""
    return sorted(trials, key=lambda trial: ("test", "grid", "path").index(trial.origin))


def evidence(probe: Probe, where: str = "") -> Evidence:
    """For the inputs on which old and new agree. `where` says which inputs are meant to, if not all."""
    subject, steady = str(probe.function), [trial for trial in probe.trials if trial.steady]
    same = sum(not trial.differs("old", "new") for trial in steady)
    if probe.proved and len(steady) == len(probe.trials) and where:
        detail = f"the same as before {where}, on all {count(probe.paths, 'path')} for {probe.types}"
        return Evidence(subject=subject, grade="proved", detail=detail)
    if not steady:
        cause = probe.failure or ("it does not repeat its results" if probe.trials else "no input for it could be made")
        return Evidence(subject=subject, grade="unchecked", detail=cause)
    explored = f", {probe.paths:,} of them found by CrossHair" if probe.paths else ""
    detail = f"the same as before on {same:,} of {count(len(steady), 'input')}{explored}"
    return Evidence(subject=subject, grade="tested", detail=detail)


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
        work.report.notes.append(f"`{word}` is still written {what}: {', '.join(places[:8])}{more}.")
