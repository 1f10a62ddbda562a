"""From the calls that were observed to the few that become tests, and the reason for each mutant that has none."""

from __future__ import annotations

import re
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any, Mapping, Sequence

from .....sandbox.guest.fork import run_fork
from .....sandbox.guest.source import names_in, parse_expression
from ..records import Mutant
from .callees import RECEIVER
from .cover import Telling, choose, find_tellings, keep_best
from .expressions import find_homes
from .observation import OUTCOME, Observation, find_failing, finish
from .records import FAULTY, NO_CALL, NO_INPUT, OUTPUT, RESULT, Check, Example, Found, Wanted, readable
from .repeatability import changes_globals, find_unsteady
from .targets import Targets

Calls = Mapping[int, Observation]

_CHOICES, _SHOWN = 4, 4
_PROCESSES, _PROCESSES_WITH_SETS = 2, 8
"""Two items of a set come in the same order under every second hash seed."""
_SETS = re.compile(r"\b(frozen)?set\b|Set\b|\.keys\(\)|\{[^{}:\n]*(,| for )[^{}:\n]*\}")
_ODD = re.compile(r"(?<![\w)])-\d|\\[xu]|\de[-+]?\d|\d{7}|float\(")
"""Negative and huge numbers, and escapes."""
_WORDS = re.compile(r"(?=.*\w\w)[\w .@/-]{2,12}")
_UNSTEADY = "its result is not the same in another process, with another time zone and order of sets"
_GLOBALS = "it changes a variable of its module, which other tests would see"


def select_examples(wanted: Wanted, observed: Sequence[Observation], targets: Targets) -> Found:
    calls = dict(enumerate(sorted(observed, key=_awkwardness)))
    _drop_unsteady(list(_usable(calls).values()))
    pool = _gather(wanted.mutants, _usable(calls), targets)
    tellings = {each.name: _tell(each, pool, len(pool), targets) for each in wanted.mutants}
    examples = [
        _example(pool[at], {name: tellings[name][at] for name in names}, targets)
        for at, names in choose(tellings, list(pool)).items()
    ]
    reasons = {each.name: _reason(each, observed, targets) for each in wanted.mutants if not tellings[each.name]}
    return Found(wanted.module, examples, reasons, find_homes(source for each in examples for source in each.sources))


def _usable(calls: Calls) -> Calls:
    return {at: each for at, each in calls.items() if not (each.refusal or each.fault)}


def _gather(mutants: Sequence[Mutant], calls: Calls, targets: Targets) -> Calls:
    """The first few calls that tell each mutant, if they leave the project as it was."""

    def check(seen: Observation, _child: Any) -> bool:
        return changes_globals(seen, targets.describer, targets.paths)

    positions = sorted({at for each in mutants for at in _tell(each, calls, _CHOICES, targets)})
    for at in positions:
        if run_fork(partial(check, calls[at]), wall=60).result is not False:
            calls[at].refusal = _GLOBALS
    return _usable({at: calls[at] for at in positions})


def _tell(mutant: Mutant, calls: Calls, most: int, targets: Targets) -> dict[int, Telling]:
    """A call of a private function is a last resort."""

    def is_private(at: int) -> bool:
        return targets.callee(calls[at]).is_private

    reaching = [at for at, seen in calls.items() if targets.reaches(seen, mutant)]
    order = sorted(reaching, key=lambda at: (is_private(at), not targets.is_direct(calls[at], mutant)))
    found = find_tellings(mutant, partial(targets.place, mutant), {at: calls[at] for at in order}, most)
    return keep_best(found, is_private, most)


def _may_hold_sets(observations: list[Observation]) -> bool:
    texts = [Path(file).read_text("latin-1") for file in {file for each in observations for file, _ in each.lines}]
    return any(map(_SETS.search, [*texts, *(source for each in observations for source in each.row.values())]))


