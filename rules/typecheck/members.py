"""The attributes and methods that rules may use. None changes its object, or leads out of the language."""

import ast
from collections.abc import Mapping

from ..diagnostics import Mistake, Span, did_you_mean, quote
from ..type_relations import UNKNOWN, comparable, fits, join_all, optional
from ..types import (
    BOOL,
    DATE,
    DATETIME,
    DECIMAL,
    FLOAT,
    INT,
    NONE,
    PASSWORD,
    STR,
    TIMEDELTA,
    DictOf,
    ListOf,
    Record,
    SetOf,
    TupleOf,
    Type,
)
from .formats import check_format
from .functions import DATE_PARTS, TIME_PARTS, Checker, lazy_list, set_of
from .scope import Scope, advice
from .signatures import Signature, bind

ROUNDING_MODES = (
    *("ROUND_UP", "ROUND_DOWN", "ROUND_CEILING", "ROUND_FLOOR"),
    *("ROUND_HALF_UP", "ROUND_HALF_DOWN", "ROUND_HALF_EVEN"),
)


def _each(names: str, checker: Checker) -> dict[str, Checker]:
    return dict.fromkeys(names.split(), checker)


def _affix(scope: Scope, call: ast.Call) -> Type:
    affix = bind(call, ["text"], 1)["text"]
    found = scope.value(affix)
    if not fits(found, STR) and not fits(found, TupleOf((STR,), variadic=True)):
        raise Mistake(
            affix, f"{quote(affix)} is {found}, but text or a tuple of texts is needed.", 'Write `("a", "b")`.'
        )
    return BOOL


def _join(scope: Scope, call: ast.Call) -> Type:
    items = bind(call, ["items"], 1)["items"]
    if not fits(item := scope.item(items), STR):
        raise Mistake(items, f"`join` needs text, but the items are {item}.", "Write `str(item) for item in ...`.")
    return STR


def _strftime(scope: Scope, call: ast.Call) -> Type:
    spec = bind(call, ["format"], 1)["format"]
    scope.expect(spec, STR)
    if not isinstance(spec, ast.Constant):
        raise Mistake(spec, "The format must be written out.", 'Write `strftime("%d.%m.%Y")`.')
    check_format(spec, DATE, str(spec.value))
    return STR


def _rounded(scope: Scope, call: ast.Call, *step: str) -> Type:
    arguments = bind(call, [*step, "rounding"], len(step), ["rounding"])
    for name in step:
        scope.expect(arguments[name], DECIMAL)
    if mode := arguments.get("rounding"):
        if not isinstance(mode, ast.Name) or mode.id not in ROUNDING_MODES or mode.id in scope.names:
            help = f"Write one of {', '.join(ROUNDING_MODES)}, with no quotes."
            raise Mistake(mode, f"{quote(mode)} is not one of the ways to round.", help)
        scope.notes.types[mode] = STR
    return DECIMAL


def rounding_mode(call: ast.Call) -> ast.Name | None:
    """The way to round that a well-typed call names."""
    match call:
        case ast.Call(ast.Attribute(_, "quantize" | "to_integral_value"), _, [ast.keyword(_, ast.Name() as mode)]):
            return mode
        case ast.Call(ast.Attribute(_, "quantize"), [_, ast.Name() as mode]) | ast.Call(
            ast.Attribute(_, "to_integral_value"), [ast.Name() as mode]
        ):
            return mode
    return None


def _from_keys(scope: Scope, call: ast.Call) -> Type:
    keys, *value = bind(call, ["keys", "value"], 1).values()
    return DictOf(set_of(keys, scope.item(keys)).item, scope.type_of(value[0]) if value else NONE)


def _moment(type: Type, parts: dict[str, Type]) -> dict[str, Checker]:
    return {
        **_each("weekday isoweekday toordinal", Signature(INT, {})),
        "isoformat": Signature(STR, {}),
        "replace": Signature(type, parts, optional=len(parts), by_name=True),
        "strftime": _strftime,
    }


