"""The call that is asked about, with arguments of which only the classes are known."""

import ast
import re
from dataclasses import dataclass

from ...sandbox.guest.source import Function
from . import classes
from .calls import call
from .expressions import evaluate
from .heap import NOTHING, RESULT, Heap, Value, Values, union_of
from .objects import Arguments, attribute, call_methods, call_special_methods, construct, look_up
from .program import ParsedFile

_GIVEN = Value("opaque", "an argument")


@dataclass(frozen=True)
class Entry:
    path: str
    symbol: str
    """Dotted, as the file knows it."""
    records: tuple[str, ...] | None = None
    """The classes that the arguments may hold, by the file's names. With None, the annotations say."""
    conditions: tuple[tuple[str, str], ...] = ()
    """What is claimed of the call: each expression, after the path of the file that states it."""


def enter(heap: Heap, entry: Entry) -> None:
    """Make the call. Its results go to the current unit."""
    file = heap.program.file(entry.path)
    first, *rest = entry.symbol.split(".")
    found, owners = look_up(heap, file, first), NOTHING
    if found is None:
        heap.doubt(f"has no plain definition of `{first}`")
        return
    for name in rest:
        owners = Values(each for each in found if each.kind == "class")
        found = attribute(heap, owners, name)
    given = _given(heap, _of_fields(heap, owners) | _named_classes(heap, file, entry, found))
    for owner in owners:
        call_methods(heap, classes.any_instance(owner.site), rest[-1:], given)
    heap.add(heap.unit, RESULT, call(heap, found, Arguments(spread=given)))
    for path, source in entry.conditions:
        _claim(heap, heap.program.file(path), source, given)


def _named_classes(heap: Heap, file: ParsedFile, entry: Entry, functions: Values) -> Values:
    if entry.records is not None:
        return union_of(look_up(heap, file, name) or NOTHING for name in entry.records)
    return _parameter_classes(heap, functions)


def _parameter_classes(heap: Heap, functions: Values) -> Values:
    signatures = [each.site.args for each in functions if each.kind in ("function", "bound")]
    parameters = [node for each in signatures for node in ast.walk(each) if isinstance(node, ast.arg)]
    return _with_related(heap, union_of(_annotation(heap, node.annotation) for node in parameters))


def _of_fields(heap: Heap, owners: Values) -> Values:
    """These classes, and those that their fields may have, as annotated in the class or in its constructor."""
    constructors = Values(each for each in attribute(heap, owners, "__init__") if each.kind == "function")
    fields = (field for each in owners for field in classes.fields(heap, each.site).values())
    held = union_of(_annotation(heap, field.annotation) for field in fields)
    return owners | _with_related(heap, held) | _parameter_classes(heap, constructors)


def _with_related(heap: Heap, found: Values) -> Values:
    """These classes, with the classes of their fields and their subclasses."""
    seen: set[Value] = set()
    while new := {each for each in found if each.kind == "class"} - seen:
        seen |= new
        for each in new:
            found |= union_of(_annotation(heap, field.annotation) for field in classes.fields(heap, each.site).values())
            found |= _subclasses(heap, each.site)
    return found


def _annotation(heap: Heap, node: ast.expr | None) -> Values:
    if node is None:
        return NOTHING
    file = heap.program.places[node].file
    quoted = (part.value for part in ast.walk(node) if isinstance(part, ast.Constant) and isinstance(part.value, str))
    words = re.findall(r"\w+", " ".join(quoted))
    return evaluate(heap, node) | union_of(heap.load(file.tree, word) for word in words if word in file.binders)


def _subclasses(heap: Heap, node: ast.ClassDef) -> Values:
    places = (heap.program.places[use] for use in heap.program.mentions(node.name, rf"class .*\b{node.name}\b"))
    heirs = ((place.file, place.parent) for place in places if place.scope is place.file.tree)
    return union_of(heap.load(file.tree, heir.name) for file, heir in heirs if isinstance(heir, ast.ClassDef))


def _given(heap: Heap, named: Values) -> Values:
    instances = [classes.any_instance(each.site) for each in named if each.kind == "class"]
    given = Values({_GIVEN, *instances})
    for value in given:
        heap.put(value, given)
    for instance in instances:
        construct(heap, instance, Arguments(spread=given))
        call_special_methods(heap, instance)
    return given


def _claim(heap: Heap, file: ParsedFile, source: str, given: Values) -> None:
    """Follow a condition, each name in which may be read and called."""
    owners = NOTHING
    for dot, word in re.findall(r"(\.?)\b([^\W\d]\w*)", re.sub(r"""(['"]).*?\1""", "", source)):
        if dot:
            owners = attribute(heap, owners, word)
        elif word in file.binders:
            owners = heap.load(file.tree, word)
        else:
            owners = given | heap.get(heap.unit, RESULT)
        own = [each for each in owners if each.kind in ("function", "bound") and isinstance(each.site, Function)]
        call(heap, own, Arguments(spread=given))
