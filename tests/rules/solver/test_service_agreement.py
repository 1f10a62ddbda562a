"""The solver against brute force on generated services, whose invariants leave few enough states to try them all."""

import os
from contextlib import suppress
from functools import cache
from itertools import permutations, product
from random import Random

import pytest

from forge.rules.diagnostics import RulesError
from forge.rules.effects import after, violated
from forge.rules.evaluate import Evaluator, Undefined
from forge.rules.load import load
from forge.rules.solver import analyse, distinguish, witnesses
from forge.rules.solver.finder import Finder
from support.grammar import fill

ROUNDS = int(os.environ.get("SOLVER_ROUNDS", "1"))
GRAMMAR = {
    "key": ("a; a; b", ""),
    "int": ("0; 1; n", "boxes[<key>].n; len(items); 1 - <int>; sum(x.n for x in boxes.values()); held(<key>)"),
    "bool": (
        "a in boxes; a not in boxes; b in items; b not in items; a == b; n > 0",
        """<int> < <int>; <int> == <int>; <bool> and <bool>; <bool> or <bool>; not items; a in boxes and boxes[a].n > 1;
        any(x.n == <int> for x in boxes.values()); any(x.box == <key> for x in items.values())""",
    ),
}
EFFECTS = [
    "boxes[<key>] = Box(id=<key>, n=<int>)",
    "boxes[a] = Box(id=a, n=n)",
    "items[b] = Item(id=b, box=<key>)",
    "items[b].box = <key>",
    "boxes[<key>].n = <int>",
    "boxes[a].n += <int>",
    "boxes[a].n -= n",
    "del boxes[<key>]",
    "del items[<key>]",
    "del items[x.id] FOR x IN items.values() IF x.box == <key>",
    "del boxes[k] FOR k IN boxes IF boxes[k].n == <int>",
    "boxes[x.box].n += 1 FOR x IN items.values()",
    "items[k] = Item(id=k, box=a) FOR k IN [a, b]",
]
INVARIANTS = [
    "len(items) <= len(boxes)",
    "len(boxes) < 2 or any(x.n == 0 for x in boxes.values())",
    "sum(x.n for x in boxes.values()) <= 1",
    "all(held(k) <= 1 for k in boxes)",
    "all(x.n <= y.n for x, y in zip(boxes.values(), list(boxes.values())[1:]))",
    "all(x.id != x.box for x in items.values())",
]
HEADER = """MODULE generated
ENTITY boxes: Box(id: {type}, n: int {unique})
ENTITY items: Item(id: {type}, box: {type} {reference})
LET held(key: {type}) = len([x for x in items.values() if x.box == key])
FEW: INVARIANT all(x.id in {keys} and 0 <= x.n <= 1 for x in boxes.values())
ALSO_FEW: INVARIANT all(x.id in {keys} and x.box in {keys} for x in items.values())
I: INVARIANT {invariant}
OPERATION f(a: {type}, b: {type}, n: int) -> None
ASSUME a in {keys} and b in {keys} and 0 <= n <= 1
"""


def rule_lines(random):
    guards = random.sample(["a not in boxes", "a not in boxes", "b not in items", "<bool>"], random.randrange(3))
    heads = ["IF <bool> THEN"] * random.randrange(3) + random.choice([["OTHERWISE"], ["OTHERWISE"], ["ALWAYS"], []])
    forms = [f"IF {guard} THEN RAISES ValueError" for guard in dict.fromkeys(guards)]
    for head in heads or ["ALWAYS"]:
        forms.append(head + "".join(f"\n  DO {each}" for each in random.choices(EFFECTS, k=random.randint(1, 2))))
    return [f"R{index}: {fill(GRAMMAR, form, random, random.randrange(2))}" for index, form in enumerate(forms)]


@cache
def generated(seed):
    """A service, and another in which the last rule differs."""
    random = Random(seed)
    keys = random.choice([(0, 1), ("x", "y")])
    header = HEADER.format(
        type=type(keys[0]).__name__,
        keys=keys,
        unique=random.choice(["", "UNIQUE"]),
        reference=random.choice(["REFERENCES boxes", "REFERENCES boxes CASCADE", "REFERENCES items CASCADE"]),
        invariant=random.choice(INVARIANTS),
    )
    while True:
        *lines, last = rule_lines(random)
        other = f"{last.rpartition('DO ')[0]}DO {fill(GRAMMAR, random.choice(EFFECTS), random, 0)}"
        with suppress(RulesError):
            return [BruteForce(header + "\n".join([*lines, end]), keys) for end in (last, other)]


