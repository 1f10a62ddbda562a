"""Keeping an evaluation small. Work is counted before it is done, so the limit is the same on every machine."""

import ast
import math
import operator
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import is_dataclass
from decimal import Decimal
from functools import partial, reduce
from typing import Any

from . import limits, runtime
from .names import Comprehension
from .patterns import matching_steps
from .typecheck.formats import is_too_wide

_BITS = limits.INTEGER_BOUND.bit_length()
_PER_STEP = 16
"""Characters, or digits, that count as one step: C handles them far faster than Python handles an item."""


class TooCostly(Exception):
    """The evaluation was given up. This says nothing about the rule's value there."""


class Meter:
    """Its public methods are what an expression calls after `add_metering`."""

    def __init__(self) -> None:
        self._left = limits.STEPS

    def refill(self) -> None:
        self._left = limits.STEPS

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise TooCostly(f"it takes more than {limits.STEPS:,} steps")

    def weigh(self, value: Any) -> Any:
        """Pays for one visit to everything in the value."""
        kind = type(value)
        if kind is int:
            _check_bits(value.bit_length())
            self.spend(1 + value.bit_length() // 64)
        elif kind is str:
            self.spend(1 + len(value) // _PER_STEP)
        elif kind is Decimal:
            _check_digits(value.adjusted())
            self.spend(1)
        else:
            self._weigh_members(value)
        return value

    def _weigh_members(self, value: Any) -> None:
        self.spend(1)
        if isinstance(value, range):
            self.spend(max((value.stop - value.start) // value.step, 0))
        elif isinstance(value, dict) or is_dataclass(value):
            self._weigh_members((value if isinstance(value, dict) else vars(value)).items())
        elif isinstance(value, Collection):
            for member in value:
                self.weigh(member)

    def each(self, items: Iterable[Any], steps: int) -> Iterator[Any]:
        for item in items:
            self.spend(steps)
            yield item

    def binary(self, name: str, left: Any, right: Any) -> Any:
        self.weigh(left)
        self.weigh(right)
        if name == "mul":
            self._repeat(left, right)
            self._repeat(right, left)
        elif name != "add" and isinstance(left, int) and isinstance(right, int):
            _check_bits((abs(left).bit_length() - 1) * max(right, 0) if name == "pow" else right)
        value = getattr(operator, name)(left, right)
        if isinstance(value, complex):
            raise ValueError("a negative number has no fractional power")
        return self.weigh(value)

    def _repeat(self, items: Any, times: Any) -> None:
        if isinstance(items, str | list) and isinstance(times, int):
            self.spend(len(items) * max(times, 0) // (_PER_STEP if isinstance(items, str) else 1))

    def function(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
        if function is pow and len(arguments) == 2:
            return self.binary("pow", *arguments)
        if function is math.prod:
            return reduce(partial(self.binary, "mul"), arguments[0], named.get("start", 1))
        self.weigh([*arguments, *named.values()])
        if function is pow:
            self.spend(arguments[1].bit_length() * (arguments[2].bit_length() // 256 + 1) ** 2)
        elif function in (round, runtime.round_half_up, runtime.round_float_half_up):
            _check_digits([*arguments, *named.values(), 0][1])
        elif function is runtime.matches:
            for steps in matching_steps(arguments[1], arguments[0]):
                self.spend(steps)
        value = function(*arguments, **named)
        _check_finite(function, value)
        return self.weigh(value)

    def method(self, owner: Any, name: str, /, *arguments: Any, **named: Any) -> Any:
        if name == "join":
            arguments = (list(arguments[0]),)
        if name != "get":
            self.weigh([owner, *arguments])
        if isinstance(owner, str):
            self.spend(_extra_work(owner, name, arguments) // _PER_STEP)
        return getattr(owner, name)(*arguments, **named)

    def format(self, value: Any, conversion: int, spec: str) -> str:
        if is_too_wide(spec):
            raise TooCostly(f"it formats to more than {limits.INTEGER_DIGITS:,} places")
        convert = {ord("r"): repr, ord("s"): str, ord("a"): ascii}.get(conversion)
        return self.weigh(format(convert(self.weigh(value)) if convert else self.weigh(value), spec))


def _check_bits(bits: int) -> None:
    if bits > _BITS:
        raise TooCostly(f"it needs a number of more than {limits.INTEGER_DIGITS:,} digits")


def _check_digits(digits: int) -> None:
    if abs(digits) > limits.INTEGER_DIGITS:
        raise TooCostly(f"it needs a number of more than {limits.INTEGER_DIGITS:,} digits")


def _check_finite(function: Callable[..., Any], value: Any) -> None:
    if function in (float, Decimal) and not Decimal(value).is_finite():
        raise ValueError(f"{value} is not a finite number")


def _extra_work(text: str, method: str, arguments: tuple[Any, ...]) -> int:
    """In characters: what the method may add, or else what a search may compare again, 64 at a time."""
    if method in ("ljust", "rjust", "center", "zfill"):
        return max(arguments[0], 0)
    if method == "join":
        return len(text) * len(arguments[0])
    search = len(text) * len(arguments[0]) // 64 if arguments and isinstance(arguments[0], str) else 0
    return search + (text.count(arguments[0]) * len(arguments[1]) if method == "replace" else 0)


def add_metering(node: ast.expr) -> ast.expr:
    """The same expression, paying a Meter called `_meter` for whatever can grow. Changes `node`."""
    return ast.fix_missing_locations(_Metering().visit(node))


def _pay(method: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name("_meter", ast.Load()), method, ast.Load()), list(arguments), [])


class _Metering(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        node = self.generic_visit(node)
        return _REWRITES[type(node)](node) if type(node) in _REWRITES else node


def _binary(node: ast.BinOp) -> ast.expr:
    name = {ast.Add: "add", ast.Mult: "mul", ast.Pow: "pow", ast.LShift: "lshift"}.get(type(node.op))
    if name:
        return _pay("binary", ast.Constant(name), node.left, node.right)
    return ast.BinOp(_weighed(node.left), node.op, _weighed(node.right))


def _weighed(node: ast.expr) -> ast.expr:
    return node if isinstance(node, ast.Constant) else _pay("weigh", node)


def _display(node: ast.expr) -> ast.expr:
    return node if isinstance(getattr(node, "ctx", None), ast.Store) else _weighed(node)


def _call(node: ast.Call) -> ast.expr:
    if isinstance(node.func, ast.Attribute):
        paid = _pay("method", node.func.value, ast.Constant(node.func.attr), *node.args)
    elif ast.unparse(node.func) == "len":
        return node
    else:
        paid = _pay("function", node.func, *node.args)
    paid.keywords = node.keywords
    return paid


def _compare(node: ast.Compare) -> ast.expr:
    return ast.Compare(_weighed(node.left), node.ops, list(map(_weighed, node.comparators)))


def _comprehension(node: Comprehension) -> ast.expr:
    """Each round pays for the size of the expression, and each item for its own."""
    steps = ast.Constant(1 + sum(1 for _ in ast.walk(node)) // 32)
    for clause in node.generators:
        clause.iter = _pay("each", clause.iter, steps)
    if isinstance(node, ast.DictComp):
        node.key, node.value = _weighed(node.key), _weighed(node.value)
    else:
        node.elt = _weighed(node.elt)
    return node


def _placeholder(node: ast.FormattedValue) -> ast.expr:
    text = _pay("format", node.value, ast.Constant(node.conversion), node.format_spec or ast.Constant(""))
    return ast.FormattedValue(text, -1, None)


_REWRITES: dict[type, Callable[[Any], ast.expr]] = {
    ast.BinOp: _binary,
    ast.Call: _call,
    ast.Compare: _compare,
    ast.FormattedValue: _placeholder,
    ast.Subscript: lambda node: _weighed(node) if isinstance(node.slice, ast.Slice) else node,
    **dict.fromkeys([ast.List, ast.Tuple, ast.Set, ast.Dict], _display),
    **dict.fromkeys([ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp], _comprehension),
}
