"""A result that the rules leave open, such as a new code: the first of some random candidates that they allow."""

import ast
import string
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import Any

from ...evaluate import Evaluator, TooCostly, Undefined
from ...model import Module, Operation, Rule
from ...names import free_names
from ...outcomes import fixed_value
from ...regex_syntax import Branch, Character, Group, Nodes, Repeat, parse
from ...state import is_stateful
from ...types import INT, STR
from ..ast_utils import links, operands

_PLAIN = string.ascii_letters + string.digits
_LENGTH = 22
"""Letters and digits that hold 128 random bits."""

Piece = tuple[str, int]
"""So many characters from an alphabet."""


@dataclass(frozen=True)
class RandomId:
    rules: tuple[Rule, ...]
    pieces: tuple[Piece, ...]
    is_number: bool
    always: tuple[ast.expr, ...]
    """What the ALWAYS rules add."""

    def samples(self, count: int) -> list[Any]:
        """Always the same, for tests."""
        texts = ("".join(_spelt(self.pieces, seed)) for seed in range(count))
        return [int(text) if self.is_number else text for text in dict.fromkeys(texts)]


def _spelt(pieces: tuple[Piece, ...], seed: int) -> Iterator[str]:
    random = Random(seed)
    return (alphabet[int(random.random() * len(alphabet))] for alphabet, count in pieces for _ in range(count))


def random_id_of(module: Module, operation: Operation) -> RandomId | None:
    """None unless the rules ask for a new text or number, and random ones do meet what they say of it alone."""
    if operation.returns not in (STR, INT) or not is_stateful(module, operation):
        return None
    always = [rule for rule in operation.rules if rule.kind == "always"]
    rules = [rule for rule in _open(operation, always) if any(map(_asks_for_novelty, _claims([rule, *always])))]
    if not rules:
        return None
    claims = _claims([*rules, *always])
    found = RandomId(tuple(rules), _pieces(module, operation, claims), operation.returns == INT, (*_claims(always),))
    return found if any(_meets(module, operation, claims, sample) for sample in found.samples(20)) else None


def _open(operation: Operation, always: list[Rule]) -> list[Rule]:
    cases = [rule for rule in operation.rules if rule.outcome and rule.kind in ("if", "otherwise")]
    if any(fixed_value(rule.outcome) for rule in always):
        return []
    return [rule for rule in cases if not fixed_value(rule.outcome)] if cases else always[:1]


def _claims(rules: list[Rule]) -> list[ast.expr]:
    return [claim for rule in rules if rule.outcome for claim in operands(rule.outcome, ast.And)]


def _asks_for_novelty(claim: ast.expr) -> bool:
    match claim:
        case ast.Compare(ast.Name("result"), [ast.NotIn()]) | ast.Call(ast.Name("matches"), [ast.Name("result"), _]):
            return True
    return bool(free_names(claim) & {"any", "all"})


def _meets(module: Module, operation: Operation, claims: list[ast.expr], sample: object) -> bool:
    alone = [claim for claim in claims if free_names(claim) <= {"result", "len", "matches"}]
    with suppress(Undefined, TooCostly):
        return all(Evaluator(module).value(operation, claim, {}, sample) for claim in alone)
    return False


def _pieces(module: Module, operation: Operation, claims: list[ast.expr]) -> tuple[Piece, ...]:
    if operation.returns == INT:
        # 15 digits is the most that every JSON reader keeps exact.
        digits = len(str(_most(claims, "result", 10**15 - 1) + 1)) - 1
        return ("123456789", 1), (string.digits, digits - 1)
    for claim in claims:
        match claim:
            case ast.Call(ast.Name("matches"), [ast.Name("result"), pattern]):
                with suppress(Undefined, TooCostly):
                    return tuple(_of_pattern(*parse(Evaluator(module).value(operation, pattern, {}))))
    return ((_PLAIN, _most(claims, "len(result)", _LENGTH)),)


def _most(claims: list[ast.expr], subject: str, default: int) -> int:
    for link in (link for claim in claims for link in links(claim)):
        match link:
            case ast.Compare(left, [ast.Eq() | ast.LtE() | ast.Lt() as op], [ast.Constant(int(bound))]):
                if ast.unparse(left) == subject:
                    return bound - 1 if isinstance(op, ast.Lt) else bound
    return default


def _of_pattern(nodes: Nodes, flags: int) -> Iterator[Piece]:
    for node in nodes:
        match node:
            case Group(body) | Branch([body, *_]):
                yield from _of_pattern(body, flags)
            case Repeat(body, least, most):
                times = max(least, _LENGTH if most is None else min(most, _LENGTH))
                once = list(_of_pattern(body, flags))
                yield from [(once[0][0], once[0][1] * times)] if len(once) == 1 else once * times
            case Character() if alphabet := _alphabet(node, flags):
                yield alphabet, 1


def _alphabet(node: Character, flags: int) -> str:
    """Letters and digits where they will do, since a code usually ends up in a URL."""
    if node.form == "literal":
        return chr(node.ranges[0][0])
    fits = node.compile(flags).fullmatch
    return "".join(filter(fits, _PLAIN)) or "".join(filter(fits, string.printable))
