"""The functions that rules may call, and their types. What is not listed here cannot be reached."""

import ast
from collections.abc import Callable

from ..diagnostics import Mistake, did_you_mean, quote
from ..type_relations import NUMBERS, UNKNOWN, fits, hashable, join, ordered, plain
from ..types import (
    BOOL,
    DATE,
    DATETIME,
    DECIMAL,
    FLOAT,
    INT,
    STR,
    TIMEDELTA,
    DictOf,
    ListOf,
    Record,
    SetOf,
    TupleOf,
    Type,
)
from .formats import check_printable
from .operators import counted, truth
from .scope import Function, Scope, Value, item_type
from .signatures import Signature, bind

Checker = Callable[[Scope, ast.Call], Type]

_SUMS: dict[Type, str] = {STR: 'Join text with `"".join(...)`.', TIMEDELTA: "Write `sum(items, timedelta())`."}


def set_of(node: ast.expr, item: Type) -> SetOf:
    if not hashable(item):
        raise Mistake(
            node, f"{item} cannot be a member of a set or a key of a dict.", "Use a tuple in place of a list."
        )
    return SetOf(item)


def lazy_list(scope: Scope, node: ast.expr, item: Type) -> Type:
    """Python gives an iterator here. It becomes a list, unless it is only iterated over."""
    scope.notes.conversions[node] = "list"
    return ListOf(item)


def _only(call: ast.Call) -> ast.expr:
    return bind(call, ["value"], 1)["value"]


def _one_of(scope: Scope, node: ast.expr, *allowed: Type) -> Type:
    found = counted(scope.value(node))
    if found not in (*allowed, UNKNOWN):
        raise Mistake(node, f"{quote(node)} is {found}, but {' or '.join(map(str, allowed))} is needed.")
    return found


def _len(scope: Scope, call: ast.Call) -> Type:
    found = scope.value(argument := _only(call))
    if found not in (STR, UNKNOWN) and not isinstance(found, ListOf | SetOf | DictOf | TupleOf):
        help = "Count digits with `len(str(abs(x)))`." if found == INT else "Only text and collections have one."
        raise Mistake(argument, f"{quote(argument)} is {found}, which has no length.", help)
    return INT


def _abs(scope: Scope, call: ast.Call) -> Type:
    return _one_of(scope, _only(call), *NUMBERS, TIMEDELTA)


def _all(scope: Scope, call: ast.Call) -> Type:
    argument = _only(call)
    scope.notes.truths.add(argument)
    scope.item(argument, in_order=False)
    return BOOL


def _bool(scope: Scope, call: ast.Call) -> Type:
    truth(scope, _only(call))
    return BOOL


def _int(scope: Scope, call: ast.Call) -> Type:
    if len(call.args) == 2:
        return Signature(INT, {"text": STR, "base": INT})(scope, call)
    _one_of(scope, _only(call), *NUMBERS, STR)
    return INT


def _float(scope: Scope, call: ast.Call) -> Type:
    _one_of(scope, _only(call), *NUMBERS, STR)
    return FLOAT


def _decimal(scope: Scope, call: ast.Call) -> Type:
    argument = _only(call)
    if _one_of(scope, argument, *NUMBERS, STR) == FLOAT and isinstance(argument, ast.Constant):
        message = f"{quote(argument)} is a float, so it is rounded to binary before it becomes a Decimal."
        raise Mistake(argument, message, f'Write `Decimal("{argument.value!r}")`.')
    return DECIMAL


def _str(scope: Scope, call: ast.Call) -> Type:
    check_printable(argument := _only(call), scope.type_of(argument))
    return STR


def _round(scope: Scope, call: ast.Call) -> Type:
    places = "ndigits" if ast.unparse(call.func) == "round" else "places"
    arguments = bind(call, ["number", places], 1, [places])
    found = _one_of(scope, arguments["number"], *NUMBERS)
    if places not in arguments:
        return INT
    scope.expect(arguments[places], INT)
    return found


def _whole(scope: Scope, call: ast.Call) -> Type:
    _one_of(scope, _only(call), *NUMBERS)
    return INT


def _divmod(scope: Scope, call: ast.Call) -> Type:
    operands = list(bind(call, ["a", "b"], 2).values())
    found = scope.common(operands, [_one_of(scope, operand, *NUMBERS) for operand in operands], "The arguments")
    return TupleOf((found, found))


