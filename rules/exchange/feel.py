"""Reading FEEL, the expression language of DMN, as expressions of rules.

FEEL gives null where operands do not fit, and Python often gives a value. So whatever is not known to fit is refused.
"""

import ast
import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from .. import limits
from ..decision_tables import cell_condition
from ..desugar import call
from ..diagnostics import quote
from ..format import expression_text
from ..syntax.cells import LOWER, OPERATORS, UPPER, Bound
from ..type_relations import comparable, join, plain, required
from ..types import BOOL, DATE, DATETIME, DECIMAL, INT, NONE, STR, Record, Type
from ..values import source
from .names import snake_case

_SPACE = re.compile(r"(?:\s|//[^\n]*|/\*.*?\*/)*", re.DOTALL)
_NUMBER = re.compile(r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?(?!\w)")
_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"', re.DOTALL)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|U([0-9a-fA-F]{6})|([nrt\"'\\]))")
_CONSTANTS: dict[str, tuple[bool | None, Type]] = {"true": (True, BOOL), "false": (False, BOOL), "null": (None, NONE)}
_COMPARISONS = {"=": ast.Eq, **{sign: op for sign, op in OPERATORS.items() if sign != "=="}}
_LEVELS: tuple[dict[str, type[ast.operator]], ...] = (
    {"+": ast.Add, "-": ast.Sub},
    {"*": ast.Mult, "/": ast.Div},
    {"**": ast.Pow},
)
_FUNCTIONS: dict[str, tuple[str, tuple[Type, ...], Type]] = {
    "not": ("not a", (BOOL,), BOOL),
    "abs": ("abs(Decimal(a))", (DECIMAL,), DECIMAL),
    "min": ("min(a, b)", (DECIMAL, DECIMAL), INT),
    "max": ("max(a, b)", (DECIMAL, DECIMAL), INT),
    "floor": ("floor(a)", (DECIMAL,), INT),
    "ceiling": ("ceil(a)", (DECIMAL,), INT),
    "decimal": ("round(Decimal(a), b)", (DECIMAL, INT), DECIMAL),
    "round half up": ("round_half_up(Decimal(a), b)", (DECIMAL, INT), DECIMAL),
    "string length": ("len(a)", (STR,), INT),
    "upper case": ("a.upper()", (STR,), STR),
    "lower case": ("a.lower()", (STR,), STR),
    "starts with": ("a.startswith(b)", (STR, STR), BOOL),
    "ends with": ("a.endswith(b)", (STR, STR), BOOL),
    "contains": ("b in a", (STR, STR), BOOL),
}
"""Each as rules spell it, with its parameters and its result. INT as a result stands for a number that may be whole."""


class Unsupported(Exception):
    """Says what stops the reading, as a sentence."""


@dataclass(frozen=True)
class Value:
    node: ast.expr
    type: Type


@dataclass(frozen=True)
class Function:
    parameters: tuple[str, ...]
    """As the model names them."""
    call: Callable[[Mapping[str, Value]], Value]


@dataclass
class Scope:
    """Names may hold spaces and hyphens, so only knowing them tells where one ends."""

    names: dict[str, Callable[[], Value]] = field(default_factory=dict)
    functions: dict[str, Callable[[], Function]] = field(default_factory=dict)

    def bind(self, name: str, node: ast.expr, type: Type) -> None:
        self.names[name] = lambda: Value(deepcopy(node), type)


@dataclass(frozen=True)
class Tests:
    """An input's cell."""

    alternatives: list[tuple[Bound, ...]]
    negated: bool = False

    @property
    def constants(self) -> list[object] | None:
        """The values, if it is a list of constants."""
        listed = [test[0][1] for test in self.alternatives if test[0][0] is ast.Eq]
        values = [each.value for each in listed if isinstance(each, ast.Constant)]
        return [*values] if values and len(values) == len(self.alternatives) and not self.negated else None

    def condition(self, subject: Value) -> ast.expr:
        return cell_condition(subject.node, subject.type, self.alternatives, negated=self.negated)

    @property
    def text(self) -> str:
        listed = ", ".join(map(_test_text, self.alternatives))
        return f"not({listed})" if self.negated else listed or "-"


