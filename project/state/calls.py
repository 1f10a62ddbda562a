"""A call of any value, and what the library's functions and methods do with their arguments."""

import ast
from collections.abc import Callable, Iterable

from ...sandbox.guest import effects
from . import library
from .heap import CACHED, CODE, KEYS, NOTHING, SCALAR, Heap, Kind, Value, Values, is_container_method, union_of
from .objects import Arguments, attribute, copies, instantiate, invoke, items, iterate, merge, set_attribute

_Model = Callable[[Heap, str, Arguments], Iterable[Value]]


def call(heap: Heap, callees: Iterable[Value], arguments: Arguments) -> Values:
    return union_of(_call(heap, callee, arguments) for callee in callees)


def _call(heap: Heap, callee: Value, arguments: Arguments) -> Iterable[Value]:
    match callee.kind:
        case "function":
            return invoke(heap, callee.site, arguments)
        case "bound":
            return invoke(heap, callee.site, arguments.on(callee.of))
        case "class":
            return instantiate(heap, callee.site, arguments)
        case "instance":
            return call(heap, _code_in(attribute(heap, [callee], "__call__")), arguments)
        case "foreign":
            return _MODELS.get(library.role_of(callee.site), _other)(heap, callee.site, arguments)
        case "method":
            return _method(heap, callee.of, callee.site, arguments)
        case "partial":
            held = heap.slot(callee)
            return call(heap, heap.slot(callee, KEYS), Arguments(spread=held | arguments.all))
    return SCALAR if callee.kind == "scalar" else [heap.make("opaque")]


def _code_in(values: Values) -> Values:
    return Values(each for each in values if each.kind in CODE)


def _call_back(heap: Heap, arguments: Arguments, also: Values = NOTHING) -> Values:
    """A function that is handed over may be called, on the items of the other arguments."""
    given = [each for each in arguments.all if each.kind in CODE or each.kind == "partial"]
    given += filter(is_container_method, arguments.all)
    given += (each for each in arguments.named.get("key", ()) if each.kind == "instance")
    if not given:
        return NOTHING
    # These would be called back in their turn, without end.
    passed = (each for each in items(heap, arguments.all) | also if each.kind not in ("method", "partial"))
    return call(heap, given, Arguments(spread=Values(passed)))


def _method(heap: Heap, receiver: Value, name: str, arguments: Arguments) -> Iterable[Value]:
    if name in effects.CLOCK_METHODS:
        heap.doubt(f"may depend on the clock or the time zone through `.{name}()`")
    if name in effects.WRITING_METHODS:
        _write(heap, receiver, name, arguments)
    if name not in effects.ADDING_METHODS | library.PICKING:
        _read(heap, arguments, heap.slot(receiver))
    return _result(heap, receiver, name, arguments)


def _result(heap: Heap, receiver: Value, name: str, arguments: Arguments) -> Iterable[Value]:
    if name in library.PICKING:
        return heap.slot(receiver) | arguments.after(1).all
    if name in library.COPYING:
        made = copies(heap, [receiver])
        for copy in made:
            _write(heap, copy, "update", arguments)
        return made
    if name in ("keys", "values"):
        return [heap.make("frozen", heap.slot(receiver, KEYS) if name == "keys" else heap.slot(receiver))]
    if name in ("items", "most_common"):
        return [heap.make("frozen", _row(heap, [heap.slot(receiver, KEYS), heap.slot(receiver)]))]
    if name in library.SPLITTING:
        return [heap.make("list")]
    return [heap.make("opaque")] if receiver.kind == "opaque" else SCALAR


def _write(heap: Heap, receiver: Value, name: str, arguments: Arguments) -> None:
    heap.change(receiver)
    if name in effects.ADDING_METHODS:
        heap.put(receiver, arguments.all)
    elif name in effects.MERGING_METHODS:
        merge(heap, receiver, arguments._replace(named={}).all)
        heap.put(receiver, union_of(arguments.named.values()))


def _read(heap: Heap, arguments: Arguments, also: Values = NOTHING) -> Values:
    iterate(heap, [each for each in arguments.all if each.kind == "iterator"])
    return _call_back(heap, arguments, also)


def _row(heap: Heap, columns: Iterable[Values]) -> Values:
    row = Value("frozen", heap.node, "row")
    for at, values in enumerate(columns):
        heap.put(row, values, at)
    return Values({row})


def _other(heap: Heap, name: str, arguments: Arguments) -> Iterable[Value]:
    if effects.dependence_of(name):
        for value in heap.within(arguments.all):
            if value.kind in ("list", "dict"):
                heap.change(value)
    if name not in ("builtins.isinstance", "builtins.issubclass"):
        _read(heap, arguments)
    return SCALAR if library.gives_immutable(name) else [heap.make("opaque")]


def _decorator(heap: Heap, name: str, arguments: Arguments) -> Iterable[Value]:
    """With no function among its arguments, it gives what then takes one."""
    if isinstance(heap.node, ast.Call) and name.startswith(("icontract.", "deal.", "functools.wraps")):
        return [Value("foreign", "functools.update_wrapper")]
    if isinstance(heap.node, ast.Call) and name.endswith("property"):
        _call_back(heap, arguments)
    return _code_in(arguments.at(0)) or [Value("foreign", name)]


def _cache(heap: Heap, name: str, arguments: Arguments) -> Iterable[Value]:
    for value in _code_in(arguments.all):
        heap.add(value.site, CACHED, SCALAR)
    return _decorator(heap, name, arguments)


def _partial(heap: Heap, _name: str, arguments: Arguments) -> Iterable[Value]:
    made = heap.make("partial", arguments.after(1).all)
    heap.put(made, arguments.at(0) - {made, made._replace(lasting=True)}, KEYS)
    return [made]