class BruteForce:
    def __init__(self, text, keys):
        self.text, self.keys, self.module = text, keys, load(text)
        self.operation = self.module.operations[0]
        self.evaluator = Evaluator(self.module)

    def tables(self, record, values):
        for cells in product([None, *values], repeat=2):
            make = self.evaluator.records[record]
            yield {key: make(key, cell) for key, cell in zip(self.keys, cells, strict=True) if cell is not None}

    def inputs(self):
        for boxes, items in product(self.tables("Box", (0, 1)), self.tables("Item", self.keys)):
            if not violated(self.evaluator, state := {"boxes": boxes, "items": items}):
                yield from ({"a": a, "b": b, "n": n, **state} for a, b, n in product(self.keys, self.keys, (0, 1)))

    def state_after(self, arguments, rules):
        with suppress(Undefined):
            return after(self.evaluator, self.operation, arguments, None, rules)

    def outcome(self, arguments):
        """The error or the next state, or None where the rules say nothing."""
        with suppress(Undefined):
            decision = self.evaluator.decide(self.operation, arguments)
            return decision.raises or (self.state_after(arguments, decision.rules) if decision.rules else None)

    def facts(self, arguments):
        """What is wrong with the call, and which rules apply to it."""
        try:
            decision = self.evaluator.decide(self.operation, arguments)
        except Undefined:
            return {"undefined", "undecidable"}
        found = {f"{rule.label} applies" for rule in decision.rules} or {"gap"}
        state, *others = (self.state_after(arguments, order) for order in permutations(decision.rules))
        if state is None:
            return found | {"undefined"}
        found |= {"conflict"} if any(other != state for other in others) else set()
        return found | {f"breaks {invariant.label}" for invariant in violated(self.evaluator, state)}


def claim(problem):
    return f"breaks {problem.rules[-1]}" if problem.kind == "invariant" else problem.kind


def check(truth, analysis):
    """That what is reported is real. Returns what is real and not reported."""
    inputs = list(truth.inputs())
    facts = set().union(*map(truth.facts, inputs))
    for problem in analysis.problems:
        if problem.kind == "dead":
            assert f"{problem.rules[0]} applies" not in facts
        else:
            assert problem.witness in inputs
            assert claim(problem) in truth.facts(problem.witness)
    idle = {rule.label for rule in truth.operation.rules if f"{rule.label} applies" not in facts}
    told = {each.rules[0] for each in (*analysis.doubts, *(p for p in analysis.problems if p.kind == "dead"))}
    assert idle <= told
    return {fact for fact in facts if not fact.endswith(("applies", "undecidable"))} - set(
        map(claim, analysis.problems)
    )


@pytest.mark.parametrize("seed", range(10 * ROUNDS))
def test_the_solver_and_the_evaluator_agree(seed):
    truth, _ = generated(seed)
    print(truth.text)
    assert check(truth, analyse(truth.module)) == set()


@pytest.mark.parametrize("seed", range(3 * ROUNDS))
def test_a_proof_for_tables_of_any_size_is_sound(seed, monkeypatch):
    """Short tables would find every problem here first. Without them, a wrong proof hides one."""
    truth, _ = generated(seed)
    print(truth.text)
    find = Finder.find

    def find_or_check_the_proof(finder, question):
        if finder.is_stateful and finder._ask(question, None).refuted:
            assert not any(finder.answers(question, arguments) for arguments in inputs)
            proofs.append(question)
        return find(finder, question)

    inputs, proofs = list(truth.inputs()), []
    monkeypatch.setattr(Finder, "find", find_or_check_the_proof)
    analyse(truth.module)
    assert proofs


@pytest.mark.parametrize("seed", range(3 * ROUNDS))
def test_a_rule_has_witnesses_exactly_if_it_can_apply(seed):
    truth, _ = generated(seed)
    inputs = list(truth.inputs())
    facts = set().union(*map(truth.facts, inputs))
    for label, cases in witnesses(truth.module, truth.operation).items():
        assert bool(cases) == (f"{label} applies" in facts)
        assert all(case in inputs and f"{label} applies" in truth.facts(case) for case in cases)


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
def test_versions_that_leave_different_states_are_told_apart(seed):
    ours, theirs = generated(seed)
    print(ours.text, theirs.text, sep="\n")
    differing = [each for each in ours.inputs() if ours.outcome(each) not in (None, theirs.outcome(each))]
    answer = distinguish(ours.module, theirs.module, "f")
    if answer in ("equivalent", "equivalent_bounded"):
        assert differing == []
    else:
        assert answer in differing or "undefined" in ours.facts(answer)
