"""Reaching definitions: what may have given a variable its value at one use, less what a check has ruled out."""

import ast
import re
from collections.abc import Sequence

from .....sandbox.guest.source import COMPREHENSIONS, Function, base_name, positional
from .program import Program, is_binder, name_of

_Loop = ast.For | ast.AsyncFor | ast.While
_Exit = ast.Return | ast.Raise | ast.Continue | ast.Break
_WORD_TESTS = {"isidentifier", "isdigit", "isdecimal", "isnumeric", "isalnum", "isalpha"}
_KEYS = {"set", "frozenset", "keys"}
_COPIES = {*_KEYS, "lower", "upper", "casefold"}
_WORD_PATTERN = re.compile(r"(?:\[(?:\\[wd.-]|[\w.$-])+\]|\\[wd.AZ]|[\w^$+*?()|:]|\{[\d,]+\})+")
"""A regular expression that admits no space, quote or bracket."""


class Reaching:
    """`found` holds binders, and the collections that a check has shown the value to be in."""

    def __init__(self, program: Program, use: ast.AST, *, items: bool = False, nested: bool = False) -> None:
        """`items` says that only what iteration gives is wanted: to check a dict's keys is not to check its values."""
        self.program, self.use, self.name = program, use, name_of(use)
        self.items, self.nested = items, nested
        self.binders = list(filter(is_binder, program.namesakes(use)))
        self.found: list[ast.AST] = []

    def definitions(self) -> list[ast.AST]:
        owner, child = self.program.owner(self.use), self.use
        self.found += [binder for binder in self.binders if self._may_run_any_time(binder, owner)]
        for parent in self.program.ancestors(self.use):
            if self._is_settled_in(parent, child):
                break
            if parent is owner or isinstance(parent, Function | ast.Lambda | ast.Module):
                return self.found + self._on_entry(parent, owner)
            child = parent
        return self.found

    def _on_entry(self, scope: ast.AST, owner: ast.AST) -> list[ast.AST]:
        if scope is owner and isinstance(scope, Function | ast.Module):
            return [binder for binder in self.binders if isinstance(binder, ast.arg)]
        return self.binders

    def _may_run_any_time(self, binder: ast.AST, owner: ast.AST) -> bool:
        is_elsewhere = self.program.scope_at[binder].node is not owner
        return is_elsewhere or isinstance(self.program.parents[binder], ast.NamedExpr)

    def _is_settled_in(self, parent: ast.AST, child: ast.AST) -> bool:
        """Whether nothing before `parent` can reach `child`."""
        for block in (getattr(parent, field, None) for field in ("body", "orelse", "finalbody")):
            if isinstance(block, list) and child in block and self._settles(block[: block.index(child)]):
                return True
        if any(self._checks(test, holds) for test, holds in _conditions(parent, child)):
            return True
        return self._is_bound_on_entry(parent, child)

    def _is_bound_on_entry(self, parent: ast.AST, child: ast.AST) -> bool:
        match parent:
            case ast.For() | ast.AsyncFor() if child in parent.body and self._take(parent.target):
                return True
            case ast.With() | ast.AsyncWith() if child in parent.body:
                return self._take(*parent.items)
            case ast.match_case():
                return self._take(parent.pattern) or self._is_matched_by(parent)
            case ast.Try() | ast.TryStar() if child not in parent.body:
                self._take(parent)
            case _ if isinstance(parent, _Loop) and child is not getattr(parent, "iter", None):
                self._take(parent)
        return False

    def _is_matched_by(self, case: ast.match_case) -> bool:
        statement = self.program.parents[case]
        options = case.pattern.patterns if isinstance(case.pattern, ast.MatchOr) else [case.pattern]
        are_values = all(isinstance(option, ast.MatchValue) for option in options)
        return are_values and isinstance(statement, ast.Match) and self._is_subject(statement.subject)

    def _take(self, *nodes: ast.AST) -> bool:
        """Adds the binders inside `nodes`."""
        inside = [each for each in self.binders if not {each, *self.program.ancestors(each)}.isdisjoint(nodes)]
        self.found += inside
        return bool(inside)

    def _settles(self, block: Sequence[ast.stmt]) -> bool:
        """Whether every way through `block` binds the variable or checks it."""
        return any(map(self._is_settled_by, reversed(block)))

    def _is_settled_by(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.If(test=test):
                branches = (statement.body, True), (statement.orelse, False)
                settled = [self._settles(block) or self._checks(test, holds) for block, holds in branches]
                return all(settled)
            case ast.Assert():
                return self._checks(statement.test, True)
            case ast.Expr(ast.Call() as call):
                return base_name(call) in ("exit", "abort") or self._is_validated_by(call)
            case ast.Try(finalbody=[]):
                return self._is_settled_by_try(statement)
            case ast.For() if item := self._item(statement):
                return not self._take(statement) and self._is_checked_in(statement.body, item)
        return self._is_settled_outright(statement)

    def _is_settled_outright(self, statement: ast.stmt) -> bool:
        is_simple = not hasattr(statement, "body") and not isinstance(statement, ast.Match)
        is_declaration = isinstance(statement, ast.AnnAssign) and not statement.value
        return isinstance(statement, _Exit) or (not is_declaration and self._take(statement) and is_simple)

    def _is_settled_by_try(self, statement: ast.Try) -> bool:
        self._take(statement)
        blocks = [[*statement.body, *statement.orelse], *(handler.body for handler in statement.handlers)]
        return all(map(self._settles, blocks))

    def _is_validated_by(self, call: ast.Call) -> bool:
        """Whether `call` is of a function that raises unless its first argument is allowed."""
        if self.nested or not call.args or not self._is_subject(call.args[0]):
            return False
        match self.program.callees(call):
            case [ast.FunctionDef() as function]:
                parameters = positional(function.args)[self.program.inside(function).is_method :]
                return bool(parameters) and self._is_checked_in(function.body, parameters[0], items=self.items)
        return False

    def _is_checked_in(self, block: list[ast.stmt], variable: ast.AST, *, items: bool = False) -> bool:
        inner = Reaching(self.program, variable, items=items, nested=True)
        leaves = any(
            isinstance(node, ast.Return | ast.Continue | ast.Break) for each in block for node in ast.walk(each)
        )
        is_checked = not leaves and not inner._take(*block) and inner._settles(block)
        self.found += inner.found if is_checked else []
        return is_checked

    def _is_subject(self, node: ast.expr) -> bool:
        """The variable, or a copy that passes the same checks."""
        match node:
            case ast.Call(ast.Attribute(value=inner), []) | ast.Call(ast.Name(), [inner]) if base_name(node) in _COPIES:
                return (self.items or base_name(node) not in _KEYS) and self._is_subject(inner)
        return isinstance(node, ast.Name) and node.id == self.name

    def _item(self, loop: ast.For | ast.comprehension) -> ast.Name | None:
        """The variable with which `loop` goes through the value."""
        match loop.target, loop.iter:
            case (ast.Name() as item, whole) | (
                ast.Tuple([ast.Name() as item, _]),
                ast.Call(ast.Attribute(whole, "items")),
            ):
                return item if self.items and self._is_subject(whole) else None
        return None

    def _only_value(self, node: ast.Name) -> ast.expr | None:
        parents = [self.program.parents[each] for each in self.program.namesakes(node) if is_binder(each)]
        match parents:
            case [ast.Assign([ast.Name()], value) | ast.AnnAssign(value=value)] if not isinstance(value, ast.Name):
                return value
        return None

    def _checks(self, test: ast.expr, holds: bool) -> bool:
        """Whether the value is known to be harmless when `test` comes out as `holds`."""
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                return self._checks(operand, not holds)
            case ast.BoolOp(operator, operands):
                results = [self._checks(operand, holds) for operand in operands]
                return any(results) if isinstance(operator, ast.And) == holds else all(results)
            case ast.NamedExpr(value=inner):
                return self._checks(inner, holds)
            case ast.Name() if not self._is_subject(test):
                value = self._only_value(test)
                return isinstance(value, ast.expr) and self._is_tested_by(value, holds)
        return self._is_tested_by(test, holds)

    def _is_tested_by(self, test: ast.expr, holds: bool) -> bool:
        match test:
            case ast.Call(
                ast.Name("all" | "any" as word), [ast.GeneratorExp(each, [ast.comprehension(ifs=[]) as loop])]
            ):
                return holds == (word == "all") and self._is_each_checked(loop, each, holds)
            case ast.ListComp(generators=[ast.comprehension(ifs=[each]) as loop]):
                return not holds and self._is_each_checked(loop, each, False)
            case ast.Call():
                return holds and self._is_passed(test)
            case ast.Compare(ast.Call() as call, [ast.Is() | ast.IsNot() as operator], [ast.Constant(None)]):
                return self._is_tested_by(call, isinstance(operator, ast.IsNot) == holds)
        return self._is_confined_by(test, holds)

    def _is_each_checked(self, loop: ast.comprehension, test: ast.expr, holds: bool) -> bool:
        item = self._item(loop)
        return bool(item and self._is_checked_in([ast.Assert(test if holds else ast.UnaryOp(ast.Not(), test))], item))

    def _is_confined_by(self, test: ast.expr, holds: bool) -> bool:
        match test:
            case ast.Compare(ast.Call() as left, [ast.LtE()], [allowed]):
                is_confined = holds
            case ast.Compare(left, [operator], [allowed]):
                is_confined = isinstance(
                    operator, ast.In | ast.Eq | ast.Is if holds else ast.NotIn | ast.NotEq | ast.IsNot
                )
            case ast.BinOp(left, ast.Sub(), allowed):
                is_confined = not holds
            case _:
                return not holds and self._is_subject(test)
        return is_confined and self._is_subject(left) and self._allow(allowed)

    def _allow(self, allowed: ast.expr) -> bool:
        self.found.append(allowed)
        return True

    def _is_passed(self, call: ast.Call) -> bool:
        match call:
            case ast.Call(ast.Attribute(subject, "issubset"), [allowed]) | ast.Call(
                ast.Attribute(allowed, "issuperset"), [subject]
            ):
                return self._is_subject(subject) and self._allow(allowed)
            case ast.Call(ast.Attribute(subject, method), []):
                return method in _WORD_TESTS and self._is_subject(subject)
            case ast.Call(ast.Name("isinstance"), [subject, ast.Name("int" | "float" | "bool")]):
                return self._is_subject(subject)
            case ast.Call(ast.Attribute(compiled, "match" | "fullmatch" as method), [*patterns, subject]):
                return self._is_subject(subject) and self._admits_only_words([*patterns, compiled][0], method)
        return False

    def _admits_only_words(self, pattern: ast.AST, method: str) -> bool:
        match pattern:
            case ast.Constant(str(text)):
                is_anchored = method == "fullmatch" or (text.endswith(("$", r"\Z")) and "|" not in text)
                return is_anchored and bool(_WORD_PATTERN.fullmatch(text))
            case ast.Call(args=[ast.Constant() as text, *_]) if base_name(pattern) == "compile":
                return self._admits_only_words(text, method)
            case ast.Name() if value := self._only_value(pattern):
                return self._admits_only_words(value, method)
        return False


def _conditions(parent: ast.AST, child: ast.AST) -> list[tuple[ast.expr, bool]]:
    """The tests that `parent` has made by the time it reaches `child`, and how each came out."""
    match parent:
        case ast.If() if child is not parent.test:
            return [(parent.test, child in parent.body)]
        case ast.IfExp() if child is not parent.test:
            return [(parent.test, child is parent.body)]
    if isinstance(parent, COMPREHENSIONS) and not isinstance(child, ast.comprehension):
        return [(test, True) for generator in parent.generators for test in generator.ifs]
    return []
