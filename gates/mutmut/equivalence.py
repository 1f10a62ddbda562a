"""Set aside the survivors that no test could catch."""

from collections.abc import Sequence

from ...sandbox.pins import CROSSHAIR_NEEDS
from ..protocol import Context
from .guest.records import UNSTABLE, Case, CompareJob, Comparison, Difference, Mutant
from .tally import Group, Tally
from .tree import MutatedTree

_SHARE = 0.4
"""Of `proof_seconds`, for one survivor. What CrossHair confirms at all, it confirms early."""
_BUDGET = 60
"""All comparisons together get the time of this many."""


def comparable(tally: Tally, head: MutatedTree) -> list[Mutant]:
    """The survivors that may be set aside. One in a function that no test runs may not."""
    return [
        each
        for each in tally.survivors
        if head.coverage.runs(head.functions[each.function]) and tally.verdicts[each.name] != UNSTABLE
    ]


def set_aside_equivalents(tally: Tally, head: MutatedTree, context: Context) -> None:
    """Compare survivors with their originals until each score is reached, or no longer can be."""
    short = [group for group in tally.groups if group.excess]
    for group in short:
        _set_aside(group, tally, head, context, share=1 / len(short))


def _set_aside(group: Group, tally: Tally, head: MutatedTree, context: Context, *, share: float) -> None:
    # CrossHair is not shown the texts of errors, so it would find no difference in one that no test reaches.
    wanted = {each.name for each in group.survivors if not each.error_text} - tally.compared
    mutants = [each for each in comparable(tally, head) if head.functions[each.function].typed and each.name in wanted]
    cases = [Case(each.name, each.function) for each in mutants]
    for case, result in compare(cases, mutants, head, context, needed=group.excess, share=share).items():
        tally.compared.add(case.mutant)
        if result.same:
            tally.aside[case.mutant] = "equivalent"
        elif result.differences:
            tally.told_apart.add(case.mutant)
            tally.remarks[case.mutant] = describe(head.functions[case.target].symbol, result.differences[0])


def compare(
    cases: Sequence[Case],
    mutants: Sequence[Mutant],
    head: MutatedTree,
    context: Context,
    *,
    needed: int | None = None,
    effort: float = 1,
    share: float = 1,
) -> dict[Case, Comparison]:
    """What CrossHair found, for the cases that it could try."""
    if len(cases) < (needed or 1) or context.environment().version < CROSSHAIR_NEEDS:
        return {}
    keys = {each.function for each in mutants} | {case.target for case in cases}
    seconds = _SHARE * context.settings.proof_seconds
    functions = [head.functions[key] for key in sorted(keys)]
    job = CompareJob(cases, mutants, functions, needed, seconds=seconds * effort, budget=seconds * _BUDGET * share)
    return {record.case: record for record in head.run_jobs([job])}


def describe(function: str, difference: Difference) -> str:
    original, mutant = difference.original.shown, difference.mutant.shown
    change = "leaves its arguments changed" if original == mutant else mutant
    return f"`{function}({difference.shown[:200]})` {original[:200]}; the mutant {change[:200]}."