_SPAN: dict[str, Type] = {"start": INT, "end": INT}
METHODS: dict[Type, dict[str, Checker]] = {
    STR: {
        **_each("lower upper casefold capitalize title swapcase", Signature(STR, {})),
        **_each("isalnum isalpha isascii isdecimal isdigit isidentifier", Signature(BOOL, {})),
        **_each("islower isnumeric isprintable isspace istitle isupper", Signature(BOOL, {})),
        **_each("strip lstrip rstrip", Signature(STR, {"characters": optional(STR)}, optional=1)),
        **_each("removeprefix removesuffix", Signature(STR, {"text": STR})),
        **_each("startswith endswith", _affix),
        **_each("count find rfind index rindex", Signature(INT, {"text": STR} | _SPAN, optional=2)),
        **_each("split rsplit", Signature(ListOf(STR), {"sep": optional(STR), "maxsplit": INT}, 2, by_name=True)),
        **_each("partition rpartition", Signature(TupleOf((STR, STR, STR)), {"separator": STR})),
        **_each("ljust rjust center", Signature(STR, {"width": INT, "fill": STR}, optional=1)),
        "zfill": Signature(STR, {"width": INT}),
        "splitlines": Signature(ListOf(STR), {}),
        "replace": Signature(STR, {"old": STR, "new": STR, "count": INT}, optional=1),
        "join": _join,
    },
    INT: _each("bit_length bit_count", Signature(INT, {})),
    FLOAT: {"is_integer": Signature(BOOL, {})},
    DECIMAL: {
        **_each("normalize sqrt", Signature(DECIMAL, {})),
        "quantize": lambda scope, call: _rounded(scope, call, "exp"),
        "to_integral_value": _rounded,
    },
    DATE: _moment(DATE, DATE_PARTS),
    DATETIME: _moment(DATETIME, DATE_PARTS | TIME_PARTS) | {"date": Signature(DATE, {})},
    TIMEDELTA: {"total_seconds": Signature(FLOAT, {})},
    PASSWORD: {"accepts": Signature(BOOL, {"text": STR})},
}
CLASS_METHODS: dict[str, dict[str, Checker]] = {
    "date": {"fromisoformat": Signature(DATE, {"text": STR}), "fromordinal": Signature(DATE, {"day": INT})},
    "dict": {"fromkeys": _from_keys},
    "datetime": {"fromisoformat": Signature(DATETIME, {"text": STR})},
}
ATTRIBUTES: dict[Type, dict[str, Type]] = {
    DATE: DATE_PARTS,
    DATETIME: DATE_PARTS | TIME_PARTS,
    TIMEDELTA: dict.fromkeys(["days", "seconds", "microseconds"], INT),
}

_JOIN_INSTEAD = "Rules change nothing. Join lists with `+`, and sets or dicts with `|`."
_INSTEAD = {
    **dict.fromkeys(["format", "format_map"], "Build text with an f-string."),
    **dict.fromkeys(["today", "now", "utcnow"], "Pass the time in as a parameter. A service has `now`."),
    **dict.fromkeys(["length", "size", "len"], "Write `len(...)`."),
    **dict.fromkeys(["contains", "includes"], "Write `item in collection`."),
    **dict.fromkeys(["append", "extend", "add", "update"], _JOIN_INSTEAD),
    **dict.fromkeys(["pop", "remove", "clear", "discard"], "Rules change nothing. Use a slice or a comprehension."),
    **{name: f"Write `{name}(...)`." for name in ("ceil", "floor", "round_half_up")},
    "sort": "Rules change nothing. Write `sorted(...)`.",
    "reverse": "Rules change nothing. Reverse a list with `items[::-1]`.",
}


def _member(scope: Scope, node: ast.expr, item: Type) -> None:
    """An argument that is only compared with the items."""
    if not comparable(found := scope.type_of(node), item):
        raise Mistake(node, f"{quote(node)} is {found}, but the collection holds {item}.", advice(found, item))
    scope.settle(node, item, widen=False)


def _sequence_methods(item: Type) -> dict[str, Checker]:
    def search(scope: Scope, call: ast.Call, *span: str) -> Type:
        value, *bounds = bind(call, ["value", *span], 1).values()
        _member(scope, value, item)
        for bound in bounds:
            scope.expect(bound, INT)
        return INT

    return {"count": search, "index": lambda scope, call: search(scope, call, *_SPAN)}


