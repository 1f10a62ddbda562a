"""From syntax trees to symbolic values."""

import ast
import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any

import z3

from ...evaluate import Evaluator, TooCostly, Undefined, overflows
from ...infer import notes_on, type_of, whole_quotient
from ...model import Let, Module, Operation
from ...names import free_names
from ...typecheck.members import rounding_mode
from ...types import PASSWORD, Field
from . import containers, loops, numbers, operators, rounding_modes, text
from .basics import choose, required, truth
from .decision_table import DecisionTable
from .logic import Term, all_of, any_of, both, negate
from .scope import Scope
from .theory import Theory
from .unknowns import Unknowns, lift
from .values import NOTHING, NULL, Inexpressible, Row, Unknown, Value, boolean, listing, pair, string

_signature = lru_cache(maxsize=1_024)(inspect.signature)


class Translator:
    def __init__(self, theory: Theory, module: Module, evaluator: Evaluator) -> None:
        self.theory = theory
        self.module = module
        self.evaluator = evaluator
        self._module_scope = Scope(None, {}, {}, {}, frozenset())

    def value(self, node: ast.expr, scope: Scope) -> Value:
        self.theory.step()
        if not isinstance(node, ast.Constant | ast.Name | ast.GeneratorExp) and not free_names(node) & scope.varying:
            with suppress(Inexpressible, TooCostly):
                return self._computed(node, scope)
        try:
            value = _NODES.get(type(node), Translator._abandon)(self, node, scope)
        except Inexpressible:
            value = self._abandon(node, scope)
        return operators.convert(self.theory, value, notes_on(self.module, scope.operation, node).conversions.get(node))

    def holds(self, node: ast.expr, scope: Scope) -> Term:
        """The truth of an expression, whose operands then need not share a type."""
        if isinstance(node, ast.BoolOp):
            truths = self._short_circuit(node, lambda operand: self.holds(operand, scope), lambda holds: holds)
            return all_of(truths) if isinstance(node.op, ast.And) else any_of(truths)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return negate(self.holds(node.operand, scope))
        holds = truth(self.value(node, scope))
        if not isinstance(node, ast.Compare):
            self.theory.test(holds)
        return holds

    def apply(
        self, node: ast.expr, scope: Scope, step: str, function: Any, /, *operands: Value, **named: Value
    ) -> Value:
        """The function's value. Failing that, an unknown that is the same wherever the step and operands are."""
        try:
            _check_call(function, operands, named)
            return function(self.theory, *operands, **named)
        except Inexpressible as reason:
            name = self.theory.name(f"{step} {list(named)}", *operands, *named.values())
            return self._unknown(node, scope, name, reason)

    def _unknown(self, node: ast.expr, scope: Scope, name: str, reason: Inexpressible) -> Value:
        theory = self.theory
        theory.guesses += 1
        value = Unknowns(theory, None).make(type_of(self.module, scope.operation, node), name, *theory.bound)
        if isinstance(reason, Unknown):
            with suppress(Inexpressible):
                theory.fact(theory.quietly(lambda: reason.describe(value)))
        else:
            fails = theory.unknown(f"{name}!raises", "bool", *theory.bound)
            theory.raises_if(fails)
        return value

    def _abandon(self, node: ast.expr, scope: Scope) -> Value:
        step = f"{id(scope.operation)} {ast.dump(node)} {list(scope.variables)}"
        name = self.theory.name(step, *scope.arguments.values(), *scope.variables.values())
        return self._unknown(node, scope, name, Inexpressible())

    def _computed(self, node: ast.expr, scope: Scope) -> Value:
        try:
            return lift(self.theory, self.evaluator.value(scope.operation, node, scope.concrete))
        except Undefined as undefined:
            if overflows(undefined):
                raise Inexpressible from undefined
            self.theory.raises_if(True)
            return NOTHING

    def _values(self, nodes: Sequence[ast.expr], scope: Scope) -> list[Value]:
        return [self.value(node, scope) for node in nodes]

    def _let(self, name: str, scope: Scope) -> tuple[Let, Scope] | None:
        """The LET, and the scope in which it was written."""
        own = [(let, scope.base) for let in scope.operation.lets] if scope.operation else []
        visible = [*own, *((let, scope.of_module or scope.base) for let in self.module.lets)]
        return next((found for found in visible if found[0].name == name), None)

    def _name(self, node: ast.Name, scope: Scope) -> Value:
        for bindings in (scope.variables, scope.arguments):
            if node.id in bindings:
                return bindings[node.id]
        found = self._let(node.id, scope)
        if found is None:
            raise Inexpressible
        let, home = found
        return self.theory.once(found, lambda: self.value(let.value, home))

    def _short_circuit(self, node: ast.BoolOp, translate: Callable[[ast.expr], Any], test: Any) -> list[Any]:
        results, reached = [], True
        for operand in node.values:
            with self.theory.under(reached):
                results.append(translate(operand))
            holds = test(results[-1])
            reached = both(reached, holds if isinstance(node.op, ast.And) else negate(holds))
        return results

    def _bool_op(self, node: ast.BoolOp, scope: Scope) -> Value:
        *earlier, value = self._short_circuit(node, lambda operand: self.value(operand, scope), truth)
        for operand in reversed(earlier):
            self.theory.test(truth(operand))
            decides = negate(truth(operand)) if isinstance(node.op, ast.And) else truth(operand)
            value = choose(self.theory, decides, operand, value)
        return value

    def _unary(self, node: ast.UnaryOp, scope: Scope) -> Value:
        if isinstance(node.op, ast.Not):
            return boolean(self.holds(node, scope))
        step = type(node.op)
        return self.apply(node, scope, step.__name__, operators.UNARY.get(step), self.value(node.operand, scope))

    def _binary(self, node: ast.BinOp, scope: Scope) -> Value:
        step = type(node.op)
        return self.apply(
            node, scope, step.__name__, operators.BINARY.get(step), *self._values([node.left, node.right], scope)
        )

    def _compare(self, node: ast.Compare, scope: Scope) -> Value:
        left, holds = self.value(node.left, scope), True
        for operator, comparator in zip(map(type, node.ops), node.comparators, strict=True):
            with self.theory.under(holds):
                right = self.value(comparator, scope)
                link = self.apply(node, scope, operator.__name__, operators.COMPARISONS[operator], left, right)
            left, holds = right, both(holds, truth(link))
        return boolean(holds)

    def _conditional(self, node: ast.IfExp, scope: Scope) -> Value:
        holds = self.holds(node.test, scope)
        with self.theory.under(holds):
            then = self.value(node.body, scope)
        with self.theory.under(negate(holds)):
            otherwise = self.value(node.orelse, scope)
        return choose(self.theory, holds, then, otherwise)

    def _attribute(self, node: ast.Attribute, scope: Scope) -> Value:
        owner = self.value(node.value, scope)
        return self.apply(node, scope, "attribute", operators.attribute, owner, string(self.theory.text(node.attr)))

    def _subscript(self, node: ast.Subscript, scope: Scope) -> Value:
        container = self.value(node.value, scope)
        if not isinstance(node.slice, ast.Slice):
            return self.apply(node, scope, "item", containers.subscript, container, self.value(node.slice, scope))
        ends = (node.slice.lower, node.slice.upper, node.slice.step)
        bounds = [self.value(end, scope) if end else NULL for end in ends]
        return self.apply(node, scope, "slice", containers.sliced, container, *bounds)

    def _dict(self, node: ast.Dict, scope: Scope) -> Value:
        keys = [key for key in node.keys if key]
        if len(keys) < len(node.keys):
            raise Inexpressible
        pairs = map(pair, self._values(keys, scope), self._values(node.values, scope))
        return containers.to_dict(self.theory, listing("list", pairs))

    def _f_string(self, node: ast.JoinedStr, scope: Scope) -> Value:
        terms = [text.text_of(self.theory, self._field(piece, scope)) for piece in node.values]
        return string(z3.Concat(terms) if len(terms) > 1 else terms[0])

    def _field(self, node: ast.expr, scope: Scope) -> Value:
        if not isinstance(node, ast.FormattedValue):
            return self.value(node, scope)
        value, spec = self.value(node.value, scope), self.value(node.format_spec, scope) if node.format_spec else NULL
        if spec is NULL and node.conversion == -1:
            with suppress(Unknown):
                return text.to_text(self.theory, value)
        name = self.theory.name(f"format {node.conversion}", value, spec)
        if spec is not NULL and not text.is_format_for(self.theory, spec, value):
            self.theory.raises_if(self.theory.unknown(f"{name}!raises", "bool", *self.theory.bound))
        return string(self.theory.unknown(name, "str", *self.theory.bound))

    def _call(self, node: ast.Call, scope: Scope) -> Value:
        builtins = notes_on(self.module, scope.operation, node).builtins
        match node:
            case ast.Call(ast.Name("any" | "all" as name), [ast.GeneratorExp() as generator]) if node in builtins:
                return boolean(loops.quantify(self, generator, scope, universal=name == "all"))
            case ast.Call(ast.Name("next"), [ast.GeneratorExp() as generator, *defaults]) if node in builtins:
                return loops.first(self, generator, defaults, scope)
            case ast.Call(func=ast.Attribute(attr="fromisoformat" | "fromordinal"), args=[operand]):
                return self.apply(node, scope, ast.unparse(node.func), None, self.value(operand, scope))
            case ast.Call(ast.Attribute(amount, "quantize" | "to_integral_value")):
                return self._rounded(node, amount, scope)
            case ast.Call(func=ast.Attribute(value=owner_node, attr=method)):
                owner = required(self.theory, self.value(owner_node, scope))
                operands, named = self._operands(node, scope)
                return self.apply(
                    node, scope, f".{method}", operators.methods_of(owner).get(method), owner, *operands, **named
                )
            case ast.Call(func=ast.Name(id=name)):
                return self._call_by_name(node, name, scope)
        raise Inexpressible

    def _rounded(self, node: ast.Call, amount: ast.expr, scope: Scope) -> Value:
        named = rounding_mode(node)
        mode, places = named.id if named else "ROUND_HALF_EVEN", 0
        for step in (each for each in node.args if each is not named):
            # Only a constant step tells its places: 0.1 and 0.10 are the same number.
            if free_names(step) & scope.varying:
                raise Inexpressible
            try:
                places = -int(Decimal(self.evaluator.value(scope.operation, step, scope.concrete)).as_tuple().exponent)
            except (Undefined, TooCostly) as failure:
                raise Inexpressible from failure
        function = partial(rounding_modes.quantize, mode, places)
        return self.apply(node, scope, f"{mode} {places}", function, self.value(amount, scope))

    def _operands(self, node: ast.Call, scope: Scope) -> tuple[list[Value], dict[str, Value]]:
        operands = self._values(node.args, scope)
        return operands, {str(keyword.arg): self.value(keyword.value, scope) for keyword in node.keywords}

    def _call_by_name(self, node: ast.Call, name: str, scope: Scope) -> Value:
        if quotient := whole_quotient(notes_on(self.module, scope.operation, node), node):
            divide = numbers.ceiling_of_quotient if name == "ceil" else numbers.floor_of_quotient
            return self.apply(node, scope, f"{name} /", divide, *self._values([quotient.left, quotient.right], scope))
        operands, named = self._operands(node, scope)
        bind = partial(self._bind, operands, named)
        if found := self._let(name, scope):
            let, home = found
            return self.value(let.value, home.binding(bind(let.parameters or ())))
        for record in (*self.module.records, PASSWORD) if self.module.is_service else self.module.records:
            if record.name == name:
                return Row(name, bind(record.fields))
        for operation in self.module.operations:
            if operation.name == name:
                return self._call_operation(operation, bind(operation.parameters))
        return self.apply(node, scope, name, operators.FUNCTIONS.get(name), *operands, **named)

    def _bind(self, operands: list[Value], named: Mapping[str, Value], fields: Sequence[Field]) -> dict[str, Value]:
        given = {field.name: value for field, value in zip(fields, operands, strict=False)} | {**named}
        defaults = {
            f.name: self.value(f.default, self._module_scope) for f in fields if f.default and f.name not in given
        }
        return {field.name: (given | defaults)[field.name] for field in fields}

    def _call_operation(self, operation: Operation, arguments: Mapping[str, Value]) -> Value:
        def translate() -> Value:
            return DecisionTable(self, operation, arguments).as_call()

        if self.theory.bound:
            return translate()
        return self.theory.once((operation, self.theory.name("call", *arguments.values())), translate)