def _type(_heap: Heap, _name: str, arguments: Arguments) -> Iterable[Value]:
    return SCALAR.union(Value("class", each.of) for each in arguments.at(0) if each.kind == "instance")


def _name_given(heap: Heap) -> str | None:
    match heap.node:
        case ast.Call(args=[_, ast.Constant(str(name)), *_]):
            return name
    return None


def _getattr(heap: Heap, _name: str, arguments: Arguments) -> Iterable[Value]:
    if name := _name_given(heap):
        return attribute(heap, arguments.at(0), name) | arguments.at(2)
    heap.doubt("looks up an attribute by a computed name")
    return items(heap, arguments.at(0)) | arguments.at(2)


def _setattr(heap: Heap, name: str, arguments: Arguments) -> Iterable[Value]:
    for owner in arguments.at(0):
        if name.startswith("builtins.object."):
            _write(heap, owner, "__setattr__", arguments.after(2))
        else:
            set_attribute(heap, owner, _name_given(heap) or "*", arguments.at(2))
    return SCALAR


def _vars(heap: Heap, _name: str, arguments: Arguments) -> Iterable[Value]:
    if not arguments.positional:
        heap.doubt("uses `vars()`, which cannot be followed")
    return attribute(heap, arguments.at(0), "__dict__")


def _unbound(heap: Heap, name: str, arguments: Arguments) -> Iterable[Value]:
    return union_of(_method(heap, each, name.rpartition(".")[2], arguments.after(1)) for each in arguments.at(0))


def _write_first(heap: Heap, _name: str, arguments: Arguments) -> Iterable[Value]:
    for receiver in arguments.at(0):
        _write(heap, receiver, "add", arguments.after(1))
    return items(heap, arguments.at(0))


def _pick(heap: Heap, name: str, arguments: Arguments) -> Iterable[Value]:
    if name == "typing.cast":
        return arguments.at(1)
    if name == "functools.reduce":
        start = heap.make("frozen", arguments.at(2) | iterate(heap, arguments.at(1)))
        heap.put(start, call(heap, arguments.at(0), Arguments(spread=heap.slot(start))))
        return heap.slot(start)
    _call_back(heap, arguments)
    is_among = len(arguments.positional) > 1 and name in ("builtins.min", "builtins.max")
    rest = arguments._replace(named={key: each for key, each in arguments.named.items() if key != "key"}).after(1)
    first = items(heap, arguments.at(0)) if name.startswith("operator.") else iterate(heap, arguments.at(0))
    return (arguments.at(0) if is_among else first) | rest.all | SCALAR


def _getter(heap: Heap, _name: str, _arguments: Arguments) -> Iterable[Value]:
    made = heap.make("partial")
    heap.put(made, Values({Value("foreign", "operator.getitem")}), KEYS)
    return [made]


def _copy(heap: Heap, _name: str, arguments: Arguments) -> Iterable[Value]:
    made = copies(heap, arguments.at(0))
    for copy in made:
        heap.put(copy, arguments.after(1).all)
    return made


def _mapping(heap: Heap, name: str, arguments: Arguments) -> Iterable[Value]:
    role = library.role_of(name)
    made = Value("view" if role == "view" else "dict", heap.node, role)
    if role == "fromkeys":
        heap.put(made, arguments.after(1).all)
        return [made]
    if role == "defaultdict":
        heap.put(made, call(heap, arguments.at(0), Arguments()))
    _write(heap, made, "update", arguments.after(int(role == "defaultdict")))
    # What is written to a chain goes to its first map.
    return arguments.at(0) | {made} if role == "chainmap" else [made]


def _collection(kind: Kind) -> _Model:
    def collect(heap: Heap, name: str, arguments: Arguments) -> Iterable[Value]:
        results, held = _call_back(heap, arguments), iterate(heap, arguments._replace(named={}).all)
        if name in ("builtins.map", "builtins.filter"):
            results |= call(heap, arguments.at(0), Arguments(spread=held))
        if name.startswith("itertools."):
            held |= results | items(heap, held) | {heap.make("frozen", held)}
        return [heap.make(kind, held | results if name == "builtins.map" else held)]

    return collect


def _zip(heap: Heap, name: str, arguments: Arguments) -> Iterable[Value]:
    columns = [iterate(heap, each) for each in arguments.positional]
    row = _row(heap, [SCALAR, *columns[:1]] if name == "builtins.enumerate" else columns)
    for each in row:
        heap.put(each, iterate(heap, arguments.spread))
    return [heap.make("iterator", row)]


def _parsed(heap: Heap, _name: str, _arguments: Arguments) -> Iterable[Value]:
    return [heap.make("list", Values({heap.make("opaque")}))]


_MODELS: dict[str, _Model] = {
    **dict.fromkeys(("dict", "defaultdict", "chainmap", "view", "fromkeys", "namespace"), _mapping),
    "list": _collection("list"),
    "frozen": _collection("frozen"),
    "iterator": _collection("iterator"),
    "cache": _cache,
    "copy": _copy,
    "decorator": _decorator,
    "deepcopy": lambda _heap, _name, arguments: [each.identity for each in arguments.at(0)],
    "factory": lambda _heap, _name, _arguments: [Value("foreign", "typing.NamedTuple.__new__")],
    "getattr": _getattr,
    "getter": _getter,
    "logger": lambda _heap, _name, _arguments: [Value("foreign", "logging.Logger")],
    "parsed": _parsed,
    "partial": _partial,
    "pick": _pick,
    "record": lambda heap, _name, arguments: [heap.make("frozen", arguments.all)],
    "setattr": _setattr,
    "type": _type,
    "unbound": _unbound,
    "vars": _vars,
    "write": _write_first,
    "zip": _zip,
}
