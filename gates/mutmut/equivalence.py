"""Set aside the survivors that no test could catch."""

from collections.abc import Sequence
from typing import Any

from ..protocol import Context
from .inside.records import UNSTABLE, Case, Mutant
from .subject import Subject
from .tally import Group, Tally

_CROSSHAIR_NEEDS = (3, 9)
_SHARE = 0.4
"""Of `proof_seconds`, for one survivor. What CrossHair confirms at all, it confirms early."""
_BUDGET = 60
"""All comparisons together get the time of this many."""


def comparable(tally: Tally, head: Subject) -> list[Mutant]:
    """Not in a function that no test runs: untested counts as survived."""
    return [
        each
        for each in tally.survivors
        if head.suite.runs(head.functions[each.function]) and tally.verdicts[each.name] != UNSTABLE
    ]


def set_aside_equivalents(tally: Tally, head: Subject, context: Context) -> None:
    """Only as far as it can change the verdict: until each score is reached, or no longer can be."""
    short = [group for group in tally.groups if group.excess]
    for group in short:
        _set_aside(group, tally, head, context, share=1 / len(short))


def _set_aside(group: Group, tally: Tally, head: Subject, context: Context, *, share: float) -> None:
    # CrossHair is not shown the texts of errors, so it would find no difference in one that no test reaches.
    wanted = {each.name for each in group.survivors if not each.error_text} - tally.compared
    mutants = [each for each in comparable(tally, head) if head.functions[each.function].typed and each.name in wanted]
    cases = [Case(each.name, each.function) for each in mutants]
    for case, result in compare(cases, mutants, head, context, needed=group.excess, share=share).items():
        tally.compared.add(case.mutant)
        if result["same"]:
            tally.aside[case.mutant] = "equivalent"
        elif result["differences"]:
            tally.remarks[case.mutant] = describe(head.functions[case.target].symbol, result["differences"][0])


def compare(
    cases: Sequence[Case],
    mutants: Sequence[Mutant],
    head: Subject,
    context: Context,
    *,
    needed: int | None = None,
    effort: float = 1,
    share: float = 1,
) -> dict[Case, Any]:
    """What CrossHair found, for the cases that it could try."""
    if len(cases) < (needed or 1) or context.environment().version < _CROSSHAIR_NEEDS:
        return {}
    keys = {each.function for each in mutants} | {case.target for case in cases}
    seconds = _SHARE * context.settings.proof_seconds
    job = {
        "cases": cases,
        "mutants": mutants,
        "functions": [head.functions[key] for key in sorted(keys)],
        "needed": needed,
        "seconds": seconds * effort,
        "budget": seconds * _BUDGET * share,
    }
    return {Case(*record["case"]): record for record in head.spread("compare", [job])}


def describe(function: str, difference: Any) -> str:
    original, mutant = (outcome["shown"] for outcome in difference["outcomes"])
    change = "leaves its arguments changed" if original == mutant else mutant
    return f"`{function}({difference['shown'][:200]})` {original[:200]}; the mutant {change[:200]}."
