"""Looking for examples: calls that tell survivors from the code."""

from collections import ChainMap, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate

from ....project.guest.records import Test, members
from ....sandbox.guest.graphs import breadth_first
from ....sandbox.guest.source import is_dunder
from ...protocol import Context
from ..guest.pinning.records import OPEN, Found, SearchJob, Wanted
from ..guest.records import Function, Mutant
from ..shards import shards
from ..tree import MutatedTree
from .style import MARK
from .suggestions import SAME, suggest_inputs
from .taint import find_tainted

_CALLERS = 6
_TESTS, _TEST_SECONDS = 300, 5
"""Of the tests that call a function, the quickest so many are watched, for so long at their usual speed."""
_EQUIVALENT = "the mutant behaves as the code does, so no test can tell"


def find_examples(mutants: Sequence[Mutant], head: MutatedTree, context: Context, secrets: list[str]) -> list[Found]:
    tainted = find_tainted(head.project, secrets)

    def search(wanted: Sequence[Wanted]) -> list[Found]:
        parts = shards(wanted, lambda each: len(each.functions), start=1, workers=context.workers) if wanted else []
        return head.run_jobs(
            SearchJob(each, head.suites.arguments, head.project.sources, tainted, secrets) for each in parts
        )

    found = search(_by_module(mutants, head))
    reasons = ChainMap(*(dict(each.reasons) for each in found))
    inputs = suggest_inputs([each for each in mutants if reasons.get(each.name) in OPEN], head, context)
    same = Found("", reasons={name: _EQUIVALENT for name, answer in inputs.items() if answer == SAME})
    return [*found, *search(_with_inputs(mutants, inputs, head)), same]


def _with_inputs(mutants: Sequence[Mutant], inputs: dict[str, str], head: MutatedTree) -> list[Wanted]:
    differing = [each for each in mutants if inputs.get(each.name, SAME) != SAME]
    return [
        each._replace(tests=[], suggestions=[(mutant.function, inputs[mutant.name]) for mutant in each.mutants])
        for each in _by_module(differing, head)
    ]


def find_reaching(functions: Iterable[Function], head: MutatedTree) -> list[Test]:
    """The passing tests that call one of `functions`. Forge's own are left out, so that each run starts alike."""
    coverage, mask = head.coverage, 0
    for function in functions:
        mask |= coverage.calling(function)
    return [test for at in members(mask & coverage.green) if MARK not in (test := coverage.tests[at]).path]


def _by_module(mutants: Sequence[Mutant], head: MutatedTree) -> list[Wanted]:
    grouped = defaultdict(list)
    for each in mutants:
        grouped[head.functions[each.function].module].append(each)
    return [_want(module, some, head) for module, some in grouped.items()]


def _want(module: str, mutants: list[Mutant], head: MutatedTree) -> Wanted:
    functions = [head.functions[key] for key in dict.fromkeys(each.function for each in mutants)]
    classes = {each.symbol.rpartition(".")[0] for each in functions} - {""}
    own = [each for each in head.functions.values() if each.module == module]
    functions = list({each.key: each for function in functions for each in _with_callers(function, own)}.values())
    siblings = [each for each in own if each.symbol.rpartition(".")[0] in classes]
    return Wanted(module, mutants, functions, _tests_to_watch(functions, siblings, head))


def _tests_to_watch(functions: list[Function], siblings: list[Function], head: MutatedTree) -> list[str]:
    direct = sorted(find_reaching(functions, head), key=lambda test: test.seconds > _TEST_SECONDS / 50)
    tests = list(dict.fromkeys([*direct, *find_reaching(siblings, head)]))[:_TESTS]
    spent = accumulate((each.seconds for each in tests), initial=0)
    return [each.id for each, before in zip(tests, spent, strict=False) if before < _TEST_SECONDS]


def _with_callers(function: Function, others: Sequence[Function]) -> list[Function]:
    """A private function is better tested through the public ones that use it."""
    by_key = {each.key: each for each in others}

    def callers(key: str) -> list[str]:
        name = by_key[key].name
        return [each.key for each in others if name in each.uses] if name[0] == "_" and not is_dunder(name) else []

    return [by_key[key] for key in breadth_first([function.key], callers)[: 1 + _CALLERS]]