def _test_text(test: tuple[Bound, ...]) -> str:
    (op, value), *upper = test
    if upper:
        (end, high), opener = upper[0], "[" if op is ast.GtE else "("
        return f"{opener}{cell_text(value)}..{cell_text(high)}{']' if end is ast.LtE else ')'}"
    sign = next(sign for sign, each in OPERATORS.items() if each is op)
    return cell_text(value) if op is ast.Eq else f"{sign} {cell_text(value)}"


def cell_text(node: ast.expr) -> str:
    """In a cell, a number with a point is a Decimal as it stands."""
    return re.sub(r'\bDecimal\("([0-9]+\.[0-9]+)"\)', r"\1", expression_text(node))


def mentions_null(text: str) -> bool:
    return bool(re.search(r"\bnull\b", _STRING.sub("", text)))


def parse_expression(text: str, scope: Scope) -> Value:
    parser = _Parser(text, scope)
    value = parser.expression()
    parser.end()
    return value


def parse_tests(text: str, scope: Scope, subject: Type | None = None) -> Tests:
    if text.strip() in ("", "-"):
        return Tests([])
    negated = re.fullmatch(r"\s*not\s*\((.*)\)\s*", text, re.DOTALL)
    parser = _Parser(negated[1] if negated else text, scope)
    alternatives = parser.tests(subject)
    parser.end()
    return Tests(alternatives, bool(negated))


