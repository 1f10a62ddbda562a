"""A Python expression in terms of the function's parameters, with a note of each operation that may fail."""

import ast
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, Protocol

from ..diagnostics import Mistake, quote
from ..names import Comprehension
from ..type_relations import UNKNOWN
from ..typecheck.scope import item_type
from ..types import NONE, Maybe, Record, TupleOf, Type
from . import library, terms
from .declarations import Declarations
from .infinity import is_infinity, without_infinity
from .namespace import Namespace, bound_names
from .paths import Path, Variable, Variables
from .refusal import refuse
from .regions import Region
from .symbols import VARIES

_ROUNDING = "Rules round a Decimal only to fixed places, by a fixed mode other than ROUND_05UP."


class Program(Protocol):
    """What an expression needs of the rest of the module."""

    namespace: Namespace
    declarations: Declarations
    path: Path
    seen: set[ast.AST]
    is_for_proof: bool

    def constant(self, name: ast.Name, statement: ast.Assign | ast.AnnAssign) -> ast.expr: ...
    def inline(self, function: ast.FunctionDef, call: ast.Call) -> ast.expr: ...


@dataclass(frozen=True)
class Reader:
    program: Program
    locals: frozenset[str] = frozenset()
    variables: Variables = field(default_factory=dict)
    imported: Mapping[str, str] = field(default_factory=dict)
    """By the function itself."""

    @property
    def path(self) -> Path:
        return self.program.path

    def value(self, node: ast.expr) -> ast.expr:
        return self.path.check(self._read(node), node.lineno)

    def test(self, node: ast.expr) -> ast.expr:
        return self.path.check(self._read(node), node.lineno, as_test=True)

    def iterable(self, node: ast.expr) -> ast.expr:
        return self.path.check(self._read_lazy(node), node.lineno)

    def argument(self, node: ast.expr) -> ast.expr:
        """For a function of the file."""
        return self._read(node)

    def bind(self, variables: Variables) -> "Reader":
        return replace(self, variables={**self.variables, **variables})

    def declare(self, target: ast.expr, items: ast.expr) -> tuple[ast.expr, "Reader"]:
        """New variables for the items of a loop."""
        variables: dict[str, Variable] = {}
        try:
            item = item_type(items, self.path.symbols.kind_of(items))
        except Mistake as mistake:
            raise refuse(target, mistake.problem.message) from None
        return self._declare(target, item, variables), self.bind(variables)

    def _declare(self, target: ast.expr, item: Type, variables: dict[str, Variable]) -> ast.expr:
        match target, item:
            case ast.Name(name), _:
                variables[name] = Variable(self.path.symbols.declare(name, item))
                return variables[name].value
            case (ast.Tuple(names) | ast.List(names), TupleOf(types, False)) if len(names) == len(types):
                return ast.Tuple(
                    [self._declare(*each, variables) for each in zip(names, types, strict=True)], ast.Store()
                )
        raise refuse(target, f"Each item is {item}, which cannot be split into {quote(target)}.")

    def check_passes(self, term: Comprehension, crashes: Iterable[Region], at: ast.AST) -> None:
        """A comprehension must fail on the very items on which Python does."""
        logic = self.path.logic
        if logic.possible(logic.any_of(crashes) ^ (self.path.reach & self.path.faults.of_items(term))):
            raise refuse(at, "A step of this loop can fail, as by dividing by zero; test for that first.")

    def _read(self, node: ast.expr) -> ast.expr:
        term = self._read_lazy(node)
        if self.is_lazy(term):
            raise refuse(node, f"{quote(node)} is not a list; wrap it in `list(...)`.")
        return term

    def is_lazy(self, term: ast.expr) -> bool:
        return library.is_lazy(term)

    def _read_lazy(self, node: ast.expr) -> ast.expr:
        return _READERS.get(type(node), Reader._operation)(self, node)

    def _operation(self, node: ast.expr) -> ast.expr:
        return self.path.note(terms.rebuild(node, self._read))

    def _name(self, node: ast.Name) -> ast.expr:
        if node.id in self.variables or node.id in self.locals:
            variable = self.variables.get(node.id)
            if variable is None or (variable.unset and self.path.logic.possible(variable.unset & self.path.reach)):
                raise refuse(node, f"`{node.id}` may have no value here; give it one, of one type, on every path.")
            return variable.value
        binding = self.program.namespace.look_up(node.id, node)
        if not isinstance(binding, ast.Assign | ast.AnnAssign):
            raise refuse(node, f"`{node.id}` is not a value that rules can state; use parameters and constants only.")
        return self.program.constant(node, binding)

    def _logic(self, node: ast.BoolOp) -> ast.expr:
        goes_on = isinstance(node.op, ast.And)
        values: list[ast.expr] = []
        with ExitStack() as guards:
            for each in node.values:
                term = self._read(each)
                if terms.is_constant(term, goes_on) and each is not node.values[-1]:
                    continue
                values.append(term)
                if terms.is_constant(term, not goes_on):
                    break
                guards.enter_context(self.path.under(term if goes_on else terms.negation(term)))
        return ast.copy_location(ast.BoolOp(node.op, values), node) if values[1:] else values[0]

    def _unary(self, node: ast.UnaryOp) -> ast.expr:
        term = terms.rebuild(node, self._read)
        if isinstance(node.op, ast.Not) and isinstance(term.operand, ast.Constant):
            return ast.Constant(not term.operand.value)
        return term

    def _conditional(self, node: ast.IfExp, read: Callable[[ast.expr], ast.expr] | None = None) -> ast.expr:
        test, read = self._read(node.test), read or self._read
        if isinstance(test, ast.Constant):
            return read(node.body if test.value else node.orelse)
        with self.path.under(test):
            body = read(node.body)
        with self.path.under(terms.negation(test)):
            return ast.copy_location(ast.IfExp(test, body, read(node.orelse)), node)

    def _comparison(self, node: ast.Compare) -> ast.expr:
        operands = [self._read(node.left)]
        with ExitStack() as guards:
            for op, each in zip(node.ops, node.comparators, strict=True):
                if operands[1:]:
                    link = terms.compare(operands[-2], node.ops[len(operands) - 2], operands[-1])
                    guards.enter_context(self.path.under(link))
                is_searched = isinstance(op, ast.In | ast.NotIn) and len(node.ops) == 1
                operands.append(self._read_lazy(each) if is_searched else self._read(each))
        return self._settled(ast.copy_location(ast.Compare(operands[0], node.ops, operands[1:]), node))

    def _settled(self, term: ast.Compare) -> ast.expr:
        """A test for None that the types decide, or a comparison with infinity."""
        match term:
            case ast.Compare(left, [ast.Is() | ast.IsNot() | ast.Eq() | ast.NotEq() as op], [ast.Constant(None)]):
                found = self.path.symbols.type_of(left)
                is_plain = isinstance(left, ast.Name) or self.path.symbols.literal(left) is not VARIES
                if is_plain and not isinstance(found, Maybe) and found != UNKNOWN:
                    return ast.Constant((found == NONE) == isinstance(op, ast.Is | ast.Eq))
        return without_infinity(term, self.path.symbols) or term

    def _attribute(self, node: ast.Attribute) -> ast.expr:
        if self.full_name(node) == "math.inf":
            return ast.copy_location(terms.call("float", ast.Constant("inf")), node)
        return self._operation(node)

    def _comprehension(self, node: Comprehension) -> ast.expr:
        first = self._read_lazy(node.generators[0].iter)
        own = {name for clause in node.generators for name in bound_names(clause.target)}
        outer = {name: variable for name, variable in self.variables.items() if name not in own}
        with self.path.for_each_item() as (exits, crashes):
            term = replace(self, locals=self.locals | own, variables=outer)._pass(node, first)
        if exits:
            raise refuse(node, "A function that raises is called for each item here; check the items beforehand.")
        self.check_passes(term, crashes, node)
        return self.path.note(term)

    def _pass(self, node: Comprehension, first: ast.expr) -> Comprehension:
        reader, clauses = self, []
        with ExitStack() as guards:
            for clause in node.generators:
                items = reader._read_lazy(clause.iter) if clauses else first
                target, reader = reader.declare(clause.target, items)
                items, tests = self._unfiltered(items, target)
                clauses.append(ast.comprehension(target, items, tests, clause.is_async))
                guards.enter_context(self.path.under(*tests))
                for test in clause.ifs:
                    clauses[-1].ifs.append(reader._read(test))
                    guards.enter_context(self.path.under(clauses[-1].ifs[-1]))
            bare = copy(node)
            bare.generators = []
            term = terms.rebuild(bare, reader._read)
        term.generators = clauses
        return term

    def _unfiltered(self, items: ast.expr, _target: ast.expr) -> tuple[ast.expr, list[ast.expr]]:
        """What a loop over the items may run over instead, and the tests that it then makes."""
        return items, []

    def full_name(self, node: ast.expr) -> str:
        match node:
            case ast.Attribute(owner, member) if prefix := self.full_name(owner):
                return f"{prefix}.{member}"
            case ast.Name(name) if name in self.variables or name in self.locals:
                return "" if name in self.variables else self.imported.get(name, "")
            case ast.Name():
                return self.program.namespace.full_name(node)
        return ""

    def _call(self, node: ast.Call) -> ast.expr:
        self.program.seen.add(node)
        if any(keyword.arg in (None, "by") for keyword in node.keywords):
            raise refuse(node, f"Rules cannot pass the arguments of {quote(node)}; write each one out in order.")
        if function := self.full_name(node.func):
            return self._library_call(node, function)
        if isinstance(node.func, ast.Attribute):
            return self._method_call(node, node.func)
        if isinstance(node.func, ast.Name) and node.func.id not in {*self.locals, *self.variables}:
            return self._own_call(node, node.func.id)
        raise refuse(node, f"{quote(node.func)} is not a function of this file or of the rule language.")

    def _own_call(self, node: ast.Call, name: str) -> ast.expr:
        binding = self.program.namespace.look_up(name, node)
        call = self._with_arguments(node, terms.name(name), self._read)
        if isinstance(binding, ast.FunctionDef):
            return self.program.inline(binding, call)
        record = self.program.declarations.named(name, node) if isinstance(binding, ast.ClassDef) else None
        if not isinstance(record, Record):
            raise refuse(node, f"`{name}` is not a function; define it with `def`.")
        self.path.symbols.declare_record(record)
        return call

    def _with_arguments(self, node: ast.Call, function: ast.expr, read: Callable[[ast.expr], ast.expr]) -> ast.Call:
        arguments = [*map(read, node.args)]
        keywords = [ast.keyword(each.arg, self._read(each.value)) for each in node.keywords]
        return ast.copy_location(ast.Call(function, arguments, keywords), node)

    def _library_call(self, node: ast.Call, function: str) -> ast.expr:
        if name := library.NAMES.get(function):
            callee = ast.parse(name, mode="eval").body
            for part in terms.parts(callee):
                ast.copy_location(part, node)
            call = self._with_arguments(node, callee, self._argument_reader(name, node))
            return call if is_infinity(call) else without_infinity(call, self.path.symbols) or self.path.note(call)
        if term := None if node.keywords else self._rewritten(function, node.args):
            return ast.copy_location(term, node)
        shown = function.removeprefix("builtins.")
        raise refuse(node, f"Rules cannot call `{shown}` here; compute the result from the parameters alone.")

    def _argument_reader(self, name: str, node: ast.Call) -> Callable[[ast.expr], ast.expr]:
        if name not in library.CONSUMERS or (node.args[1:] and name in ("min", "max")):
            return self._read
        return lambda each: self._read_lazy(each) if each is node.args[0] or name == "zip" else self._read(each)

    def _rewritten(self, function: str, arguments: list[ast.expr]) -> ast.expr | None:
        match function, arguments:
            case "math.ceil" | "math.floor" | "math.trunc", [value]:
                return library.rounded(function, self._read(value), self.path.symbols)
            case "typing.cast", [ast.Constant(str(wanted)), value]:
                return self._cast(wanted, self._read(value))
            case "copy.deepcopy", [value]:
                return copy(self._read(value))
            case "builtins.isinstance", [value, classes]:
                names = map(self.full_name, classes.elts if isinstance(classes, ast.Tuple) else [classes])
                return library.instance_test(self._read(value), [*names], self.path.symbols)
        return None

    def _cast(self, wanted: str, value: ast.expr) -> ast.expr:
        """For a proof, a cast that denies None fails where the value is None. That can only cost a proof."""
        if not self.program.is_for_proof or "None" in wanted or not isinstance(self.path.symbols.type_of(value), Maybe):
            return copy(value)
        item = self.path.symbols.declare("item", self.path.symbols.type_of(value))
        items = ast.List([value, ast.Constant(None)], ast.Load())  # Optional, even where the rules know better.
        clause = ast.comprehension(item, items, [terms.compare(item, ast.IsNot(), ast.Constant(None))], 0)
        return self.path.note(ast.Subscript(ast.ListComp(item, [clause]), ast.Constant(0), ast.Load()))

    def _method_call(self, node: ast.Call, method: ast.Attribute) -> ast.expr:
        callee = terms.rebuild(method, self._read)
        match node:
            case ast.Call(ast.Attribute(_, "quantize"), [step, mode], []) | ast.Call(
                ast.Attribute(_, "quantize"), [step], [ast.keyword("rounding", mode)]
            ):
                if term := library.quantized(callee.value, self._step(step), self.full_name(mode), self.path.symbols):
                    return ast.copy_location(term, node)
                raise refuse(node, _ROUNDING)
            case ast.Call(ast.Attribute(_, "to_integral_value"), [mode], []) | ast.Call(
                ast.Attribute(_, "to_integral_value"), [], [ast.keyword("rounding", mode)]
            ):
                if term := library.integral(callee.value, self.full_name(mode)):
                    return ast.copy_location(term, node)
                raise refuse(node, _ROUNDING)
        read = {"join": self._read_lazy, "quantize": self._step}.get(method.attr, self._read)
        return self.path.note(self._with_arguments(node, callee, read))

    def _step(self, node: ast.expr) -> ast.expr:
        """A constant is written out: 0.1 and 0.10 are equal, but round to different places."""
        step = self._read(node)
        number = self.path.symbols.literal(step)
        return terms.call("Decimal", ast.Constant(str(number))) if isinstance(number, Decimal) else step


_READERS: dict[type, Callable[[Reader, Any], ast.expr]] = {
    ast.Attribute: Reader._attribute,
    ast.BoolOp: Reader._logic,
    ast.Call: lambda reader, node: reader._call(node),
    ast.Compare: Reader._comparison,
    ast.IfExp: Reader._conditional,
    ast.Name: Reader._name,
    ast.UnaryOp: Reader._unary,
    **dict.fromkeys([ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp], Reader._comprehension),
}
