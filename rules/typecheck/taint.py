"""Where passwords, tokens, NEW keys, the clock and the caller may go."""

import ast
from collections.abc import Iterable, Iterator

from ..diagnostics import Mistake, Mistakes
from ..model import Let, Module, Operation, Rule
from ..names import depending_on, free_names
from ..state import expressions_of, reached
from ..types import BOOL, INT, PASSWORD, Type
from .scope import Notes, Scope

_HIDE = "Store it in a field of type Password, and test it with `.accepts(text)`."
_OMIT = "Leave it out, and name the user by their key."
_STORED = ("a later call could emit what is stored", _HIDE)
_OPAQUE = (PASSWORD, BOOL, INT)
"""A Password, a truth and a number made from a secret do not hold its text."""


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
    secrets = _holding(set(operation.secrets), operation, scope.notes, _OPAQUE)
    with scope.mistakes.collect():
        _check_conditions(operation.assumptions, made)
    for rule in operation.rules:
        with scope.mistakes.within(operation.name, rule.label):
            _check_conditions([rule.condition], made)
            _forbid(_stored(rule), tokens, "is a token, which is only ever returned.", "Put it in `result`.")
            _check_secrets(rule, secrets, scope.notes)

            if module.events:
                _check_returned_token(operation, rule, tokens)
                _check_events(scope, operation, rule)


def _holding(secrets: set[str], operation: Operation, notes: Notes, opaque: tuple[Type, ...]) -> set[str]:
    """With the operation's LETs that hold the text of one."""
    found = set(secrets)
    for let in operation.lets:
        if any(_leaks(let.value, found - {each.name for each in let.parameters or ()}, notes, opaque)):
            found.add(let.name)
    return found


def _check_returned_token(operation: Operation, rule: Rule, tokens: set[str]) -> None:
    """A token that is stored could be emitted by any later call."""
    if any(free_names(each.outcome) & tokens for each in operation.rules if each.outcome):
        reason = "holds a token, which is only ever returned."
        _forbid(_stored(rule), {"result"}, reason, "Write out the other values that it holds.")


def _check_events(scope: Scope, operation: Operation, rule: Rule) -> None:
    """An event leaves the service, so it may not even hold a number made from a password: that could be a PIN."""
    notes, opaque = scope.notes, (PASSWORD, BOOL)
    secrets = _holding(_passwords(scope, operation), operation, notes, opaque)
    if any(any(_leaks(each.outcome, secrets, notes, opaque)) for each in operation.rules if each.outcome):
        secrets.add("result")
    for effect in rule.effects:
        reason, help = ("would leave the service in an event", _OMIT) if effect.event else _STORED
        for node in filter(None, (effect.target, effect.value, effect.loop)):
            for name in _leaks(node, secrets, notes, opaque):
                raise Mistake(name, f"`{name.id}` holds a password, and {reason}.", help)


def _passwords(scope: Scope, operation: Operation) -> set[str]:
    """The parameters that are declared as passwords, and those that the rules hash or test as one."""
    helpers: dict[str, tuple[Let, set[str]]] = {}
    for let in (each for each in (*scope.module.lets, *operation.lets) if each.parameters):
        helpers[let.name] = let, _offered([let.value], helpers, scope.notes)
    offered = _offered([*expressions_of(operation), *(let.value for let in operation.lets)], helpers, scope.notes)
    return {*operation.secrets, *reached(offered, operation.lets) & {each.name for each in operation.parameters}}


def _offered(roots: list[ast.expr], helpers: dict[str, tuple[Let, set[str]]], notes: Notes) -> set[str]:
    """The names in the texts that are hashed or tested. `helpers` has those of each helper."""
    texts: list[ast.AST] = []
    for node in (node for root in roots for node in ast.walk(root)):
        match node:
            case ast.Call(ast.Attribute(_, "accepts") | ast.Name("Password"), arguments):
                texts += arguments
            case ast.Call(ast.Name(name)) if name in helpers:
                texts += _given_for(node, *helpers[name])
        texts += [node] if notes.conversions.get(node) == PASSWORD.name else []
    return set().union(*map(free_names, texts))


def _given_for(call: ast.Call, helper: Let, parameters: set[str]) -> list[ast.expr]:
    given = [*zip((each.name for each in helper.parameters or ()), call.args, strict=False)]
    return [node for name, node in (*given, *((each.arg, each.value) for each in call.keywords)) if name in parameters]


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
        for name in _leaks(node, secrets & free_names(node), notes, _OPAQUE):
            raise Mistake(name, f"`{name.id}` is a password, and would be returned or stored as plain text.", _HIDE)


def _leaks(node: ast.AST, secrets: set[str], notes: Notes, opaque: tuple[Type, ...]) -> Iterator[ast.Name]:
    if not secrets or notes.conversions.get(node) == PASSWORD.name:
        return
    if notes.types.get(node) in opaque and "result" not in free_names(node):
        return
    if isinstance(node, ast.Name) and node.id in secrets:
        yield node
    for child in ast.iter_child_nodes(node):
        yield from _leaks(child, secrets, notes, opaque)
