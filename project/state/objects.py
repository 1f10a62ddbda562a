"""Python's object model on the heap: attributes, items, and calls of the project's functions and classes."""

import ast
import builtins
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from ...sandbox.guest import effects
from ...sandbox.guest.source import decorator_names, positional
from . import classes
from .heap import ALL, ANY, CACHED, KEYS, NOTHING, OBJECTS, RESULT, SCALAR, Heap, Value, Values, union_of
from .program import Code, ParsedFile, is_field

_CONSTRUCTORS = ("__new__", "__init__", "__post_init__", "__attrs_post_init__")
_NOT_BY_READING = frozenset({*_CONSTRUCTORS, "__call__", "__del__", "__init_subclass__", "__set_name__"}).union(
    f"__{name}__" for name in ("setitem", "delitem", "setattr", "delattr", "iadd", "isub", "imul", "ior", "iand")
)
_LONGEST_NAME = 6


class Arguments(NamedTuple):
    positional: Sequence[Values] = ()
    named: Mapping[str, Values] = {}
    spread: Values = NOTHING
    """What may be in any place."""

    @property
    def all(self) -> Values:
        return union_of([*self.positional, *self.named.values(), self.spread])

    def at(self, index: int) -> Values:
        return self.positional[index] if index < len(self.positional) else self.spread

    def after(self, count: int) -> "Arguments":
        return self._replace(positional=self.positional[count:])

    def on(self, receiver: Value) -> "Arguments":
        return self._replace(positional=[Values({receiver}), *self.positional])


def items(heap: Heap, values: Iterable[Value], key: Hashable = ALL) -> Values:
    """What a subscript gives."""
    return union_of(_item(heap, value, key) for value in values)


def _item(heap: Heap, value: Value, key: Hashable) -> Values:
    if value.kind == "class" and classes.is_enum(heap, value.site):
        return _member(heap, value.site)
    if value.kind in ("class", "foreign"):
        return Values({value})
    return heap.slot(value, ALL if value.kind == "instance" else key)


def iterate(heap: Heap, values: Iterable[Value], key: Hashable = ALL) -> Values:
    """What a loop gives, which uses up an iterator."""
    found = NOTHING
    for value in values:
        if value.kind == "iterator":
            heap.change(value)
        found |= heap.slot(value, KEYS) if value.kind in ("dict", "view") else _item(heap, value, key)
    return found


def merge(heap: Heap, target: Value, sources: Values) -> None:
    """Put the items of `sources` into `target`, as `update` and `extend` do."""
    if target.kind not in ("dict", "view"):
        heap.put(target, iterate(heap, sources))
        return
    for source in sources:
        is_mapping = source.kind in ("dict", "view", "instance")
        pairs = NOTHING if is_mapping else iterate(heap, [source])
        heap.put(target, heap.slot(source) if is_mapping else items(heap, pairs, 1))
        heap.put(target, heap.slot(source, KEYS) | items(heap, pairs, 0), KEYS)


def copies(heap: Heap, values: Iterable[Value]) -> Values:
    """Shallow copies of these values."""
    made = set()
    for value in values:
        made.add(copy := Value(value.kind, heap.node, value.of) if value.kind in OBJECTS else value)
        heap.put(copy, heap.slot(value))
        heap.put(copy, heap.slot(value, KEYS), KEYS)
    return Values(made)


def look_up(heap: Heap, file: ParsedFile, name: str, seen: tuple[ParsedFile, ...] = ()) -> Values | None:
    """A module's own name, or one that it has from `import *`. None if it has neither."""
    found = [heap.load(file.tree, name)]
    is_known = name in file.binders
    for origin in heap.program.starred(file):
        other = heap.program.module(origin)
        if other is None and not is_known and name not in vars(builtins):
            return Values({Value("foreign", f"{origin}.{name}")})
        if other and other not in seen and (values := look_up(heap, other, name, (*seen, file))) is not None:
            found, is_known = [*found, values], True
    return union_of(found) if is_known else None


def module_named(heap: Heap, name: str) -> Value:
    return Value("module" if heap.program.has(name) else "foreign", name)


def attribute(heap: Heap, values: Iterable[Value], name: str) -> Values:
    if name in effects.INTERNALS:
        heap.doubt(f"uses `.{name}`, which cannot be followed")
    return union_of(_attribute(heap, value, name) for value in values)


