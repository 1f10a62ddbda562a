"""Expressions of rules as FEEL. Only what means the same in both is written."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime

from .. import limits
from ..diagnostics import quote
from ..syntax.cells import OPERATORS, Bound, InputCell
from .feel import Unsupported

_SIGNS: dict[type, str] = {op: sign for sign, op in OPERATORS.items()} | {ast.Eq: "=", ast.Is: "=", ast.IsNot: "!="}
_ARITHMETIC: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_FUNCTIONS = {
    ("abs", 1): "abs",
    ("min", 2): "min",
    ("max", 2): "max",
    ("floor", 1): "floor",
    ("ceil", 1): "ceiling",
    ("round", 2): "decimal",
    ("round_half_up", 2): "round half up",
    ("len", 1): "string length",
}
_METHODS = {"upper": "upper case", "lower": "lower case", "startswith": "starts with", "endswith": "ends with"}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})


def constant(value: object) -> str:
    if isinstance(value, str):
        escaped = value.translate(_ESCAPES)
        return '"' + "".join(each if each >= " " else f"\\u{ord(each):04x}" for each in escaped) + '"'
    return "null" if value is None else str(value).lower()


@dataclass
class FeelWriter:
    """Its methods raise Unsupported."""

    lets: Mapping[str, ast.expr]
    """Written out wherever they are used."""
    operations: Mapping[str, int]
    """How many parameters each has."""
    called: set[str] = field(default_factory=set)

    def cell(self, cell: InputCell) -> str:
        listed = ", ".join(map(self._test, cell.tests))
        return f"not({listed})" if cell.negated else listed or "-"

    def _test(self, test: tuple[Bound, ...]) -> str:
        (op, value), *upper = test
        if upper:
            opener, closer = "[" if op is ast.GtE else "(", "]" if upper[0][0] is ast.LtE else ")"
            return f"{opener}{self.write(value)}..{self.write(upper[0][1])}{closer}"
        return self.write(value) if op is ast.Eq else f"{_SIGNS[op]} {self.write(value)}"

    def write(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value):
                return constant(value)
            case ast.Name(name):
                return self._let(name) if name in self.lets else name
            case ast.Attribute(owner, name):
                return f"{self._operand(owner)}.{name}"
            case ast.IfExp(test, first, second):
                return f"if {self.write(test)} then {self._operand(first)} else {self.write(second)}"
            case ast.Call(_, _, []):
                return self._call(node)
        return self._operation(node)

    def _let(self, name: str) -> str:
        """LETs that each use the next twice would double with every line."""
        text = self._operand(self.lets[name])
        if len(text) > limits.EXPRESSION_TOKENS:
            raise Unsupported(f"Written out, `{name}` is longer than {limits.EXPRESSION_TOKENS:,} characters.")
        return text

    def _operation(self, node: ast.expr) -> str:
        match node:
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return f"{self._operand(left)} {_ARITHMETIC[type(op)]} {self._operand(right)}"
            case ast.UnaryOp(ast.USub(), operand):
                return f"-{self._operand(operand)}"
            case ast.UnaryOp(ast.Not(), operand):
                return f"not({self.write(operand)})"
            case ast.BoolOp(op, values):
                return (" and " if isinstance(op, ast.And) else " or ").join(map(self._operand, values))
            case ast.Compare(left, ops, rights):
                return " and ".join(map(self._comparison, [left, *rights], ops, rights))
        raise Unsupported(f"FEEL has no exact match for {quote(node)}.")

    def _operand(self, node: ast.expr) -> str:
        is_whole = isinstance(node, ast.Constant | ast.Name | ast.Attribute | ast.Call)
        return self.write(node) if is_whole else f"({self.write(node)})"

    def _comparison(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> str:
        if type(op) in _SIGNS:
            return f"{self._operand(left)} {_SIGNS[type(op)]} {self._operand(right)}"
        if not isinstance(right, ast.Tuple | ast.List | ast.Set):
            raise Unsupported(f"FEEL has no exact match for `in` with {quote(right)}.")
        among = f"{self._operand(left)} in ({', '.join(map(self._operand, right.elts))})"
        return among if isinstance(op, ast.In) else f"not({among})"

    def _call(self, node: ast.Call) -> str:
        match node.func, node.args:
            case ast.Name("Decimal"), [ast.Constant(str(digits))]:
                return f"({digits})" if digits.startswith("-") else digits
            case ast.Name("Decimal"), [number]:
                return self._operand(number)
            case ast.Name("date" | "datetime" as name), parts if all(isinstance(each, ast.Constant) for each in parts):
                moment = (date if name == "date" else datetime)(*map(ast.literal_eval, parts))
                return f'{"date" if name == "date" else "date and time"}("{moment.isoformat()}")'
            case ast.Attribute(owner, method), arguments if method in _METHODS:
                return f"{_METHODS[method]}({', '.join(map(self.write, [owner, *arguments]))})"
        return f"{self._function(node)}({', '.join(map(self.write, node.args))})"

    def _function(self, node: ast.Call) -> str:
        name = ast.unparse(node.func)
        if self.operations.get(name) == len(node.args):
            self.called.add(name)
            return name
        if (name, len(node.args)) not in _FUNCTIONS:
            raise Unsupported(f"FEEL has no exact match for {quote(node)}.")
        return _FUNCTIONS[name, len(node.args)]
