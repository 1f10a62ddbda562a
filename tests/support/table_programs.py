"""Seeded functions over two tables, and what Python itself makes of them."""

import textwrap
from collections.abc import MutableMapping
from dataclasses import astuple
from random import Random

from forge.rules import effects
from forge.rules.evaluate import Evaluator, Undefined
from support.grammar import fill

SERVICE = """\
MODULE shop
ENTITY boxes: Box(id: int, n: int, size: int | None)
ENTITY items: Item(id: int, box: int REFERENCES boxes CASCADE)
ERROR Missing
"""
OPERATION = "OPERATION f(a: int, b: int) -> int\n  R: ALWAYS result == len(boxes) + len(items)\n"
TYPES = """\
from dataclasses import dataclass, replace
@dataclass(frozen=True)
class Box:
    id: int
    n: int
    size: int | None
@dataclass(frozen=True)
class Item:
    id: int
    box: int
class Missing(Exception):
    pass
"""
_HELPERS = """\
def bump(boxes, key):
    if key not in boxes:
        return 0
    old = boxes[key].n
    boxes[key] = replace(boxes[key], n=old + 1)
    return old
def held(items, key):
    return len([each for each in items.values() if each.box == key])
"""
_EXPRESSIONS = {
    "key": ("a; a; b", ""),
    "int": ("1; x; b; row.n; boxes[a].n", "boxes[<key>].n; len(items); <int> + <int>; held(items, <key>); <query>"),
    "bool": ("b in boxes; b not in items; a == b; x > 0; row.n > 1", "<int> < <int>; <bool> and <bool>; not items"),
    "query": ("items.count(box=b); boxes.count(size__gt=x); sum(each.n for each in boxes.rows(n__le=a))", ""),
}
_STATEMENTS = [
    "x = <int>",
    "x = bump(boxes, <key>)",
    "bump(boxes, <key>)",
    "x += bump(boxes, b) + len(boxes)",
    "row = boxes[a]",
    "boxes[b] = Box(b, <int>, None)",
    "boxes[a] = replace(row, size=<int>)",
    "boxes[a] = replace(boxes[a], n=<int>)",
    "boxes[a] = replace(boxes[a], n=boxes[a].n - <int>)",
    "items[b] = Item(<key>, a)",
    "del boxes[<key>]",
    "items.pop(<key>, None)",
    "boxes.pop(b, None)",
    "for each in [each for each in items.values() if each.box == <key>]:\n    items.pop(each.id, None)",
    "for key in list(boxes):\n    if <bool>:\n        boxes[key] = replace(boxes[key], n=<int>)",
    "for key in [a, a]:\n    boxes[key] = replace(boxes[key], n=<int>)",
    "for each in (each for each in boxes.values() if boxes[a].n < 2):\n    boxes[a] = replace(each, id=a, n=5)",
    "late = (each.n for each in boxes.values())\nboxes[a] = replace(row, n=7)\nx = sum(late)",
    "if <bool>:\n    raise Missing",
    "if <bool>:\n    return <int>",
]


def program(seed):
    random = Random(seed)

    def statement(depth):
        if depth and random.random() < 0.3:
            first, second = (textwrap.indent(statement(depth - 1), "    ") for _ in range(2))
            return f"if {fill(_EXPRESSIONS, '<bool>', random, 1)}:\n{first}" + random.choice(["", f"\nelse:\n{second}"])
        return fill(_EXPRESSIONS, random.choice(_STATEMENTS), random, random.randrange(2))

    lines = ["if a not in boxes:\n    raise Missing", "x = b", "row = boxes[a]"]
    lines += [*(statement(2) for _ in range(random.randint(1, 3))), fill(_EXPRESSIONS, "return <int>", random, 0)]
    return f"{_HELPERS}def f(boxes, items, a, b):\n{textwrap.indent(chr(10).join(lines), '    ')}\n"


def states(seed, count):
    random = Random(seed)
    for _ in range(count):
        boxes = [(key, random.randrange(4), random.choice([None, 1, 2])) for key in range(3) if random.random() < 0.75]
        items = [(key, random.choice(boxes)[0]) for key in range(3) if boxes and random.random() < 0.6]
        yield {"boxes": boxes, "items": items}, {"a": random.randrange(3), "b": random.randrange(3)}


class _Table(MutableMapping):
    """As lazy as a database: it reads each row only when that is asked for."""

    def __init__(self, rows, children=None):
        self.stored, self._children = {row.id: row for row in rows}, children

    def __getitem__(self, key):
        return self.stored[key]

    def __setitem__(self, _key, row):
        self.stored[row.id] = row

    def __delitem__(self, key):
        del self.stored[key]
        for child in list(self._children.rows(box=key)) if self._children else ():
            del self._children[child.id]

    def __iter__(self):
        return (key for key in range(3) if key in self.stored)

    def __len__(self):
        return len(self.stored)

    def rows(self, **filters):
        return (row for row in self.values() if all(_passes(row, *each) for each in filters.items()))

    def count(self, **filters):
        return len(list(self.rows(**filters)))


def _passes(row, keyword, value):
    name, _, order = keyword.partition("__")
    found = getattr(row, name)
    return found is not None and getattr(found, f"__{order or 'eq'}__")(value)


def by_python(names, rows, arguments):
    """The error or the result, and the rows after the call. None if Python fails. `names` are the program's globals."""
    items = _Table(names["Item"](*row) for row in rows["items"])
    tables = {"boxes": _Table((names["Box"](*row) for row in rows["boxes"]), items), "items": items}
    try:
        result = names["f"](**tables, **arguments)
    except names["Missing"]:
        result = "Missing"
    except LookupError:
        return None
    return result, {name: [*map(astuple, table.values())] for name, table in tables.items()}


def by_rules(evaluator: Evaluator, rows, arguments):
    records = {"boxes": evaluator.records["Box"], "items": evaluator.records["Item"]}
    state = {name: {row[0]: record(*row) for row in rows[name]} for name, record in records.items()}
    try:
        step = effects.step(evaluator, evaluator.module.operation("f"), state | arguments)
    except Undefined:
        return None
    after = {name: [*map(astuple, table.values())] for name, table in step.state.items()}
    return step.raises.error if step.raises else step.result, after
