"""A service's operations: plain functions that are handed their tables, and know neither HTTP nor SQL."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, takewhile
from typing import Any

from ...format import expression_text
from ...model import Module, Operation, Rule
from ...names import unused
from ...solver.forms import error_rules
from ...state import changed_by, expressions_of, is_command, is_stateful
from ...types import BOOL, NONE, ListOf
from ..ast_utils import TRUE, all_of, any_of, call, callee, decisions, free_names, is_constant, rewrite
from ..code.lower import outline, with_helpers
from ..code.split_functions import DECISIONS
from ..files import globals_used
from ..imports import ImportNames
from ..ir.cases import truth
from ..ir.conditions import applies, holds, negate, value_rules
from ..ir.decision_list import DecisionList, OpenResult
from ..ir.functions import Function, Step, helper, returning
from ..ir.simplify import Simplifier
from ..ir.typed import is_narrowed, type_at, typed
from .context import ServiceLibrary, is_paged
from .effects import Write, statement, translate_effect
from .paging import as_stream


def needs_lowering(module: Module, operation: Operation) -> bool:
    """Whether only Forge can write it: it touches the state, or must refuse what a route's ASSUME rules out."""
    return is_stateful(module, operation) or bool(operation.route and operation.assumptions)


def as_built(module: Module, operation: Operation) -> Operation:
    """The operation with the parameters and the result type that its function has."""
    return (
        _as_built(ServiceLibrary(module, ImportNames(module)), operation)
        if is_stateful(module, operation)
        else operation
    )


def _as_built(library: ServiceLibrary, operation: Operation) -> Operation:
    returns = operation.returns
    if isinstance(returns, ListOf) and is_lazy(library.module, operation):
        returns = replace(returns, alias=f"{library.names.imported('Iterable', 'collections.abc')}[{returns.item}]")
    return replace(operation, parameters=library.parameters(operation), returns=returns)


def is_lazy(module: Module, operation: Operation) -> bool:
    """Whether its items are worked out as they are read, so that a page costs no more than its own rows."""
    return is_paged(module, operation) and is_stateful(module, operation)


def offered_imports(module: Module) -> dict[str, str]:
    library = ServiceLibrary(module, ImportNames(module))
    for operation in module.operations:
        _as_built(library, operation)
    return library.names.lines | {"Password": "from .tables import Password"}


def lower_stateful(module: Module, operation: Operation) -> str | None:
    library = ServiceLibrary(module, ImportNames(module))
    try:
        source = with_helpers(_Lowering(library, operation).function(), library)
    except OpenResult:
        return None
    imports = [line for name, line in library.names.lines.items() if name in globals_used(source)]
    return "\n".join([*imports, source])


def searches(module: Module) -> list[tuple[str, tuple[str, ...]]]:
    """The fields by which the operations look for rows, each list with its table."""
    library = ServiceLibrary(module, ImportNames(module))
    for operation in module.operations:
        for node in expressions_of(operation):
            library.python(operation, node)
    return list(dict.fromkeys(library.searches))


@dataclass
class _Block:
    """The DO lines of one rule."""

    label: str
    condition: ast.expr
    changes: list[Write]

    @property
    def guarded(self) -> bool:
        return not is_constant(self.condition, True)