def _attribute(heap: Heap, value: Value, name: str) -> Values:
    match value.kind:
        case "module":
            return _of_module(heap, value.site, name)
        case "foreign":
            return Values(
                {Value("foreign", f"{value.site}.{name}") if value.site.count(".") < _LONGEST_NAME else value}
            )
        case "function" | "bound":
            return _of_function(heap, value, name)
        case "class":
            return _of_class(heap, value, name)
        case "instance":
            return _of_instance(heap, value, name)
        case "method":
            return NOTHING
    has_fields = value.kind in ("opaque", "frozen", "scalar") or value.of == "namespace"
    return (heap.slot(value) if has_fields else NOTHING) | {Value("method", name, value)}


def _of_module(heap: Heap, module: str, name: str) -> Values:
    file = heap.program.module(module)
    found = look_up(heap, file, name) if file else None
    if heap.program.has(f"{module}.{name}"):
        return (found or NOTHING) | {Value("module", f"{module}.{name}")}
    if found is None and name != "__name__":
        heap.doubt(f"uses `{module}.{name}`, whose definition was not found")
    return SCALAR if found is None else found


def _of_function(heap: Heap, value: Value, name: str) -> Values:
    if name == "__dict__":
        heap.doubt("uses the `__dict__` of a function")
    return Values({value}) if name == "__wrapped__" else heap.load(value.site, f".{name}") | SCALAR


def _of_class(heap: Heap, value: Value, name: str) -> Values:
    if name == "__dict__":
        heap.doubt("uses the `__dict__` of a class")
    found = class_attribute(heap, classes.lineage(heap, value.site), name, value)
    if classes.is_enum(heap, value.site) and not any(each.name == name for each in classes.methods(heap, value.site)):
        return _member(heap, value.site)
    return found or SCALAR


def _member(heap: Heap, node: ast.ClassDef) -> Values:
    """Any member of an enum."""
    member = classes.any_instance(node)
    names = (target for each in node.body if isinstance(each, ast.Assign) for target in each.targets)
    held = union_of(heap.load(node, ast.unparse(name)) for name in names)
    heap.put(member, held)
    construct(heap, member, Arguments(spread=items(heap, held)))
    return heap.lasting([member])


def _of_instance(heap: Heap, value: Value, name: str) -> Values:
    if name == "__class__":
        return Values({Value("class", value.of)})
    if name == "__dict__":
        return Values({value, Value("method", name, value)})
    lineage = classes.lineage(heap, value.of)
    is_own = any(heap.program.binds(each, name) for each in lineage)
    other = {Value("method", name, value)} if classes.foreign_bases(heap, value.of) and not is_own else NOTHING
    return heap.slot(value, name) | class_attribute(heap, lineage, name, value) | other


def class_attribute(heap: Heap, lineage: Sequence[ast.ClassDef], name: str, receiver: Value) -> Values:
    """An attribute of a class, as the class or an instance sees it."""
    found = NOTHING
    for node in lineage:
        marks = {mark for each in node.body if getattr(each, "name", "") == name for mark in decorator_names(each)}
        found |= union_of(_bound(heap, each, marks, receiver) for each in heap.load(node, name))
        # With several bases, any of them may come first.
        if heap.program.binds(node, name) and all(len(each.bases) < 2 for each in lineage):
            break
    return found


def _bound(heap: Heap, member: Value, marks: set[str], receiver: Value) -> Values:
    is_instance = receiver.kind == "instance"
    if _is_descriptor(heap, member):
        call_special_methods(heap, member)
        return heap.slot(member) | {member}
    if member.kind != "function" or "staticmethod" in marks:
        return Values({member})
    if "classmethod" in marks:
        return Values({Value("bound", member.site, Value("class", receiver.of) if is_instance else receiver)})
    if is_instance and marks & {"property", "cached_property"}:
        is_setter = {"setter", "deleter"}.intersection(decorator_names(member.site))
        return NOTHING if is_setter else invoke(heap, member.site, Arguments().on(receiver))
    return Values({Value("bound", member.site, receiver) if is_instance else member})


def _is_descriptor(heap: Heap, value: Value) -> bool:
    return value.kind == "instance" and any(each.name == "__get__" for each in classes.methods(heap, value.of))


