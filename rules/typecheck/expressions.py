"""The type of an expression. A kind of node that is not in `_NODES` is not part of the language."""

import ast
import math
from collections.abc import Callable
from typing import Any

from .. import limits
from ..diagnostics import Mistake, did_you_mean, quote
from ..names import Comprehension, free_names
from ..type_relations import LITERALS, UNKNOWN, comparable, optional
from ..types import INT, STR, DictOf, ListOf, SetOf, TupleOf, Type
from . import formats, members, operators
from .functions import FUNCTIONS, lazy_list, set_of
from .literals import whole_number
from .naming import check_variable
from .scope import Binding, Function, Scope, Unusable, Value, advice, item_type
from .signatures import check_arguments

_INSTEAD = {
    **dict.fromkeys(["null", "nil", "NULL"], "Write `None`."),
    **dict.fromkeys(["now", "today", "time"], "Pass the time in as a parameter. A service has `now`."),
    **dict.fromkeys(["caller", "token"], "Name the table of those who sign in: `CALLER users`."),
    "math": "Rules import nothing. They have `ceil(x)`, `floor(x)` and `round_half_up(x, places)`.",
    "trunc": "Write `int(x)`, which cuts towards zero.",
    **dict.fromkeys(["map", "filter"], "Write a comprehension."),
    **dict.fromkeys(["isinstance", "type"], "Values always have their declared type. Test an optional with `is None`."),
    **dict.fromkeys(["format", "repr"], "Build text with an f-string."),
    **dict.fromkeys(["open", "eval", "exec", "input", "print", "getattr", "os", "sys"], "A rules file is data."),
    "re": "Write `matches(text, regex)`.",
    "sqrt": "Write `x.sqrt()` for a Decimal, and `x ** 0.5` for an int or a float.",
    "frozenset": "Write `set(...)`.",
}


def infer(scope: Scope, node: ast.expr) -> Type:
    if type(node) not in _NODES:
        raise Mistake(node, f"Rules cannot use {quote(node)}.", _FORBIDDEN.get(type(node), "A rules file is data."))
    return _NODES[type(node)](scope, node)


def _constant(_scope: Scope, node: ast.Constant) -> Type:
    if type(node.value) not in LITERALS:
        raise Mistake(node, f"Rules have no type for {quote(node)}.", "Write a number, text, True, False or None.")
    if isinstance(node.value, float) and not math.isfinite(node.value):
        raise Mistake(node, "This number is too large for a float.", "Floats are finite. Use a Decimal or an int.")
    if isinstance(node.value, int) and abs(node.value) >= limits.INTEGER_BOUND:
        raise Mistake(node, f"This number has more than {limits.INTEGER_DIGITS:,} digits.")
    return LITERALS[type(node.value)]


def _look_up(scope: Scope, node: ast.Name) -> Value | Function:
    binding = scope.names.get(node.id)
    if isinstance(binding, Unusable):
        raise Mistake(node, binding.message, binding.help)
    if binding is None:
        raise _unknown(scope, node)
    for need in binding.needs:
        scope.require(need, node)
    return binding


def _unknown(scope: Scope, node: ast.Name) -> Mistake:
    if node.id.startswith("_"):
        return Mistake(node, "Rules cannot use a name that starts with `_`.", "A rules file is data.")
    if node.id in FUNCTIONS:
        return Mistake(node, f"`{node.id}` is a function, not a value.", f"Call it: `{node.id}(...)`.")
    usable = [name for name, binding in scope.names.items() if not isinstance(binding, Unusable)]
    otherwise = "Make it a parameter or a LET. If it is text, put it in quotes."
    help = _INSTEAD.get(node.id) or did_you_mean(node.id, [*FUNCTIONS, *usable], otherwise)
    return Mistake(node, f"Unknown name {quote(node)}.", help)


def _name(scope: Scope, node: ast.Name) -> Type:
    binding = _look_up(scope, node)
    if isinstance(binding, Function):
        raise Mistake(node, f"`{node.id}` is not a value until it is called.", f"Write `{node.id}(...)`.")
    return binding.type


def _call(scope: Scope, node: ast.Call) -> Type:
    if any(keyword.arg is None for keyword in node.keywords):
        raise Mistake(node, "Rules cannot unpack arguments.", "Write each one out.")
    if isinstance(node.func, ast.Attribute):
        return members.method_call(scope, node, node.func)
    if not isinstance(node.func, ast.Name):
        raise Mistake(node.func, f"{quote(node.func)} cannot be called.", "To multiply, write `*`.")
    name = node.func.id
    if name in FUNCTIONS and name not in scope.names:
        scope.notes.builtins.add(node)
        return FUNCTIONS[name](scope, node)
    callee = _look_up(scope, node.func)
    if isinstance(callee, Value):
        help = f"It hides the function `{name}` here, so rename it." if name in FUNCTIONS else "To multiply, write `*`."
        raise Mistake(node.func, f"`{name}` is a value, and cannot be called.", help)
    with scope.mistakes.collect():
        check_arguments(scope, node, callee.parameters)
    return callee.returns


def _subscript(scope: Scope, node: ast.Subscript) -> Type:
    owner = scope.value(node.value)
    if isinstance(owner, DictOf):
        return _entry(scope, owner, node.slice)
    if owner == UNKNOWN:
        return scope.give_up(node)
    if owner != STR and not isinstance(owner, ListOf | TupleOf):
        help = "Write `sorted(...)[0]`." if isinstance(owner, SetOf) else "A record's field is read as `record.field`."
        raise Mistake(node, f"{quote(node.value)} is {owner}, which cannot be indexed.", help)
    if isinstance(node.slice, ast.Slice):
        return _slice(scope, node, node.slice, owner)
    scope.expect(node.slice, INT)
    return _position(node, owner)


