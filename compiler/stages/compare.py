"""Old code beside new: the calls on which they differ, and the evidence that the rest behaves as before."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from ...core.errors import BlockedError
from ...core.text import count
from ...project.differential import Probe, Question, Suite, Trial
from ...sandbox.launch import decode
from ..change import Change
from ..results import Comparison, Difference, Evidence
from ..runs.session import Progress
from ..workspace import Changes, Workspace, to_json
from .impact import changed_functions

MOST_COMPARED = 8
_DIFFERENCES = 5


def compare_behaviour(work: Workspace, change: Change, before: Suite) -> Comparison:
    """Call each changed function both ways. A refactoring that changes any call is blocked."""
    questions = [Question(function=each) for each in changed_functions(work, change.files)]
    probes = run_probes(work, "old beside new", {"new": change.files}, questions[:MOST_COMPARED], before)
    left_out = f"only {MOST_COMPARED} are compared"
    probes += [Probe(function=each.function, failure=left_out) for each in questions[MOST_COMPARED:]]
    found, must_agree = differences(probes), change.author == "tool"
    if found and must_agree:
        work.session.publish(Comparison(found))
        raise BlockedError(f"The refactoring would change what {count(len(found), 'call')} do.", "Nothing was changed.")
    where = "for every input" if must_agree else ""
    return work.session.publish(Comparison(found, [evidence(each, where) for each in probes]))


def without_addresses(text: str) -> str:
    """An object's address differs from run to run, and tells a reader nothing."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)


def run_probes(
    work: Workspace, name: str, versions: dict[str, Changes], questions: Sequence[Question], suite: Suite
) -> list[Probe]:
    def compute(progress: Progress) -> list[Any]:
        probes = work.probe(versions, questions, suite)
        progress.summary = count(sum(len(each.trials) for each in probes), "input")
        return list(map(asdict, probes))

    stored = {version: to_json(changes) for version, changes in versions.items()}
    inputs = [work.key({}), stored, list(map(asdict, questions))]
    return decode(list[Probe], work.session.stage(name, inputs, compute))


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
    subject, repeatable = str(probe.function), sum(trial.steady for trial in probe.trials)
    if not repeatable:
        cause = "it does not repeat its results" if probe.trials else "no input for it could be made"
        return Evidence(subject=subject, grade="unchecked", detail=probe.failure or cause)
    if probe.proved and repeatable == len(probe.trials) and where:
        detail = f"the same as before {where}, on all {count(probe.paths, 'path')} for {probe.types}"
        return Evidence(subject=subject, grade="proved", detail=detail)
    changed = len(probe.differing("new"))
    same = f"the same as before on {count(repeatable - changed, 'input')}"
    return Evidence(subject=subject, grade="tested", detail=f"{same}, and changed on {changed:,}" if changed else same)