def _set_methods(members: SetOf) -> dict[str, Checker]:
    def combine(scope: Scope, call: ast.Call) -> Type:
        other = bind(call, ["other"], 1)["other"]
        return SetOf(scope.common([call, other], [members.item, scope.item(other, in_order=False)], "The members"))

    def test(scope: Scope, call: ast.Call) -> Type:
        combine(scope, call)
        return BOOL

    return _each("union intersection difference symmetric_difference", combine) | _each(
        "issubset issuperset isdisjoint", test
    )


def _dict_methods(table: DictOf) -> dict[str, Checker]:
    def get(scope: Scope, call: ast.Call) -> Type:
        key, *default = bind(call, ["key", "default"], 1).values()
        _member(scope, key, table.key)
        fallback = scope.type_of(default[0]) if default else NONE
        return scope.common([call, *(default or [call])], [table.value, fallback], "The values and the default")

    def keys(scope: Scope, call: ast.Call) -> Type:
        scope.notes.conversions[call] = "set"
        return Signature(SetOf(table.key), {})(scope, call)

    def values(scope: Scope, call: ast.Call) -> Type:
        return Signature(lazy_list(scope, call, table.value), {})(scope, call)

    return {
        "get": get,
        "keys": keys,
        "values": values,
        "items": Signature(SetOf(TupleOf((table.key, table.value))), {}),
    }


def methods_of(owner: Type) -> Mapping[str, Checker]:
    match owner:
        case ListOf(item):
            return _sequence_methods(item)
        case TupleOf(items) if item := join_all(items):
            return _sequence_methods(item)
        case SetOf():
            return _set_methods(owner)
        case DictOf():
            return _dict_methods(owner)
        case _:
            return METHODS.get(owner, {})


def _attributes_of(owner: Type) -> Mapping[str, Type]:
    if isinstance(owner, Record) and owner != PASSWORD:
        return {field.name: field.type for field in owner.fields}
    return ATTRIBUTES.get(owner, {})


def attribute(scope: Scope, node: ast.Attribute) -> Type:
    owner = _owner(scope, node)
    if owner == UNKNOWN:
        return scope.give_up(node)
    if node.attr in methods_of(owner):
        raise Mistake(node, f"`{node.attr}` is a method.", f"Call it: `.{node.attr}()`.")
    if node.attr not in _attributes_of(owner):
        raise _no_member(node, str(owner), [*_attributes_of(owner), *methods_of(owner)])
    return _attributes_of(owner)[node.attr]


def method_call(scope: Scope, call: ast.Call, method: ast.Attribute) -> Type:
    receiver = method.value
    if isinstance(receiver, ast.Name) and receiver.id in CLASS_METHODS and receiver.id not in scope.names:
        name, methods = receiver.id, CLASS_METHODS[receiver.id]
    else:
        owner = _owner(scope, method)
        if owner == UNKNOWN:
            return scope.give_up(call)
        if method.attr in _attributes_of(owner):
            raise Mistake(call, f"`{method.attr}` is not a method.", "Remove the brackets.")
        name, methods = str(owner), methods_of(owner)
    if method.attr not in methods:
        raise _no_member(method, name, list(methods))
    return methods[method.attr](scope, call)


def _owner(scope: Scope, node: ast.Attribute) -> Type:
    if node.attr.startswith("_"):
        raise Mistake(_name_of(node), "Rules cannot use a name that starts with `_`.", "A rules file is data.")
    return scope.value(node.value)


def _no_member(node: ast.Attribute, owner: str, known: list[str]) -> Mistake:
    listed = f"It has {', '.join(sorted(known))}." if known else ""
    help = _INSTEAD.get(node.attr) or did_you_mean(node.attr, known, listed)
    return Mistake(_name_of(node), f"{owner} has no `{node.attr}` that rules can use.", help)


def _name_of(node: ast.Attribute) -> Span:
    end = getattr(node, "end_col_offset", None) or len(node.attr)
    return Span(getattr(node, "end_lineno", None) or 0, end - len(node.attr) + 1, len(node.attr))