class _Parser:
    def __init__(self, text: str, scope: Scope) -> None:
        self._text, self._scope, self._at, self._depth = text, scope, 0, 0
        if len(text) > limits.EXPRESSION_TOKENS:
            raise Unsupported(f"The expression is longer than {limits.EXPRESSION_TOKENS:,} characters.")

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        spaces = _SPACE.match(self._text, self._at)
        self._at = spaces.end() if spaces else self._at
        found = pattern.match(self._text, self._at)
        self._at = found.end() if found else self._at
        return found

    def _accept(self, *spellings: str) -> str:
        """Takes the longest that comes next. Any run of spaces stands for one."""
        self._match(_SPACE)
        candidates = (each for each in spellings if each and self._text.startswith(each[0], self._at))
        for spelling in sorted(candidates, key=len, reverse=True):
            end = r"(?!\w)" if re.search(r"\w\Z", spelling) else r"(?!\*)" if spelling == "*" else ""
            if self._match(re.compile(r"\s+".join(map(re.escape, spelling.split())) + end)):
                return spelling
        return ""

    def _expect(self, *spellings: str) -> str:
        if not (found := self._accept(*spellings)):
            raise self._stuck()
        return found

    def _stuck(self) -> Unsupported:
        rest = self._text[self._at :].strip()
        if rest == self._text.strip():
            return Unsupported(f"{quote(rest)} starts with an unknown name, or with FEEL that is not read.")
        where = f"from {quote(rest)}" if rest else "as it ends too soon"
        why = ", which starts with an unknown name, or with FEEL that is not read" if rest[:1].isalpha() else ""
        return Unsupported(f"{quote(self._text.strip())} cannot be read {where}{why}.")

    def end(self) -> None:
        if not self._match(re.compile(r"\Z")):
            raise self._stuck()

    def tests(self, subject: Type | None) -> list[tuple[Bound, ...]]:
        alternatives = [self._test(subject)]
        while self._accept(","):
            alternatives.append(self._test(subject))
        return alternatives

    def _test(self, subject: Type | None) -> tuple[Bound, ...]:
        start = self._at
        if opener := self._accept(*LOWER):
            low = self._arithmetic()
            if self._accept(".."):
                high = self._arithmetic()
                return _bound(subject, LOWER[opener], low), _bound(subject, UPPER[self._expect(*UPPER)], high)
            self._at = start
        op = _COMPARISONS[self._accept(*_COMPARISONS) or "="]
        return (_bound(subject, op, self._arithmetic()),)

    def expression(self) -> Value:
        self._depth += 1
        if self._depth > limits.NESTING:
            raise Unsupported(f"The expression is nested more than {limits.NESTING} deep.")
        value = self._conditional() if self._accept("if") else self._junction("or")
        self._depth -= 1
        return value

    def _conditional(self) -> Value:
        test = _as(BOOL, self.expression())
        self._expect("then")
        first = self.expression()
        self._expect("else")
        second = self.expression()
        if not (both := join(first.type, second.type)):
            raise Unsupported(f"The branches of `if` are {first.type} and {second.type}.")
        return Value(ast.IfExp(test, first.node, second.node), both)

    def _junction(self, word: str) -> Value:
        parts = [self._junction("and") if word == "or" else self._comparison()]
        while self._accept(word):
            parts.append(self._junction("and") if word == "or" else self._comparison())
        op = ast.Or() if word == "or" else ast.And()
        return Value(ast.BoolOp(op, [_as(BOOL, each) for each in parts]), BOOL) if parts[1:] else parts[0]

    def _comparison(self) -> Value:
        left = self._arithmetic()
        if sign := self._accept(*_COMPARISONS):
            tests = [(_bound(left.type, _COMPARISONS[sign], self._arithmetic()),)]
        elif self._accept("between"):
            low = self._arithmetic()
            self._expect("and")
            tests = [(_bound(left.type, ast.GtE, low), _bound(left.type, ast.LtE, self._arithmetic()))]
        elif self._accept("in"):
            tests = self._members(left.type)
        else:
            return left
        # An ordering of None is then a mistake in the rules, where a cell would take it for false.
        return Value(Tests(tests).condition(Value(left.node, left.type if left.type == BOOL else NONE)), BOOL)

    def _members(self, subject: Type) -> list[tuple[Bound, ...]]:
        if re.match(r"[^,()\[\]]*\.\.", self._text[self._at :].lstrip()[1:]):
            return [self._test(subject)]
        closer = ")" if self._expect("(", "[") == "(" else "]"
        tests = self.tests(subject)
        self._expect(closer)
        return tests

    def _arithmetic(self, level: int = 0) -> Value:
        """Every operator groups from the left, and a sign binds tighter than `**`."""
        if level == len(_LEVELS):
            is_negative, value = self._accept("-"), self._path()
            return Value(ast.UnaryOp(ast.USub(), _as(DECIMAL, value)), value.type) if is_negative else value
        left = self._arithmetic(level + 1)
        while sign := self._accept(*_LEVELS[level]):
            left = _operation(left, _LEVELS[level][sign], self._arithmetic(level + 1))
        return left

    def _path(self) -> Value:
        value = self._primary()
        while self._match(re.compile(r"\.(?!\.)")):
            value = self._member(value)
        return value

    def _member(self, owner: Value) -> Value:
        """The longest run of words that names a field."""
        fields = {each.name.rstrip("_"): each for each in owner.type.fields} if isinstance(owner.type, Record) else {}
        ends = [self._at + found.end() for found in re.finditer(r"\w+", self._text[self._at : self._at + 200])]
        for end in reversed(ends):
            written = self._text[self._at : end]
            if re.fullmatch(r"[\w\s/'-]+", written) and (found := fields.get(snake_case(written))):
                self._at = end
                return Value(ast.Attribute(owner.node, found.name, ast.Load()), found.type)
        raise self._stuck()

    def _primary(self) -> Value:
        if self._accept("("):
            value = self.expression()
            self._expect(")")
            return value
        if number := self._match(_NUMBER):
            return _number(number[0])
        if text := self._match(_STRING):
            return Value(ast.Constant(_unescaped(text[1])), STR)
        known = (*self._scope.names, *self._scope.functions, *_CONSTANTS, *_FUNCTIONS, "date", "date and time")
        return self._named(self._expect(*known))

    def _named(self, name: str) -> Value:
        if self._accept("("):
            return self._call(name)
        if name in _CONSTANTS:
            return Value(ast.Constant(_CONSTANTS[name][0]), _CONSTANTS[name][1])
        if name not in self._scope.names:
            raise Unsupported(f"`{name}` is a function, and is not called.")
        return self._scope.names[name]()

    def _call(self, name: str) -> Value:
        if name in (*_FUNCTIONS, "date", "date and time") and name not in self._scope.functions:
            return self._builtin(name)
        if name not in self._scope.functions:
            raise Unsupported(f"`{name}` is no function.")
        function = self._scope.functions[name]()
        return function.call(self._arguments(name, function.parameters))

    def _arguments(self, name: str, parameters: tuple[str, ...]) -> dict[str, Value]:
        values = [] if self._accept(")") else [self.expression()]
        while values and self._expect(",", ")") == ",":
            values.append(self.expression())
        if len(values) != len(parameters):
            raise Unsupported(f"`{name}` is read with {len(parameters)} arguments, and is given {len(values)}.")
        return dict(zip(parameters, values, strict=True))

    def _builtin(self, name: str) -> Value:
        if name not in _FUNCTIONS:
            return _moment(name, self._arguments(name, ("a",))["a"].node)
        spelling, types, returns = _FUNCTIONS[name]
        given = self._arguments(name, ("a", "b")[: len(types)])
        nodes = {key: _as(type, value) for (key, value), type in zip(given.items(), types, strict=True)}
        if name in ("min", "max") and DECIMAL in (value.type for value in given.values()):
            returns = DECIMAL
        return Value(_Substitution(nodes).visit(ast.parse(spelling, mode="eval").body), returns)