def set_attribute(heap: Heap, owner: Value, name: str, values: Values) -> None:
    """The `name` is `*` if it is computed."""
    if owner.kind == "foreign":
        heap.doubt(f"changes `{owner.site}`")
    elif owner.kind in OBJECTS:
        _set_on_object(heap, owner, name, values)
    elif owner.kind == "function" and name not in ("__name__", "__qualname__", "__doc__"):
        heap.bind(owner.site, f".{name}", values)
    elif owner.kind == "class":
        heap.bind(owner.site, name, values)
    elif owner.kind == "module" and (file := heap.program.module(owner.site)):
        heap.bind(file.tree, name, values)


def _set_on_object(heap: Heap, owner: Value, name: str, values: Values) -> None:
    heap.change(owner)
    heap.put(owner, values, ANY if name == "*" else name)
    call_methods(heap, owner, (name, "__setattr__", "__delattr__"), values)


def call_methods(heap: Heap, owner: Value, names: Iterable[str], values: Values) -> None:
    """Call those of these methods that the owner has."""
    for method in classes.methods(heap, owner.of) if owner.kind == "instance" else ():
        if method.name in names:
            invoke(heap, method, Arguments(spread=values).on(owner))


def call_special_methods(heap: Heap, value: Value) -> None:
    """Python may call the special methods of an instance wherever it is used."""
    for method in classes.methods(heap, value.of):
        if method.name.startswith("__") and method.name.endswith("__") and method.name not in _NOT_BY_READING:
            result = invoke(heap, method, Arguments(spread=Values({value}) | SCALAR).on(value))
            heap.put(value, result | (items(heap, result) if method.name == "__iter__" else NOTHING), method)


def invoke(heap: Heap, function: Code, arguments: Arguments) -> Values:
    heap.calls[heap.unit].add(function)
    if heap.is_reached or heap.is_watched(arguments.all):
        heap.need(function)
        _pass(heap, function, arguments)
    return heap.keep(function, RESULT) if heap.get(function, CACHED) else heap.get(function, RESULT)


def _pass(heap: Heap, function: Code, arguments: Arguments) -> None:
    given = function.args
    placed = positional(given)
    for at, parameter in enumerate(placed):
        heap.add(function, parameter.arg, arguments.at(at))
    for parameter in (*placed, *given.kwonlyargs):
        heap.add(function, parameter.arg, arguments.named.get(parameter.arg, NOTHING))
    for parameter in given.kwonlyargs:
        heap.add(function, parameter.arg, arguments.spread)
    if given.vararg:
        heap.put(Value("frozen", given.vararg), arguments.after(len(placed))._replace(named={}).all)
    if given.kwarg:
        heap.put(Value("dict", given.kwarg), arguments._replace(positional=()).all)


def instantiate(heap: Heap, node: ast.ClassDef, arguments: Arguments) -> Values:
    if not classes.is_resolved(heap, node):
        return NOTHING
    if classes.is_enum(heap, node):
        return _member(heap, node)
    if any(base.endswith("TypedDict") for base in classes.foreign_bases(heap, node)):
        return Values({heap.make("dict", arguments.all)})
    made = Value("instance", heap.node, node)
    if not any(each.name == "__init__" for each in classes.methods(heap, node)):
        _fill(heap, made, arguments)
    return construct(heap, made, arguments) | {made}


def _fill(heap: Heap, made: Value, arguments: Arguments) -> None:
    """Set an instance's fields from the arguments, as a dataclass does."""
    fields = classes.fields(heap, made.of)
    for at, (name, statement) in enumerate(fields.items()):
        heap.put(made, arguments.at(at) | arguments.named.get(name, NOTHING), name)
        default = statement.value
        is_given = at < len(arguments.positional) or name in arguments.named
        if default and not is_given and is_field(default, statement, made.of):
            heap.need(default)
            heap.put(made, heap.get(default, RESULT), name)
    rest = union_of(arguments.positional[len(fields) :])
    heap.put(
        made, items(heap, rest) | union_of(values for name, values in arguments.named.items() if name not in fields)
    )


def construct(heap: Heap, made: Value, arguments: Arguments) -> Values:
    """Run the constructors. `__new__` may give another object."""
    found = NOTHING
    for method in classes.methods(heap, made.of):
        if method.name == "__new__":
            found |= invoke(heap, method, arguments.on(Value("class", made.of)))
        elif method.name in _CONSTRUCTORS:
            invoke(heap, method, arguments.on(made))
    return found