class _Lowering:
    def __init__(self, library: ServiceLibrary, operation: Operation) -> None:
        self._library, self._operation = library, operation
        self._translation = library.translations[operation.name]
        self._logic = Simplifier(self._translation)
        self._outline = outline(library.module, _as_built(library, operation))
        self._tables = {each.name: typed(ast.Name(each.name), each.type) for each in library.parameters(None)}
        self._taken: set[str] = set()
        self._held: dict[str, ast.expr] = {}

    def function(self) -> Function:
        steps = [*self._assumed(), *DecisionList(self._translation).steps()]
        if is_lazy(self._library.module, self._operation):
            lazy = partial(as_stream, self._library)
            steps = [step.changed(lazy) if isinstance(step.action, ast.Return) else step for step in steps]
        if not any(rule.effects for rule in self._operation.rules):
            return self._outline.with_steps(steps)
        checks, values = _apart(steps)
        found: list[Step] = []
        for effort in range(3):
            self._held, self._taken = {}, {*self._library.names.taken, *self._tables, "result"}
            found = list(self._steps(checks, values, effort))
            if sum(step.cost for step in found) <= DECISIONS:
                break
        return self._outline.with_steps(found)

    def _assumed(self) -> Iterator[Step]:
        is_exposed = self._operation.route or is_command(self._library.module, self._operation)
        for node in self._operation.assumptions if is_exposed else ():
            error = call("ValueError", ast.Constant(f"expected {expression_text(node)}"))
            yield Step(negate(self._translation.plain(node)), ast.Raise(error, None), "assumption")

    def _steps(self, checks: list[Step], values: list[Step], effort: int) -> Iterator[Step]:
        """With more `effort`, more of the work is left to helpers."""
        name, blocks = self._operation.name, self._blocks(effort)
        if effort and len(checks) > 1:
            doc = "Raise the error of the first rule that refuses the call."
            checks = [Step(TRUE, ast.Expr(self._helper(f"check_{name}", checks, None, doc)))]
        early, changes = self._changes(blocks, effort)
        yield from checks
        yield from (Step(TRUE, each) for each in early)
        if self._operation.returns == NONE:
            yield from (Step(TRUE, each) for each in changes)
            return
        value = self._value(values, effort)
        if "result" in free_names(ast.Module(changes, [])) or self._reads_state(value):
            yield Step(TRUE, ast.Assign([ast.Name("result")], value))
            value = typed(ast.Name("result"), self._operation.returns)
        yield from (Step(TRUE, each) for each in changes)
        yield returning(value)

    def _reads_state(self, value: ast.expr) -> bool:
        return any(name in self._tables or name == self._library.candidates for name in free_names(value))

    def _value(self, values: list[Step], effort: int) -> ast.expr:
        only = values[0].action
        if len(values) == 1 and isinstance(only, ast.Return) and only.value and not (effort and decisions(only)):
            return rewrite(only.value, lambda node: self._held.get(callee(node)))
        return self._helper(f"{self._operation.name}_result", values, self._operation.returns, "")

    def _blocks(self, effort: int) -> list[_Block]:
        """Blocks with a condition come first. Their order changes nothing, or the rules would conflict."""
        blocks = [self._block(rule, effort) for rule in self._operation.rules if rule.effects]
        return sorted(blocks, key=lambda block: not block.guarded)

    def _block(self, rule: Rule, effort: int) -> _Block:
        condition = self._logic.simplify(all_of(applies(self._translation, rule)), self._facts())
        if effort > 1 and decisions(condition):
            doc = f"Whether rule {rule.label} applies."
            condition = self._helper(
                f"{self._operation.name}_{rule.label}_applies", [returning(truth(condition))], BOOL, doc
            )
        return _Block(
            rule.label, condition, [translate_effect(self._library, self._translation, each) for each in rule.effects]
        )

    def _facts(self) -> list[ast.expr]:
        """What holds once nothing has been raised."""
        translation, operation = self._translation, self._operation
        facts = [*map(translation.plain, operation.assumptions)]
        facts += [negate(holds(translation, rule)) for rule in error_rules(operation)]
        if all(rule.raises or rule.kind in ("if", "example") for rule in operation.rules):
            facts.append(any_of(holds(translation, rule) for rule in value_rules(operation)))
        return facts

    def _changes(self, blocks: list[_Block], effort: int) -> tuple[list[ast.stmt], list[ast.stmt]]:
        """What must be worked out while the state is as it was, and then the changes."""
        guarded = [block for block in blocks if block.guarded]
        pairs = combinations(guarded, 2)
        exclusive = all(self._logic.implies([*self._facts(), a.condition], negate(b.condition)) for a, b in pairs)
        early: list[ast.stmt] = []
        changed: set[str] = set()
        chain: list[ast.stmt] = [self._guarded(each, None if exclusive else early, changed, effort) for each in guarded]
        rest = [each for block in blocks[len(guarded) :] for each in self._body(block, early, changed, effort)]
        return early, [*(self._chained(chain) if exclusive else chain), *rest]

    def _guarded(self, block: _Block, early: list[ast.stmt] | None, changed: set[str], effort: int) -> ast.If:
        """With no `early`, no other rule has changed anything by now."""
        if early is not None:
            test = self._keep(truth(block.condition), f"{block.label.lower()}_applies", early)
            return ast.If(test, self._body(block, early, changed, effort), [])
        own: list[ast.stmt] = []
        held, seen = dict(self._held), set()
        body = self._body(block, own, seen, effort)
        self._held = held
        changed |= seen
        return ast.If(block.condition, [*own, *body], [])

    def _chained(self, branches: list[Any]) -> list[ast.stmt]:
        complete = len(branches) > 1 and self._logic.implies(self._facts(), any_of(each.test for each in branches))
        rest: list[ast.stmt] = branches.pop().body if complete else []
        for branch in reversed(branches):
            rest = [ast.If(branch.test, branch.body, rest)]
        return rest

    def _body(self, block: _Block, early: list[ast.stmt], changed: set[str], effort: int) -> list[ast.stmt]:
        body, replace_ = [], self._library.names.imported("replace", "dataclasses")
        for change in block.changes:
            touched = changed_by(self._library.module, change.effect)
            if change.items and changed.intersection(free_names(change.items)):
                items = self._before(change.items, changed, early)
                change = replace(
                    change, items=items if isinstance(items, ast.Name) else self._keep(items, "items", early)
                )
            stale = changed | touched if change.items else changed
            change = change.with_parts(lambda node, stale=stale: self._before(node, stale, early))
            body.append(statement(change, self._tables[self._library.parameter_for(change.effect.table)], replace_))
            changed |= touched
        if effort < 2 or not any(map(decisions, body)):
            return body
        name, doc = f"{self._operation.name}_{block.label}", f"Make the changes of rule {block.label}."
        return [ast.Expr(self._helper(name, [Step(TRUE, each) for each in body], None, doc))]

    def _before(self, node: ast.expr, changed: set[str], early: list[ast.stmt]) -> ast.expr:
        """A LET sees the state before the call, so one that reads a changed table is held in a variable."""

        def variable(part: Any) -> ast.expr | None:
            name = callee(part)
            if name not in self._library.locals or not changed.intersection(free_names(part)):
                return None
            if name not in self._held:
                self._held[name] = self._keep(typed(part, type_at(part)), self._library.locals[name], early)
            return typed(self._held[name], type_at(part), narrowed=is_narrowed(part))

        return rewrite(node, variable)

    def _keep(self, value: ast.expr, wanted: str, early: list[ast.stmt]) -> ast.expr:
        name = unused(wanted, self._taken)
        self._taken.add(name)
        early.append(ast.Assign([ast.Name(name)], value))
        return typed(ast.Name(name), type_at(value))

    def _helper(self, name: str, steps: list[Step], returns: Any, doc: str) -> ast.Call:
        claimed = self._library.claim(f"_{name.lower()}")
        function, use = helper(claimed, steps, returns, self._outline.parameters, doc)
        self._library.add(claimed, function)
        return use


def _apart(steps: list[Step]) -> tuple[list[Step], list[Step]]:
    """The steps that raise, and those that give the result."""
    checks = list(takewhile(lambda step: isinstance(step.action, ast.Raise), steps))
    values = steps[len(checks) :]
    if len(values) > 1 and isinstance(values[-1].action, ast.Raise):
        *values, refusal = values
        checks.append(replace(refusal, condition=negate(any_of(step.condition for step in values))))
        values[-1] = replace(values[-1], condition=TRUE)
    return checks, values