class _Substitution(ast.NodeTransformer):
    def __init__(self, nodes: Mapping[str, ast.expr]) -> None:
        self._nodes = nodes

    def visit(self, node: ast.AST) -> Any:
        return self._nodes.get(node.id, node) if isinstance(node, ast.Name) else self.generic_visit(node)


def _as(wanted: Type, value: Value) -> ast.expr:
    """An optional number is left to the rules' own checker, which knows where None is ruled out."""
    found = plain(required(value.type) if wanted == DECIMAL else value.type)
    if found != wanted and (found, wanted) != (INT, DECIMAL):
        noun = "a number" if wanted == DECIMAL else wanted
        subject = "There is a null" if value.type == NONE else f"{quote(cell_text(value.node))} is {value.type}"
        raise Unsupported(f"{subject}, where {noun} is needed.")
    return value.node


def _bound(subject: Type | None, op: type[ast.cmpop], value: Value) -> Bound:
    kinds = {plain(required(each)) for each in (subject, value.type) if each and each != NONE}
    if subject and (not comparable(subject, value.type) or (len(kinds) > 1 and BOOL in kinds)) and value.type != NONE:
        raise Unsupported(f"{quote(cell_text(value.node))} is {value.type}, and is compared with {subject}.")
    return op, value.node


def _operation(left: Value, op: type[ast.operator], right: Value) -> Value:
    if op is ast.Add and plain(left.type) == STR:
        return Value(ast.BinOp(left.node, op(), _as(STR, right)), STR)
    first, second = _as(DECIMAL, left), _as(DECIMAL, right)
    if DECIMAL in (required(left.type), required(right.type)):
        return Value(ast.BinOp(first, op(), second), DECIMAL)
    if op in (ast.Div, ast.Pow):  # Of two ints, Python makes a float.
        return Value(ast.BinOp(call("Decimal", first), op(), second), DECIMAL)
    return Value(ast.BinOp(first, op(), second), INT)


def _number(text: str) -> Value:
    digits = format(Decimal(text), "f")
    if len(digits) > limits.INTEGER_DIGITS:
        raise Unsupported(f"A number has more than {limits.INTEGER_DIGITS:,} digits.")
    return (
        Value(call("Decimal", ast.Constant(digits)), DECIMAL)
        if "." in digits
        else Value(ast.Constant(int(digits)), INT)
    )


def _unescaped(body: str) -> str:
    def character(found: re.Match[str]) -> str:
        code = int(found[1] or found[2] or "0", 16)
        return {"n": "\n", "r": "\r", "t": "\t"}.get(found[3], found[3]) or chr(min(code, 0x10FFFF))

    return _ESCAPE.sub(character, body).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _moment(name: str, text: ast.expr) -> Value:
    try:
        value = (date if name == "date" else datetime).fromisoformat(ast.literal_eval(text))
    except (ValueError, TypeError):
        raise Unsupported(f'`{name}` is read only with a constant, as in `date("2030-01-31")`.') from None
    if getattr(value, "tzinfo", None):
        raise Unsupported("Rules have no time zones.")
    return Value(ast.parse(source(value), mode="eval").body, DATE if name == "date" else DATETIME)
