"""From an operation's rules to the steps of a function, where the rules fix the result.

Assumes that the rules have no gap and no conflict. Then any rule that applies and names the result names the right one.
"""

import ast
from dataclasses import replace

from ...format import expression_text
from ...model import Module, Rule
from ...solver import analyse
from ...solver.forms import error_rules
from ...type_relations import required
from ...typecheck.naming import EXCEPTIONS
from ...types import STR, DictOf, ListOf, SetOf, Type
from ..ast_utils import TRUE, all_of, any_of, choice, free_names, is_constant, operands, rewrite
from .cases import Case, Chain
from .conditions import fires, holds, negate, overriding, value_rules
from .defensive_copies import unshared
from .functions import Step, helper, returning
from .result_equations import Path, as_declared, built, fixed_at, parts, path_of, used_paths
from .simplify import Simplifier
from .translation import Translation
from .typed import type_at, typed


class OpenResult(Exception):
    """The rules leave this part of the result to the coder."""


class DecisionList:
    def __init__(self, translation: Translation) -> None:
        self._translation, self._library, self._operation = translation, translation.library, translation.operation
        self._logic = Simplifier(translation)
        self._facts = [translation.plain(node) for node in self._operation.assumptions]
        self._cases = value_rules(self._operation)
        self._always = [rule for rule in self._operation.rules if rule.kind == "always"]
        self._otherwise = next((rule for rule in self._operation.rules if rule.kind == "otherwise"), None)
        self._covered = any_of(holds(translation, rule) for rule in self._cases)
        self._refusal = self._otherwise if self._otherwise and self._otherwise.raises else None
        self._fields: dict[Path, ast.expr | None] = {}

    def steps(self) -> list[Step]:
        """Raises OpenResult."""
        steps = [self._check(rule, holds(self._translation, rule)) for rule in error_rules(self._operation)]
        return _reachable([*steps, *self._result()])

    def _result(self) -> list[Step]:
        returns, refusal = self._operation.returns, self._refusal
        if refusal and not self._fixing(self._always, ()) and self._fixing(self._cases, ()) == self._cases:
            cases = [self._case(rule, (), returns, self._cases) for rule in self._cases]
            steps = self._chain((), returns).steps(cases, self._facts, complete=False)
            return [*steps, Step(TRUE, self._raise(refusal), refusal.label)]
        checks = [self._check(refusal, negate(self._covered))] if refusal else []
        return [*checks, *self._value((), returns)]

    def _check(self, rule: Rule, condition: ast.expr) -> Step:
        simple = self._logic.simplify(condition, self._facts)
        self._facts.append(negate(condition))
        return Step(simple, self._raise(rule), rule.label)

    def _raise(self, rule: Rule) -> ast.Raise:
        assert rule.raises, "only an error rule raises"
        error, message = ast.Name(rule.raises.error), stated_message(self._library.module, rule)
        if not message and error.id in EXCEPTIONS:
            message = rule.because or _complaint(rule.condition)
        return ast.Raise(ast.Call(error, [ast.Constant(message)], []) if message else error, None)

    def _value(self, path: Path, wanted: Type) -> list[Step]:
        for rule in self._fixing(self._always, path):
            return [returning(self._fixed(rule, path, wanted), label=rule.label)]
        rules = [*self._cases, *filter(None, [None if self._refusal else self._otherwise])]
        fixing = self._fixing(rules, path)
        if fixing and self._complete(fixing, rules):
            cases = [self._case(rule, path, wanted, fixing) for rule in fixing]
            return self._chain(path, wanted).steps(cases, self._facts, complete=True)
        if wanted != required(wanted) or not parts(wanted):
            raise OpenResult
        return [returning(built(wanted, [self._field((*path, key)) for key in parts(wanted)]))]

    def _chain(self, path: Path, wanted: Type) -> Chain:
        return Chain(self._translation, self._logic, "_".join(map(str, (self._operation.name, *path))), wanted)

    def _case(self, rule: Rule, path: Path, wanted: Type, tried: list[Rule]) -> Case:
        """A rule need not mention one that it yields to, if that one is tried before it."""
        value = self._fixed(rule, path, wanted)
        if rule.kind == "otherwise":
            return Case(negate(self._covered), value, rule.label, len(self._cases))
        stronger = overriding(self._operation, rule)
        untried = [] if set(stronger) <= set(tried) else [negate(holds(self._translation, each)) for each in stronger]
        return Case(all_of([*untried, holds(self._translation, rule)]), value, rule.label, len(stronger))

    def _complete(self, fixing: list[Rule], rules: list[Rule]) -> bool:
        """Whether one of the `fixing` rules applies wherever nothing is raised."""
        if fixing == rules and (self._otherwise or not self._always):
            return True
        wanted = any_of(self._applies(rule) for rule in fixing)
        # With no ALWAYS rule and no gap, some IF rule or the OTHERWISE applies to every input.
        known = [] if self._always or self._otherwise else [self._covered]
        return self._logic.implies([*self._facts, *known], wanted) or (fixing == rules and self._gapless())

    def _applies(self, rule: Rule) -> ast.expr:
        return negate(self._covered) if rule.kind == "otherwise" else fires(self._translation, rule)

    def _gapless(self) -> bool:
        """Whether the IF rules cover every input without the help of the ALWAYS rules."""
        module, name = self._library.module, self._operation.name
        bare = replace(self._operation, rules=tuple(rule for rule in self._operation.rules if rule.kind == "if"))
        others = tuple(bare if each.name == name else each for each in module.operations)
        problems = analyse(replace(module, operations=others)).problems
        return not any(problem.kind == "gap" and problem.operation == name for problem in problems)

    def _fixing(self, rules: list[Rule], path: Path) -> list[Rule]:
        return [rule for rule in rules if _own_value(self._translation.plain(rule.outcome), path, self._type(path))]

    def _fixed(self, rule: Rule, path: Path, wanted: Type) -> ast.expr:
        value = _own_value(self._translation.plain(rule.outcome), path, wanted)
        assert value, "the rule is one that fixes this path"
        value = rewrite(value, lambda node: self._field(used) if (used := path_of(node)) is not None else None)
        return unshared(as_declared(value, wanted), wanted, self._translation)

    def _type(self, path: Path) -> Type:
        found = self._operation.returns
        for key in path:
            found = parts(found)[key]
        return found

    def _field(self, path: Path) -> ast.expr:
        """An expression for one part of the result."""
        if path not in self._fields:
            self._fields[path] = None
            self._fields[path] = self._named(path, self._value(path, self._type(path)))
        if (value := self._fields[path]) is None:
            raise OpenResult
        return value

    def _named(self, path: Path, steps: list[Step]) -> ast.expr:
        wanted = self._type(path)
        values = [(step.condition, step.action.value) for step in steps if isinstance(step.action, ast.Return)]
        if len(steps) <= 2:
            value = typed(choice([(condition, value) for condition, value in values if value]), wanted)
            if not self._is_reused(path) or isinstance(value, ast.Name | ast.Constant):
                return value
            steps = [returning(value)]
        word = "_".join(f"part_{key}" if isinstance(key, int) else key for key in path)
        name = self._library.claim(f"_{self._operation.name}_{word}")
        function, use = helper(name, steps, wanted, self._library.parameters(self._operation))
        self._library.add(name, function, local=word)
        return use

    def _is_reused(self, path: Path) -> bool:
        outcomes = [self._translation.plain(rule.outcome) for rule in self._operation.rules if rule.outcome]
        others = [(*path[:-1], key) for key in parts(self._type(path[:-1]))]
        values = filter(None, (fixed_at(outcome, other) for outcome in outcomes for other in others))
        return any(path in used_paths(value) for value in values)


