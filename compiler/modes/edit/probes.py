"""Versions of a function on the same inputs, with the rules that are claimed of it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from ....core.text import count
from ....project.differential import Probe, Question, Suite, Trial
from ....sandbox.launch import decode
from ...results import Difference, Evidence
from ...runs.session import Progress
from ...stages.compare import without_addresses
from ...workspace import Changes, Workspace, to_json

_DIFFERENCES = 5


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
        Difference(call=without_addresses(trial.call), old=_shown(trial, "old"), new=_shown(trial, "new"))
        for probe in probes
        for trial in clearest(probe.differing("new"))[:_DIFFERENCES]
    ]


def _shown(trial: Trial, version: str) -> str:
    return without_addresses(trial.outcomes[version].shown)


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
