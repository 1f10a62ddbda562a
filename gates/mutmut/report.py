"""The gate's findings, summary and measurements."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...core.findings import Finding
from ...core.text import count, tail
from ...project.guest.records import Test
from ...sandbox.guest.protocol import CRASHED, TIMEOUT
from ..protocol import Context
from .guest.records import CAUGHT, SURVIVED, UNREACHED, UNSTABLE, UNTESTED, UNTRIED, Function, Mutant
from .selection import Selection
from .tally import Tally
from .tree import MutatedTree

_SURVIVORS = {
    SURVIVED: ("survived", "The tests still pass with this change to `{}`.", "Add a test that fails with it."),
    UNREACHED: ("untested", "No test gets to this line of `{}`.", "Add a test that takes this branch."),
    UNTESTED: ("untested", "No test calls `{}`.", "Add a test that calls it and checks the result."),
    UNTRIED: (
        "untried",
        "This line of `{}` runs only on import, in a shared fixture or for a cache. The change was not tried there, "
        "and counts as a survivor.",
        "A test that calls the function itself settles it.",
    ),
    UNSTABLE: (
        "unstable",
        "The tests of `{}` fail with this change, but also without it.",
        "Make them pass on every run.",
    ),
}
_SAMPLED = (
    "survived",
    "The quick tests still pass with this change to `{}`. The slow ones were not tried, since the score is enough.",
    "Add a quick test that fails with it.",
)
_ASIDE = {
    "error-text": "Set aside: this only changes the text of an error in `{}`.",
    "equivalent": "Set aside: CrossHair found `{}` to behave the same with this change, on all paths.",
    "open-rules": "Set aside: this changes what `{}` does, and the rules accept both.",
    "indistinguishable": "Set aside: CrossHair found no input on which this changes `{}`, though not on all paths, "
    "so the function is judged by the mutants of its rules.",
}
_OPEN_HELP = "If only one of the two is right, add a rule that says which."
_SAMPLE = (
    "the code around the operations was sampled, with a mutant on each line: {:,} more were not tried, "
    "and `forge check` tries them"
)
_PRAGMA = "Its `# pragma: no mutate` is not honoured, as {}."


def red_tests(tests: Sequence[Test]) -> Iterator[Finding]:
    for test in tests:
        yield Finding(
            code="red-suite",
            message=f"{test.id} fails without any mutant.",
            help="Make it pass. Tests run without a network: the setting `tests` can leave out those that need one.",
            path=test.path,
            line=test.line,
            detail=tail(test.reason),
            identity=test.id,
        )


def findings(selection: Selection, tally: Tally, context: Context) -> Iterator[Finding]:
    blamed = {each.name for each in tally.blamed}
    refusal = _PRAGMA.format("a model wrote it" if context.model_written else "the base does not have it")
    for mutant in tally.mutants:
        if (verdict := tally.verdicts[mutant.name]) in CAUGHT:
            continue
        function, excuse = selection.head.functions[mutant.function], tally.aside.get(mutant.name)
        code, message, help = _SAMPLED if mutant.name in tally.sampled else _SURVIVORS[verdict]
        help += _offer(mutant, tally, context)
        if excuse:
            code, message, help = excuse, _ASIDE[excuse], _OPEN_HELP if excuse == "open-rules" else ""
        sentences = [message.format(function.symbol), tally.remarks.get(mutant.name), refusal if mutant.pragma else ""]
        finding = _finding(
            function,
            mutant,
            code=code,
            message=" ".join(filter(None, sentences)),
            help=help,
            blocking=mutant.name in blamed,
        )
        yield finding.excused("base") if mutant.name in tally.old else finding


def _offer(mutant: Mutant, tally: Tally, context: Context) -> str:
    if reason := tally.without_test.get(mutant.name):
        return f" Forge wrote none: {reason}."
    is_offered = mutant.name in tally.told_apart and not (context.drafts or context.model_written)
    return " `forge check --write-tests` tries to write one." if is_offered else ""


def without_test(tally: Tally, head: MutatedTree) -> Iterator[dict[str, str]]:
    for each in tally.survivors:
        if reason := tally.without_test.get(each.name):
            yield {"mutant": each.name, "symbol": head.functions[each.function].symbol, "reason": reason}


def suppressions(selection: Selection) -> Iterator[Finding]:
    """One finding for each line that a pragma keeps out of the score."""
    for mutant in {(each.function, each.line): each for each in selection.suppressed}.values():
        function = selection.head.functions[mutant.function]
        message = f"`# pragma: no mutate` keeps this line of `{function.symbol}` out of the score."
        yield _finding(function, mutant, code="no-mutate", message=message, blocking=False)


def _finding(function: Function, mutant: Mutant, **fields: Any) -> Finding:
    diff = [f"-{line}" for line in mutant.before.split("\n")] + [f"+{line}" for line in mutant.after.split("\n")]
    return Finding(
        path=function.path,
        line=mutant.line,
        symbol=function.symbol,
        detail="\n".join([f"@@ {mutant.name} @@", *diff]),
        identity=mutant.site,
        **fields,
    )


def summary(selection: Selection, tally: Tally, context: Context) -> str:
    scope = count(len(selection.functions), "changed or retested function" if selection.change else "function")
    bare = len(selection.functions) - len({each.function for each in [*selection.mutants, *selection.suppressed]})
    run = selection.head.coverage.run
    parts = [
        *_scores_of_change(tally, selection.head),
        _score(tally, scope) if tally.mutants else f"no mutants in {scope}; {count(len(run.passed), 'test')} passed",
        f"{count(bare, 'function')} without mutants" if bare and tally.mutants else "",
        *(f"`{name}` by its rules' mutants: {score:g}%" for name, score in tally.rule_scores.items()),
        "no tests were found" if tally.mutants and not run.by_id else "",
        f"{count(idle, 'test')} judged nothing" if (idle := len(run.idle) + len(run.failures)) else "",
        tally.caveat,
        selection.exemptions,
        *_limits(context),
    ]
    return "; ".join(filter(None, parts))


def _scores_of_change(tally: Tally, head: MutatedTree) -> Iterator[str]:
    """The scores that decide, where there is a base."""
    if tally.written is None:
        return
    changed, *others = tally.groups
    if tally.old and not any(group.survivors for group in tally.groups):
        yield "the change adds no survivor"
    if changed.counted:
        yield f"changed code {changed.score:g}% ({changed.caught:,} of {changed.counted:,}, needs {tally.threshold:g}%)"
    if changed.passes_by_allowance:
        yield f"`max_new_survivors` allows its {count(len(changed.survivors), 'survivor')}"
    for group in [each for each in others if each.excess][:3]:
        yield f"other code of `{head.functions[group.survivors[0].function].symbol}` {group.score:g}%"


def _score(tally: Tally, scope: str) -> str:
    details = {
        "by a time-out": tally.counts[TIMEOUT],
        "by a crash": tally.counts[CRASHED],
        "untested": tally.counts[UNTESTED] + tally.counts[UNREACHED],
        "not tried": tally.counts[UNTRIED],
        "not tried on the slow tests": len(tally.sampled),
        "set aside": len(tally.aside),
    }
    counts = "".join(f", {number:,} {what}" for what, number in details.items() if number)
    sample = f"; {_SAMPLE.format(tally.left_out)}" if tally.left_out else ""
    needs = f", needs {tally.threshold:g}%" if tally.written is None else ""
    return (
        f"score {tally.score:g}% (raw {tally.raw_score:g}%{needs}): "
        f"of {count(len(tally.mutants), 'mutant')} in {scope}, {tally.caught:,} caught{counts}{sample}"
    )


def _limits(context: Context) -> Iterator[str]:
    if context.settings.mutate:
        yield f"only {', '.join(context.settings.mutate)}, by the setting `mutate`"
    if arguments := context.settings.mutation_tests or context.settings.tests:
        yield f"only the tests {' '.join(arguments)}"


def facts(tally: Tally, head: MutatedTree, context: Context) -> dict[str, Any]:
    return {
        **({"kills": list(_kills(tally, head))} if context.model_written else {}),
        "score": tally.score if tally.mutants else min(tally.rule_scores.values(), default=None),
        "changed_score": tally.changed_code.score if tally.changed_code.counted else None,
        "raw_score": tally.raw_score if tally.mutants else None,
        "killed": tally.caught,
        "total": len(tally.mutants),
        "set_aside": len(tally.aside),
        "rule_scores": tally.rule_scores,
        "inputs": tally.inputs,
        "mutants": tally.verdicts,
        **({"left_out": tally.left_out} if tally.left_out else {}),
        **({"sampled": sorted(tally.sampled)} if tally.sampled else {}),
    }


def _kills(tally: Tally, head: MutatedTree) -> Iterator[dict[str, Any]]:
    for each in tally.mutants:
        if tally.verdicts[each.name] in CAUGHT:
            test, symbol = head.killers[each.name], head.functions[each.function].symbol
            yield {"test": test, "symbol": symbol, "line": each.line, "before": each.before, "after": each.after}