def _drop_unsteady(observations: list[Observation]) -> None:
    has_sets = _may_hold_sets(observations)
    failing = find_unsteady(observations, _PROCESSES_WITH_SETS if has_sets else _PROCESSES)
    # Where the code imports only under pytest, the trial's sessions are all that repeats it, with one hash seed.
    if has_sets and not failing:
        failing = [{OUTCOME}] * len(observations)
    for seen, positions in zip(observations, failing or ()):
        _keep_steady(seen, positions)


def _keep_steady(seen: Observation, failing: set[int]) -> None:
    """A list in the order of a set can still be compared once it is sorted."""
    lost = {seen.checks[at].subject for at in failing - {OUTCOME}}
    is_unordered = lost == {RESULT} and any(each.subject == f"sorted({RESULT})" for each in seen.checks)
    if OUTCOME in failing or (RESULT in "".join(lost) and not is_unordered):
        seen.refusal = _UNSTEADY
    seen.checks = [each for at, each in enumerate(seen.checks) if at not in failing]


def _reason(mutant: Mutant, observed: Sequence[Observation], targets: Targets) -> str:
    reaching = [each for each in observed if targets.reaches(each, mutant)]
    refusals = Counter(each.refusal for each in reaching or observed if targets.enters(each, mutant))
    if refusal := next((each for each, _ in refusals.most_common() if each), ""):
        return refusal if refusal in (_UNSTEADY, _GLOBALS) else f"a call that gets there {refusal}"
    return _without_input(reaching)


def _without_input(reaching: Sequence[Observation]) -> str:
    if not reaching:
        return NO_CALL
    return FAULTY if all(each.fault for each in reaching) else NO_INPUT


def _awkwardness(seen: Observation) -> tuple[int, ...]:
    text = readable(" ".join([*seen.setup, seen.call]))
    wordless = [each for each in re.findall(r"'([^']*)'", text) if not _WORDS.fullmatch(each)]
    oddities = len(_ODD.findall(text)) + len(wordless)
    expected = readable(" ".join(each.subject + each.expected for each in seen.checks if not each.is_detail))
    return oddities, seen.row.get(RECEIVER, "").count("\n"), len(seen.row), len(text + expected) // 40


def _example(seen: Observation, tellings: dict[str, Telling], targets: Targets) -> Example:
    callee = targets.callee(seen)
    checks = _select_checks(seen, {each.check for each in tellings.values()})
    used = {name for each in checks for name in _variables(each)}
    arguments = {name: readable(source) for name, source in seen.row.items() if name != RECEIVER}
    bound = [name for name in arguments if callee.variable_of(name) in used]
    setup, call = finish(*callee.program(seen.row, bound), seen.form)
    path, lines = targets.paths.get(callee.function.__code__.co_filename, ""), callee.own_lines(seen.path)
    return Example(path, callee.symbol, arguments, setup, call, seen.error, checks, lines, list(tellings))


def _select_checks(seen: Observation, needed: set[int]) -> list[Check]:
    """The result, what the call changes, and whatever else a mutant needs."""
    plain = {at: check for at, check in enumerate(seen.checks) if not check.is_detail}
    result = [at for at, check in plain.items() if RESULT in _variables(check)]
    effects = _find_effects(seen, plain.keys() - {*result})
    if effects and [plain[at].expected for at in result] == ["None"]:
        result = []
    return [seen.checks[at] for at in sorted({*result[:_SHOWN], *effects[: _SHOWN // 2], *needed} - {OUTCOME})]


def _find_effects(seen: Observation, among: set[int]) -> list[int]:
    """The checks that hold only after the call."""
    changed = run_fork(lambda _: find_failing(seen, call=False), wall=60).result or []
    return [at for at in changed if at in among and (not seen.error or OUTPUT in _variables(seen.checks[at]))]


def _variables(check: Check) -> set[str]:
    return names_in(parse_expression(check.subject))
