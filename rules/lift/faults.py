"""Where evaluating an expression raises an error that no `raise` asks for. Overflow is kept apart."""

import ast
from datetime import date

from ..names import Comprehension
from ..type_relations import NUMBERS
from ..types import BOOL, DATE, DATETIME, STR, TIMEDELTA, DictOf, TupleOf
from . import terms
from .logic import Logic
from .regions import Region
from .symbols import VARIES

_TOTAL_FUNCTIONS = {
    *("abs", "all", "any", "bin", "bool", "enumerate", "hex", "len", "list", "oct", "reversed", "round"),
    *("round_half_up", "set", "sorted", "str", "sum", "timedelta", "tuple"),
}
_PARTIAL_METHODS = {"index", "rindex", "ljust", "rjust", "center", "replace", "sqrt", "fromisoformat", "fromordinal"}


class Faults:
    def __init__(self, logic: Logic) -> None:
        self._logic = logic
        self._symbols = logic.symbols
        self._never = logic.space.nowhere
        self._found: dict[ast.expr, Region] = {}

    def of(self, term: ast.expr) -> Region:
        """As a rule evaluates it: a LET when it is read, and `and`, `or` and `if` only as far as they must."""
        if term not in self._found:
            self._found[term] = self._of_parts(term) | self.own(term)
        return self._found[term]

    def trust(self, term: ast.expr, but: Region | None = None) -> None:
        """Takes it that the term fails nowhere else."""
        self._found[term] = but or self._never

    def in_order(self, conditions: list[ast.expr], *, going_on: bool = True) -> Region:
        found = self._never
        for condition in reversed(conditions):
            holds = self._logic.where(condition) if found else self._never
            found = self.of(condition) | (found & holds if going_on else found - holds)
        return found

    def of_items(self, term: Comprehension) -> Region:
        """Where one pass of a comprehension fails."""
        last = [term.key, term.value] if isinstance(term, ast.DictComp) else [term.elt]
        found = self._logic.any_of(map(self.of, last))
        for clause in reversed(term.generators):
            found = self.in_order(clause.ifs) | (found & self._logic.all_of(clause.ifs) if found else found)
            if clause is not term.generators[0]:
                found |= self.of(clause.iter)
        return found

    def _of_parts(self, term: ast.expr) -> Region:
        match term:
            case ast.Name():
                definition = self._symbols.definition(term)
                return self.of(definition.value) if definition else self._never
            case ast.BoolOp(op, values):
                return self.in_order(values, going_on=isinstance(op, ast.And))
            case ast.IfExp(test, body, orelse):
                return self.of(test) | self._logic.space.choose(self._logic.where(test), self.of(body), self.of(orelse))
            case ast.Compare(left, [first, second, *ops], [middle, *rest]):
                later = ast.Compare(middle, [second, *ops], rest)
                return self.in_order([terms.compare(left, first, middle), later])
        return self._logic.any_of(map(self.of, _operands(term)))

    def own(self, term: ast.expr) -> Region:
        """Where the outermost operation fails, given its operands."""
        match term:
            case ast.BinOp(_, op, right):
                return self._of_operator(term, op, right)
            case ast.Subscript(owner, key):
                return self._of_lookup(term, owner, key)
            case ast.Call(ast.Name(function)):
                return self._of_function(term, function)
            case ast.Call(ast.Attribute(owner, method)):
                return self._unless(self._is_safe_method(term, owner, method), term)
        return self._unless(not isinstance(term, Comprehension) or not self.of_items(term), term)

    def _unless(self, is_safe: bool, term: ast.expr) -> Region:
        return self._never if is_safe else self._logic.unknown(f"{ast.unparse(term)} fails")

    def _is_safe_method(self, term: ast.Call, owner: ast.expr, method: str) -> bool:
        if method in ("split", "rsplit", "partition", "rpartition"):
            return not term.keywords and all(self._symbols.literal(each) not in (VARIES, "") for each in term.args[:1])
        return method not in _PARTIAL_METHODS or (method == "replace" and self._symbols.kind_of(owner) == STR)

    def _of_operator(self, term: ast.expr, op: ast.operator, right: ast.expr) -> Region:
        if isinstance(op, ast.Div | ast.FloorDiv | ast.Mod):
            return ~self._logic.where(right)
        if isinstance(op, ast.Pow | ast.LShift | ast.RShift):
            amount = self._symbols.literal(right)
            return self._unless(type(amount) is int and amount > 0, term)
        return self._never

    def _of_lookup(self, term: ast.expr, owner: ast.expr, key: ast.expr) -> Region:
        kind, index = self._symbols.kind_of(owner), self._symbols.literal(key)
        if isinstance(key, ast.Slice):
            return self._unless(key.step is None or self._symbols.literal(key.step) not in (VARIES, 0), term)
        if isinstance(kind, DictOf):
            return ~self._logic.where(terms.compare(key, ast.In(), owner))
        if type(index) is not int:
            return self._unless(False, term)
        needed = max(index + 1, -index)
        if isinstance(kind, TupleOf) and not kind.variadic:
            return self._unless(needed <= len(kind.items), term)
        return self._logic.where(terms.compare(terms.call("len", owner), ast.Lt(), ast.Constant(needed)))

    def _of_function(self, term: ast.Call, function: str) -> Region:
        match function, term.args:
            case "min" | "max", [ast.Name() as items] if not term.keywords:
                return ~self._logic.where(items)
            case "divmod", [_, divisor]:
                return ~self._logic.where(divisor)
            case "int" | "float" | "Decimal", [value]:
                is_number = self._symbols.kind_of(value) in (*NUMBERS, BOOL)
                return self._unless(is_number or self._symbols.literal(term) is not VARIES, term)
        return self._unless(function in _TOTAL_FUNCTIONS or self._is_safe(term, function), term)

    def _is_safe(self, term: ast.Call, function: str) -> bool:
        match function:
            case "min" | "max" | "next":
                return len(term.args) > 1 or "default" in (keyword.arg for keyword in term.keywords)
            case "range":
                return len(term.args) < 3 or self._symbols.literal(term.args[2]) not in (VARIES, 0)
            case "zip":
                return not term.keywords
            case "date":
                return not term.keywords and _is_date(*map(self._symbols.literal, term.args))
        return function not in ("chr", "datetime", "dict", "int", "ord", "pow")


class Overflows(Faults):
    """Where a date or a duration leaves its range. Of each step it is only known that it may."""

    def own(self, term: ast.expr) -> Region:
        if isinstance(term, Comprehension):
            return self._unless(not self.of_items(term), term)
        if self._computes(term) and self._symbols.kind_of(term) in (DATE, DATETIME, TIMEDELTA):
            return self._logic.unknown(f"{ast.unparse(term)} overflows")
        return self._never

    def _computes(self, term: ast.expr) -> bool:
        if isinstance(term, ast.Call) and ast.unparse(term.func) in ("timedelta", "add_months"):
            return any(self._symbols.literal(each) is VARIES for each in _operands(term)[1:])
        return isinstance(term, ast.BinOp)


def _operands(term: ast.expr) -> list[ast.expr]:
    if isinstance(term, Comprehension):
        return [term.generators[0].iter]
    below = (child.value if isinstance(child, ast.keyword) else child for child in ast.iter_child_nodes(term))
    return [child for child in below if isinstance(child, ast.expr)]


def _is_date(*parts: int) -> bool:
    try:
        date(*parts)
    except (TypeError, ValueError, OverflowError):
        return False
    return True