def _pow(scope: Scope, call: ast.Call) -> Type:
    if len(call.args) == 3:
        return Signature(INT, {"base": INT, "exponent": INT, "modulus": INT})(scope, call)
    base, exponent = bind(call, ["base", "exponent"], 2).values()
    return scope.infer(scope, ast.copy_location(ast.BinOp(base, ast.Pow(), exponent), call))


def _sum(scope: Scope, call: ast.Call) -> Type:
    arguments = bind(call, ["items", "start"], 1, ["start"])
    item = counted(plain(scope.item(arguments["items"])))
    start = counted(scope.value(arguments["start"])) if "start" in arguments else INT
    total = join(item, start)
    if not total or not (total in (*NUMBERS, TIMEDELTA, UNKNOWN) or isinstance(total, ListOf)):
        raise Mistake(call, f"`sum` cannot add {item} to {start}.", _SUMS.get(item, "Add a number from each item."))
    if "start" in arguments:
        scope.settle(arguments["start"], total)
    return total


def _product(scope: Scope, call: ast.Call) -> Type:
    item = counted(plain(scope.item(bind(call, ["items"], 1)["items"])))
    if item not in (*NUMBERS, UNKNOWN):
        raise Mistake(call, f"`prod` cannot multiply {item}.", "Take a number from each item.")
    return item


def _next(scope: Scope, call: ast.Call) -> Type:
    items, *default = bind(call, ["items", "default"], 1).values()
    if not isinstance(items, ast.GeneratorExp):
        raise Mistake(items, "`next` takes `(x for x in ... if ...)`.", "Of a list, take `[0]`.")
    item = scope.item(items)
    return scope.common([items.elt, *default], [item, *map(scope.type_of, default)], "The items and the default")


def _extreme(scope: Scope, call: ast.Call) -> Type:
    if len(call.args) > 1:
        arguments = bind(call, [f"value{index}" for index in range(len(call.args))], 2, ["by", "key"])
        item = scope.common(call.args, [scope.present(argument) for argument in call.args], "The arguments")
    else:
        arguments = bind(call, ["items"], 1, ["by", "key", "default"])
        item = scope.item(arguments["items"], in_order=bool(call.keywords))
    _check_order(scope, call, item, arguments)
    if default := arguments.get("default"):
        return scope.common([call, default], [item, scope.type_of(default)], "The items and the default")
    return item


def _sorted(scope: Scope, call: ast.Call) -> Type:
    arguments = bind(call, ["items"], 1, ["by", "key", "reverse"])
    item = scope.item(arguments["items"], in_order="by" in arguments or "key" in arguments)
    _check_order(scope, call, item, arguments)
    if "reverse" in arguments:
        scope.expect(arguments["reverse"], BOOL)
    return ListOf(item)


def _check_order(scope: Scope, call: ast.Call, item: Type, arguments: dict[str, ast.expr]) -> None:
    if "by" in arguments and "key" in arguments:
        raise Mistake(arguments["key"], "Give `by` or `key`, not both.")
    if "by" in arguments:
        item = _field_order(scope, arguments["by"], item)
    elif "key" in arguments:
        item = scope.notes.types[arguments["key"]] = _key_order(scope, arguments["key"], item)
    if not ordered(item):
        help = 'Name a field: `by="field"`.' if isinstance(item, Record) else "Leave out None, or compare a part."
        raise Mistake(call, f"Values of {item} have no order.", help)


def _field_order(scope: Scope, by: ast.expr, item: Type) -> Type:
    scope.type_of(by)
    if item == UNKNOWN:
        return scope.give_up(by)
    if not isinstance(item, Record):
        raise Mistake(by, f"`by` names a field of a record, but the items are {item}.", "Leave it out, or use `key`.")
    fields = {field.name: field.type for field in item.fields}
    return TupleOf(tuple(_named_field(name, fields) for name in (by.elts if isinstance(by, ast.Tuple) else [by])))


def _named_field(name: ast.expr, fields: dict[str, Type]) -> Type:
    text = name.value if isinstance(name, ast.Constant) and isinstance(name.value, str) else ""
    if text not in fields:
        help = did_you_mean(text, fields, f"Write one in quotes: {', '.join(fields)}.")
        raise Mistake(name, f"{quote(name)} is not the name of a field.", help)
    return fields[text]


def _key_order(scope: Scope, key: ast.expr, item: Type) -> Type:
    name = key.id if isinstance(key, ast.Name) else ""
    helper = scope.names.get(name)
    if isinstance(helper, Function) and len(helper.parameters) == 1 and fits(item, helper.parameters[0].type):
        for need in helper.needs:
            scope.require(need, key)
        return helper.returns
    if helper is None and name in ("len", "abs"):
        probe = ast.copy_location(ast.Call(key, [ast.copy_location(ast.Name("item"), key)], []), key)
        return FUNCTIONS[name](scope.bind({"item": Value(item)}), probe)
    raise Mistake(key, f"`key` is `len`, `abs` or the name of a helper that takes one {item}.", "Declare one with LET.")


