"""Where passwords, tokens, NEW keys, the clock and the caller may go."""

import ast
from collections.abc import Iterable, Iterator

from ..diagnostics import Mistake, Mistakes
from ..model import Module, Operation, Rule
from ..names import depending_on, free_names
from ..types import BOOL, INT, PASSWORD
from .scope import Notes, Scope

_HIDE = "Store it in a field of type Password, and test it with `.accepts(text)`."


def check_invariant_names(module: Module, condition: ast.expr, mistakes: Mistakes) -> None:
    names = free_names(condition)
    if not names & depending_on({entity.table for entity in module.entities}, module.lets) and not mistakes:
        raise Mistake(condition, "This invariant speaks of no table.", "Write `all(... for row in table.values())`.")
    passing = depending_on({"now", "caller", "token"} if module.caller else {"now", "caller"}, module.lets)
    help = "An invariant holds between calls. Test the time and the caller in an operation's rules."
    _forbid([condition], passing, "belongs to one call, so an invariant cannot use it.", help)


def check_exposure(scope: Scope, operation: Operation) -> None:
    module = scope.module
    own = operation.own_names
    tokens = depending_on(depending_on({"token"}, module.lets) - own if module.caller else set(), operation.lets)
    made = tokens | depending_on({each.name for each in operation.fresh}, operation.lets)
    secrets = set(operation.secrets)
    for let in operation.lets:
        if any(_leaks(let.value, secrets - {each.name for each in let.parameters or ()}, scope.notes)):
            secrets.add(let.name)
    with scope.mistakes.collect():
        _check_conditions(operation.assumptions, made)
    for rule in operation.rules:
        with scope.mistakes.within(operation.name, rule.label):
            _check_conditions([rule.condition], made)
            _forbid(_stored(rule), tokens, "is a token, which is only ever returned.", "Put it in `result`.")
            _check_secrets(rule, secrets, scope.notes)


def _check_conditions(conditions: Iterable[ast.expr | None], made: set[str]) -> None:
    _forbid(conditions, made, "is made only once the call succeeds, so no condition can use it.", "Use it after THEN.")


def _stored(rule: Rule) -> list[ast.expr | None]:
    return [node for effect in rule.effects for node in (effect.target, effect.value, effect.loop)]


def _forbid(nodes: Iterable[ast.expr | None], names: set[str], reason: str, help: str) -> None:
    for node in filter(None, nodes):
        found = free_names(node) & names
        for name in ast.walk(node):
            if isinstance(name, ast.Name) and name.id in found:
                raise Mistake(name, f"`{name.id}` {reason}", help)


def _check_secrets(rule: Rule, secrets: set[str], notes: Notes) -> None:
    for node in filter(None, [rule.outcome, *_stored(rule)]):
        for name in _leaks(node, secrets & free_names(node), notes):
            raise Mistake(name, f"`{name.id}` is a password, and would be returned or stored as plain text.", _HIDE)


def _leaks(node: ast.AST, secrets: set[str], notes: Notes) -> Iterator[ast.Name]:
    """A Password, a truth and a number made from a secret do not hold its text."""
    if not secrets or notes.conversions.get(node) == PASSWORD.name:
        return
    if notes.types.get(node) in (PASSWORD, BOOL, INT) and "result" not in free_names(node):
        return
    if isinstance(node, ast.Name) and node.id in secrets:
        yield node
    for child in ast.iter_child_nodes(node):
        yield from _leaks(child, secrets, notes)