def stated_message(module: Module, rule: Rule) -> str:
    """The message that an error rule demands: its own, or else the one that its ERROR declares."""
    assert rule.raises, "only an error rule has a message"
    declared = (error.message for error in module.errors if error.name == rule.raises.error)
    return rule.raises.message or next(declared, "")


def _complaint(condition: ast.expr | None) -> str:
    if condition is None:
        return "no rule covers this input"
    wanted = negate(condition)
    if (found := type_at(wanted)) and (found == STR or isinstance(found, ListOf | SetOf | DictOf)):
        return f"{expression_text(wanted)} is empty"
    if all(isinstance(part, ast.Compare | ast.Call) for part in operands(wanted, ast.And)):
        return f"expected {expression_text(wanted)}"
    return f"invalid input: {expression_text(condition)}"


def _own_value(outcome: ast.expr, path: Path, wanted: Type) -> ast.expr | None:
    """What the outcome says of this path, either outright or for every one of its parts."""
    if value := fixed_at(outcome, path):
        return value
    found = {(*path, key): (_own_value(outcome, (*path, key), part), part) for key, part in parts(wanted).items()}
    known: dict[Path, ast.expr] = {at: as_declared(value, part) for at, (value, part) in found.items() if value}
    if not found or len(known) < len(found):
        return None
    values = [rewrite(value, lambda node: known.get(path_of(node) or ())) for value in known.values()]
    return None if "result" in free_names(ast.Tuple(values)) else built(wanted, values)


def _reachable(steps: list[Step]) -> list[Step]:
    possible = [step for step in steps if not is_constant(step.condition, False)]
    last = next(place for place, step in enumerate(possible) if not step.guarded)
    return possible[: last + 1]