def _entry(scope: Scope, owner: DictOf, key: ast.expr) -> Type:
    found = scope.type_of(key)
    if not comparable(found, owner.key):
        raise Mistake(key, f"{quote(key)} is {found}, but the keys are {owner.key}.", advice(found, owner.key))
    scope.settle(key, owner.key, widen=False)
    return owner.value


def _slice(scope: Scope, node: ast.Subscript, span: ast.Slice, owner: Type) -> Type:
    for bound in filter(None, (span.lower, span.upper, span.step)):
        scope.expect(bound, optional(INT))
    if isinstance(owner, TupleOf):
        return TupleOf((item_type(node.value, owner),), variadic=True)
    return owner


def _position(node: ast.Subscript, owner: Type) -> Type:
    index = whole_number(node.slice)
    if index is None or not isinstance(owner, TupleOf) or owner.variadic:
        return item_type(node.value, owner)
    if not -len(owner.items) <= index < len(owner.items):
        raise Mistake(node.slice, f"{owner} has no item {index}.", "The first item is 0.")
    return owner.items[index]


def _items(scope: Scope, nodes: list[ast.expr], what: str = "The items") -> Type:
    return scope.common(nodes, [scope.type_of(node) for node in nodes], what)


def _list(scope: Scope, node: ast.List) -> Type:
    return ListOf(_items(scope, node.elts))


def _dict(scope: Scope, node: ast.Dict) -> Type:
    keys = [key for key in node.keys if key]
    if len(keys) < len(node.keys):
        raise Mistake(node, "Rules cannot unpack a dict.", "Merge two with `a | b`.")
    seen: set[str] = set()
    for key in keys:
        if (text := ast.unparse(key)) in seen:
            raise Mistake(key, f"The key {quote(key)} is given twice.", "Keep one.")
        seen.add(text)
    return DictOf(set_of(node, _items(scope, keys, "The keys")).item, _items(scope, node.values, "The values"))


def within(scope: Scope, node: Comprehension) -> Scope:
    """The scope of the comprehension's items."""
    for index, clause in enumerate(node.generators):
        if clause.is_async:
            raise Mistake(node, "Rules cannot use `async`.", "Remove it.")
        # Python makes every variable local to the whole comprehension, bar the first iterable.
        item = scope.item(clause.iter)
        later = set().union(*(free_names(each.target) for each in node.generators[1:])) if index == 0 else ()
        unbound = {name: Unusable(f"`{name}` is used before its `for`.", "Rename one of them.") for name in later}
        scope = scope.bind({**unbound, **_variables(scope, clause.target, item)})
        for condition in clause.ifs:
            operators.truth(scope, condition)
            scope = scope.given(condition)
    return scope


def _variables(scope: Scope, target: ast.expr, item: Type) -> dict[str, Binding]:
    scope.notes.types[target] = item
    if isinstance(target, ast.Name):
        if target.id == "_":
            return {}
        check_variable(target.id, target)
        return {target.id: Value(item)}
    if not isinstance(target, ast.Tuple | ast.List):
        raise Mistake(target, f"{quote(target)} cannot be a variable.", "Write a name, or names with commas.")
    pairs = zip(target.elts, _unpacked(target, item, len(target.elts)), strict=True)
    return {name: value for part, type in pairs for name, value in _variables(scope, part, type).items()}


def _unpacked(target: ast.expr, item: Type, count: int) -> tuple[Type, ...]:
    match item:
        case TupleOf(items, False) if len(items) == count:
            return items
        case TupleOf([each], True) | ListOf(each):
            return (each,) * count
        case _ if item == UNKNOWN:
            return (item,) * count
        case _:
            help = "For a dict, write `.items()`; for positions, `enumerate(...)`."
            raise Mistake(target, f"Each item is {item}, which cannot be split into {count}.", help)


def _element(scope: Scope, node: ast.ListComp | ast.SetComp | ast.GeneratorExp) -> Type:
    inner = within(scope, node)
    if node not in scope.notes.truths:
        return inner.type_of(node.elt)
    operators.truth(inner, node.elt)
    return scope.notes.types[node.elt]


def _dict_comprehension(scope: Scope, node: ast.DictComp) -> Type:
    inner = within(scope, node)
    return DictOf(set_of(node.key, inner.type_of(node.key)).item, inner.type_of(node.value))


_NODES: dict[type, Callable[[Scope, Any], Type]] = {
    ast.Attribute: members.attribute,
    ast.BinOp: operators.binary,
    ast.BoolOp: operators.logic,
    ast.Call: _call,
    ast.Compare: operators.compare,
    ast.Constant: _constant,
    ast.Dict: _dict,
    ast.DictComp: _dict_comprehension,
    ast.FormattedValue: formats.placeholder,
    ast.GeneratorExp: lambda scope, node: lazy_list(scope, node, _element(scope, node)),
    ast.IfExp: operators.conditional,
    ast.JoinedStr: formats.f_string,
    ast.List: _list,
    ast.ListComp: lambda scope, node: ListOf(_element(scope, node)),
    ast.Name: _name,
    ast.Set: lambda scope, node: set_of(node, _items(scope, node.elts)),
    ast.SetComp: lambda scope, node: set_of(node, _element(scope, node)),
    ast.Subscript: _subscript,
    ast.Tuple: lambda scope, node: TupleOf(tuple(map(scope.type_of, node.elts))),
    ast.UnaryOp: operators.unary,
}
_FORBIDDEN: dict[type, str] = {
    ast.NamedExpr: "Name the value with LET.",
    ast.Starred: "Join lists with `+`, and sets with `|`.",
}
