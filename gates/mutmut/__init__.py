"""The mutation gate: do the tests notice when the code is made wrong?

mutmut's operators make the mutants, and `guest` tries them. See docs/reference/mutation.md.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ...core.text import count
from ...project.guest.records import Test
from ..protocol import Context, Defect, NotApplicable, Outcome
from ..specifications import load_specifications
from . import report, sampling, triage
from .equivalence import set_aside_equivalents
from .guest.records import SURVIVED, UNSTABLE, Mutant
from .selection import Selection, select
from .tally import Tally
from .tree import TOOL, MutatedTree

if TYPE_CHECKING:
    from ...rules.model import Module

__all__ = ["COMPARES_BASE", "DEFECT", "EXPLANATIONS", "TOOL", "run"]

COMPARES_BASE = True
DEFECT = Defect("a test that asserts nothing", "src/patient/weak.py", "def double(n: int) -> int:\n    return n * 2\n")
EXPLANATIONS = {
    "survived": "Forge made a small change to the code, and every test still passed, so the same slip made by a person "
    "would go unnoticed. Add a test, or an assertion, that fails with the change shown. Survivors block when the "
    "score is under `min_mutation_score`.",
    "untested": "No test runs this code, so no fault in it can be noticed. Its mutants count as survivors. Add a test "
    "that gets there and checks the result.",
    "untried": "This code runs only while modules are imported, in a shared fixture or for a cache, so each of its "
    "mutants needs a whole test session of its own. Forge spends that only while the score is too low, and for about "
    "ten minutes at most. Until then the mutant counts as a survivor.",
    "unstable": "A test failed with the mutant and then failed without it too, so the failure shows nothing and the "
    "mutant counts as a survivor. The test depends on chance, on time or on something outside the project.",
    "error-text": "The mutant survived, but changes only the wording of an error. It is left out of the score.",
    "equivalent": "The mutant survived, and CrossHair confirmed on all paths that the function gives the same results "
    "and errors with it, so no test could tell. It is left out of the score.",
    "open-rules": "The mutant changes the function's result, and the rules allow both results. It is left out of the "
    "score. If only one is right, add a rule that says which.",
    "indistinguishable": "The function has rules, and CrossHair could neither find an input on which the mutant "
    "differs nor try all paths, as with loops and decimals. The mutant is left out of the score because the tests "
    "catch enough mutants of the rules. It is not proved equivalent.",
    "weak-rule-tests": "mutmut finds nothing to change in this function, so it is judged by how many mutants of its "
    "rules the tests tell from the real ones, and that is too few. Add an EXAMPLE for each survivor.",
    "no-mutate": "`# pragma: no mutate` keeps a line out of the score. With a base, only pragmas that the base has "
    "are honoured, unless the change is trusted. In model-written code none is.",
    "red-suite": "A test fails on the code as it is, so its failing with a mutant would mean nothing. Fix the test. If "
    "it needs the network, which the sandbox does not have, leave it out with the setting `tests`.",
    "unanalysed": "The file could not be read as Python, or its pragmas are malformed, so it was not mutated.",
}


def run(context: Context) -> Outcome:
    selection = select(context)
    head = selection.head
    if failures := _blocking_failures(head):
        summary = f"{count(len(failures), 'test')} failed without any mutant, first {failures[0].id}"
        return Outcome(summary=summary, unchecked=(*head.unreadable, *report.red_tests(failures)))
    unchecked = list(head.unreadable)
    specifications = list(load_specifications(context, unchecked))
    tally = _try_enough(selection, context, dict(specifications).values())
    triage.set_aside_error_texts(tally, head, selection.change)
    if selection.change and tally.blocks:
        triage.find_old(tally, selection.change)
    triage.retry_doubtful(tally, head)
    for path, module in specifications:
        from .rule_oracle import RuleOracle

        RuleOracle(path, module, selection, tally, context).judge()
    set_aside_equivalents(tally, head, context)
    if not any([tally.mutants, tally.rule_scores, tally.by_rules, selection.change, selection.suppressed, unchecked]):
        raise NotApplicable("mutmut finds nothing to mutate")
    facts, has_drafts = report.facts(tally, head, context), False
    if context.drafts:
        from .pinning import propose_tests

        has_drafts = propose_tests(tally, head, context, context.drafts)
        facts["without_test"] = list(report.without_test(tally, head))
    return Outcome(
        summary=report.summary(selection, tally, context),
        findings=(*tally.by_rules, *report.findings(selection, tally, context)),
        suppressed=tuple(report.suppressions(selection)),
        unchecked=tuple(unchecked),
        facts=facts,
        reusable=_is_repeatable(tally, head) and not has_drafts,
    )


def _try_enough(selection: Selection, context: Context, modules: Iterable["Module"]) -> Tally:
    return _try_sample(selection, context, modules) or _try_mutants(selection, selection.mutants, context)


def _try_sample(selection: Selection, context: Context, modules: Iterable["Module"]) -> Tally | None:
    """None unless the sample settles the gate."""
    if not context.derived_package or selection.change:
        return None
    sample = sampling.draw(_without_rules(selection, modules))
    if not sample.left_out:
        return None
    tally = _try_mutants(selection, [each for each in selection.mutants if each.name not in sample.left_out], context)
    tally.left_out = len(sample.left_out)
    return tally if sample.suffices(tally.verdicts, tally.threshold) and not tally.blocks else None


def _without_rules(selection: Selection, modules: Iterable["Module"]) -> list[Mutant]:
    """The mutants that a test gets to, in the files in which no function has rules."""
    head, ruled = selection.head, {each.symbol for module in modules for each in module.operations}
    whole = {each.path for each in head.functions.values() if each.symbol in ruled}
    placed = ((head.functions[each.function], each) for each in selection.mutants)
    return [each for function, each in placed if function.path not in whole and head.coverage.reaching(function, each)]


def _try_mutants(selection: Selection, mutants: Sequence[Mutant], context: Context) -> Tally:
    head, mutants = selection.head, list(mutants)
    tally = Tally(mutants, head.verdicts(mutants, sparing=not context.drafts), context.settings.min_mutation_score)
    if change := selection.change:
        tally.written = change.written(selection.mutants)
        tally.allowance = 0 if context.model_written else context.settings.max_new_survivors
        tally.edited = {each.key for each in selection.functions if change.earlier([each.key])}
    if not context.drafts:
        _try_slow_tests(tally, head)
    return tally


def _try_slow_tests(tally: Tally, head: MutatedTree) -> None:
    """They could only raise the score, so they wait until it is too low."""
    spared = head.spared(tally.survivors)
    if tally.blocks:
        tally.verdicts |= head.verdicts([each for each in tally.mutants if each.name in spared])
    else:
        tally.sampled = {name for name in spared if tally.verdicts[name] == SURVIVED}


def _blocking_failures(head: MutatedTree) -> list[Test]:
    """A test that is flaky, or fails in the base too, is only left out, as long as another passes."""
    return [each.test for each in head.suites.failures() if each.is_new or not head.coverage.run.passed]


def _is_repeatable(tally: Tally, head: MutatedTree) -> bool:
    return not (tally.counts[UNSTABLE] or tally.caveat or any(each.kind == "flaky" for each in head.suites.failures()))