def _reversed(scope: Scope, call: ast.Call) -> Type:
    found = scope.value(argument := _only(call))
    if isinstance(found, SetOf):
        raise Mistake(argument, "A set cannot be reversed.", "Write `sorted(items, reverse=True)`.")
    return lazy_list(scope, call, item_type(argument, found))


def _range(scope: Scope, call: ast.Call) -> Type:
    Signature(INT, {"start": INT, "stop": INT, "step": INT}, optional=2)(scope, call)
    return lazy_list(scope, call, INT)


def _enumerate(scope: Scope, call: ast.Call) -> Type:
    arguments = bind(call, ["items", "start"], 1, ["start"])
    if "start" in arguments:
        scope.expect(arguments["start"], INT)
    return lazy_list(scope, call, TupleOf((INT, scope.item(arguments["items"]))))


def _zip(scope: Scope, call: ast.Call) -> Type:
    arguments = bind(call, [f"items{index}" for index in range(max(len(call.args), 1))], 1, ["strict"])
    if "strict" in arguments:
        scope.expect(arguments["strict"], BOOL)
    return lazy_list(scope, call, TupleOf(tuple(map(scope.item, call.args))))


def _items(scope: Scope, call: ast.Call, *, in_order: bool = True) -> Type:
    argument = bind(call, ["items"], 0).get("items")
    return scope.item(argument, in_order=in_order) if argument else UNKNOWN


def _dict(scope: Scope, call: ast.Call) -> Type:
    pair = _items(scope, call)
    source = scope.notes.types[call.args[0]] if call.args else DictOf(UNKNOWN, UNKNOWN)
    if isinstance(source, DictOf) or pair == UNKNOWN:
        return source if isinstance(source, DictOf) else DictOf(UNKNOWN, UNKNOWN)
    if not isinstance(pair, TupleOf) or len(pair.items) != 2:
        raise Mistake(call, f"`dict` needs pairs, but is given {pair}.", "Write `{key: value for ...}`.")
    return DictOf(set_of(call, pair.items[0]).item, pair.items[1])


DATE_PARTS: dict[str, Type] = dict.fromkeys(["year", "month", "day"], INT)
TIME_PARTS: dict[str, Type] = dict.fromkeys(["hour", "minute", "second", "microsecond"], INT)
_DURATIONS = ["days", "seconds", "microseconds", "milliseconds", "minutes", "hours", "weeks"]

FUNCTIONS: dict[str, Checker] = {
    "abs": _abs,
    "add_months": Signature(DATE, {"day": DATE, "months": INT}),
    "all": _all,
    "any": _all,
    "bin": Signature(STR, {"number": INT}),
    "bool": _bool,
    "ceil": _whole,
    "chr": Signature(STR, {"code": INT}),
    "date": Signature(DATE, DATE_PARTS, by_name=True),
    "datetime": Signature(DATETIME, DATE_PARTS | TIME_PARTS, optional=4, by_name=True),
    "Decimal": _decimal,
    "dict": _dict,
    "divmod": _divmod,
    "enumerate": _enumerate,
    "float": _float,
    "floor": _whole,
    "hex": Signature(STR, {"number": INT}),
    "int": _int,
    "len": _len,
    "list": lambda scope, call: ListOf(_items(scope, call)),
    "matches": Signature(BOOL, {"text": STR, "regex": STR}),
    "max": _extreme,
    "min": _extreme,
    "months_between": Signature(INT, {"start": DATE, "end": DATE}),
    "next": _next,
    "oct": Signature(STR, {"number": INT}),
    "ord": Signature(INT, {"character": STR}),
    "pow": _pow,
    "prod": _product,
    "range": _range,
    "reversed": _reversed,
    "round": _round,
    "round_half_up": _round,
    "set": lambda scope, call: set_of(call, _items(scope, call, in_order=False)),
    "sorted": _sorted,
    "str": _str,
    "sum": _sum,
    "timedelta": Signature(TIMEDELTA, dict.fromkeys(_DURATIONS, FLOAT), optional=7, by_name=True),
    "tuple": lambda scope, call: TupleOf((_items(scope, call),), variadic=True),
    "zip": _zip,
}