def _check_call(function: Any, operands: Sequence[Value], named: Mapping[str, Value]) -> None:
    """Python's functions have more forms than are translated."""
    try:
        _signature(function).bind(None, *operands, **named)
    except TypeError as error:
        raise Inexpressible from error


_NODES: dict[type, Callable[[Translator, Any, Scope], Value]] = {
    ast.Constant: lambda self, node, _: lift(self.theory, node.value),
    ast.Name: Translator._name,
    ast.BoolOp: Translator._bool_op,
    ast.UnaryOp: Translator._unary,
    ast.BinOp: Translator._binary,
    ast.Compare: Translator._compare,
    ast.IfExp: Translator._conditional,
    ast.Attribute: Translator._attribute,
    ast.Subscript: Translator._subscript,
    ast.Call: Translator._call,
    ast.JoinedStr: Translator._f_string,
    ast.List: lambda self, node, scope: listing("list", self._values(node.elts, scope)),
    ast.Tuple: lambda self, node, scope: listing("tuple", self._values(node.elts, scope)),
    ast.Set: lambda self, node, scope: containers.to_set(self.theory, listing("list", self._values(node.elts, scope))),
    ast.Dict: Translator._dict,
    ast.ListComp: loops.comprehension,
    ast.GeneratorExp: loops.comprehension,
    ast.SetComp: loops.comprehension,
    ast.DictComp: loops.comprehension,
}
