"""The places where a rule means something else than the same text does in Python."""

import ast
from collections.abc import Iterator

from ..diagnostics import quote
from ..infer import notes_on
from ..model import Module, Operation
from ..names import Comprehension
from ..state import expressions_of
from ..type_relations import parts, plain, required, walk
from ..types import DECIMAL, FLOAT, INT, PASSWORD, DictOf, Scalar, Type
from . import terms
from .refusal import Refused

_ORDERLESS = {"all", "any", "max", "min", "set", "sorted", "sum"}
_AS_DECIMAL = 'may be an int or a Decimal, which behave differently here; write its numbers as `Decimal("0")`'


class Audit:
    """Rules visit a set in order, and turn an int into a Decimal where the two meet. Python does neither."""

    def __init__(self, module: Module, operation: Operation, line: int) -> None:
        self._line = line
        self._types: dict[ast.AST, Type] = {}
        self._conversions: dict[ast.AST, str] = {}
        self._sources: dict[str, list[ast.expr]] = {let.name: [let.value] for let in (*module.lets, *operation.lets)}
        self._roots = [values[0] for values in self._sources.values()]
        self._roots += expressions_of(operation)
        self._stored = [effect.value for rule in operation.rules for effect in rule.effects if effect.value]
        for root in self._roots:
            notes = notes_on(module, operation, root)
            self._types |= notes.types
            self._conversions |= notes.conversions
        self._loose: dict[ast.AST, bool] = {}

    def check(self) -> None:
        nodes = [node for root in self._roots for node in ast.walk(root)]
        for clause in (node for node in nodes if isinstance(node, ast.comprehension)):
            for name in terms.mentions([clause.target]):
                self._sources.setdefault(name, []).append(clause.iter)
        self._check_order(nodes)
        for node in nodes:
            for operand in self._telling(node):
                if self._may_be_int(operand):
                    raise Refused(f"{quote(operand)} {_AS_DECIMAL}.", self._line)

    def check_stored(self) -> None:
        """A DO line also turns a text into a Password, and an int into a Decimal. Python stores what it is given."""
        for node in (node for node, conversion in self._conversions.items() if conversion == PASSWORD.name):
            raise Refused(f"{quote(node)} is stored as a password without being hashed.", self._line)
        for value in filter(self._may_be_int, self._stored):
            raise Refused(f"{quote(value)} {_AS_DECIMAL}.", self._line)

    def _check_order(self, nodes: list[ast.AST]) -> None:
        harmless = {items for node in nodes for items in self._orderless(node)}
        for node in nodes:
            if self._conversions.get(node) in ("sorted", "in_order") and node not in harmless:
                raise Refused(f"The result depends on the order of the set {quote(node)}; sort it first.", self._line)

    def _orderless(self, node: ast.AST) -> list[ast.expr]:
        match node:
            case ast.SetComp(_, clauses):
                return [clause.iter for clause in clauses]
            case ast.Call(ast.Name(function), [items, *_]) if function in _ORDERLESS:
                if function == "sum" and self._types.get(node) != INT:
                    return []
                return [clause.iter for clause in items.generators] if isinstance(items, Comprehension) else [items]
        return []

    def _telling(self, node: ast.AST) -> Iterator[ast.expr]:
        """The operands for which it matters whether they are ints."""
        match node:
            case ast.BinOp(left, ast.Div() | ast.FloorDiv() | ast.Mod() | ast.Pow(), right):
                yield from [] if self._is_decimal(left) or self._is_decimal(right) else [left, right]
            case ast.Call(ast.Name("str" | "divmod" | "pow" | "round_half_up"), arguments):
                yield from arguments
            case ast.FormattedValue(value) | ast.Attribute(value) if self._kind(value) == DECIMAL:
                yield value
            case ast.FormattedValue(value):
                yield value

    def _kind(self, node: ast.AST) -> Type:
        return plain(required(self._types.get(node, FLOAT)))

    def _is_decimal(self, node: ast.expr) -> bool:
        return self._kind(node) == DECIMAL and not self._may_be_int(node)

    def _may_be_int(self, node: ast.AST) -> bool:
        """Whether Python may have an int, in the value or among its parts, where the rules have a Decimal."""
        if node not in self._loose:
            self._loose[node] = False
            has_decimal = isinstance(node, ast.expr) and DECIMAL in walk(self._types.get(node, INT))
            self._loose[node] = self._conversions.get(node) == "Decimal" or (has_decimal and self._is_mixed(node))
        return self._loose[node]

    def _is_mixed(self, node: ast.AST) -> bool:
        match node:
            case ast.Name(name):
                return any(map(self._may_be_int, self._sources.get(name, ())))
            case ast.BinOp(left, _, right) if self._kind(node) == DECIMAL:
                return not (self._is_decimal(left) or self._is_decimal(right))
            case ast.Call(ast.Name("Decimal")):
                return False
            case ast.Call(ast.Name("sum"), [_, *start]):
                return not any(map(self._is_decimal, start))
        return any(self._may_be_int(each) or self._is_widened(each, node) for each in _results(node))

    def _is_widened(self, source: ast.expr, node: ast.AST) -> bool:
        """Whether a collection's ints count as Decimals in the node, as in `t.get(k, Decimal(0))` or `xs + [x]`."""
        found = self._kind(source)
        if isinstance(found, Scalar) or (isinstance(node, ast.Subscript) and source is node.value):
            return False
        return any(_widens(one, other) for one in _and_items(found) for other in _and_items(self._kind(node)))


def _and_items(type: Type) -> list[Type]:
    return [type, *([type.value] if isinstance(type, DictOf) else parts(type)[:1])]


def _widens(found: Type, wanted: Type) -> bool:
    found, wanted = plain(required(found)), plain(required(wanted))
    is_alike = type(found) is type(wanted)
    return (found, wanted) == (INT, DECIMAL) or (is_alike and any(map(_widens, parts(found), parts(wanted))))


def _results(node: ast.AST) -> list[ast.expr]:
    """The parts from which its value may come."""
    if not isinstance(node, ast.Call):
        return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
    receiver = [node.func.value] if isinstance(node.func, ast.Attribute) else []
    return [*receiver, *node.args, *(keyword.value for keyword in node.keywords)]
