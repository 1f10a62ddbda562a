"""The lines of one OPERATION."""

import ast
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from ..diagnostics import quote
from ..format import effect_text, expression_text, quoted
from ..model import Effect
from ..type_relations import UNKNOWN, fits, join_all, required, settled
from ..types import NONE, Field, Maybe, Type
from . import refusal, terms
from .cases import Cases
from .functions import LiftedFunction
from .infinity import is_infinity
from .layout import Case, Layout, plain_cases
from .naming import LetNames
from .paths import Exit
from .refusal import Refused, refuse

Style = Literal["tidy", "whole", "plain"]


@dataclass(frozen=True)
class OperationText:
    lines: list[tuple[str, int]]
    """Each with the line of the source to blame for it."""
    constants: dict[str, str]
    sources: dict[str, tuple[int, ...]]
    overflows_early: bool


def return_type(function: LiftedFunction) -> Type:
    node = function.node
    exits = [each for each in function.path.exits if not each.raises]
    declared = function.returns or (node.returns and function.declarations.type(node.returns))
    if declared is None:
        return _inferred(function, exits)
    if function.falls_off and not fits(NONE, declared):
        raise Refused(f"`{node.name}` can get to its end without a `return`; cover every case.", node.end_lineno or 0)
    for each in exits:
        _check_result(function, each, declared)
    return declared


def _inferred(function: LiftedFunction, exits: Sequence[Exit]) -> Type:
    found = join_all(tuple(_returned(function, each) for each in exits))
    if found is None:
        raise refuse(function.node, f"`{function.node.name}` returns values of different types; keep to one.")
    return NONE if found == UNKNOWN else settled(found)


def _returned(function: LiftedFunction, exit: Exit) -> Type:
    path = function.path
    found = path.symbols.type_of(exit.value)
    is_present = isinstance(found, Maybe) and not path.logic.possible(exit.reach & path.logic.absent(exit.value))
    return required(found) if is_present else found


def _check_result(function: LiftedFunction, exit: Exit, declared: Type) -> None:
    if not fits(found := _returned(function, exit), declared):
        raise Refused(f"This returns {found}, but `{function.node.name}` is declared to return {declared}.", exit.line)


def choose_cases(function: LiftedFunction, style: Style) -> list[Case]:
    """The rules must fail on just those inputs on which Python does."""
    path = function.path
    layout = Layout(path)
    arrange = layout.whole_cases if style == "whole" else layout.cases
    cases = plain_cases(path.exits) if style == "plain" else arrange(Cases(path).exits())
    if len(cases) > refusal.RULES:
        raise refuse(function.node, f"`{function.node.name}` has more than {refusal.RULES} cases; use a table.")
    _check_is_finite(function, _roots(cases))
    failing = layout.failing(cases, path.faults)
    for region, term in path.crashes:
        if path.logic.possible(region - failing):
            reason = "can fail even where its value is not needed; test for that first, or compute it later."
            raise refuse(term, f"{quote(term)} {reason}")
    if path.logic.possible(failing - path.logic.any_of(region for region, _ in path.crashes)):
        raise refuse(function.node, "Rules would evaluate a step that can fail before its guard; simplify the tests.")
    return cases


def _roots(cases: Sequence[Case]) -> list[ast.expr]:
    return [term for case in cases for term in (case.condition, *case.exit.evaluated) if term]


def _check_is_finite(function: LiftedFunction, roots: Sequence[ast.expr]) -> None:
    values = (each.value for each in function.path.symbols.used_by(roots).values())
    for term in (part for root in (*roots, *values) for part in terms.parts(root) if is_infinity(part)):
        raise refuse(term, "Rules have no infinity; use it only as a band's bound, in a comparison or in `min`.")


def write_operation(function: LiftedFunction, first_label: int, taken: Collection[str], style: Style) -> OperationText:
    node, returns = function.node, return_type(function)
    header = f"OPERATION {node.name}({fields_text(function.parameters)}) -> {returns}"
    cases = choose_cases(function, style)
    names = LetNames(function.path.symbols, _roots(cases), taken, is_tidy=style != "plain")
    labels = {case: f"R{number}" for number, case in enumerate(cases, first_label)}
    lines = [(header, node.lineno), *((f"LET {text}", node.lineno) for text in _lets(names, of_module=False).values())]
    for case in cases:
        outcome = "" if returns == NONE and case.exit.writes else _outcome(case.exit, names)
        lines.append((f"{labels[case]}: {_rule(case, labels, names, outcome)}", case.exit.line))
        lines += [(f"  {effect_text(_spelt(each.effect, names))}", each.line) for each in case.exit.writes]
    sources = {labels[case]: _source_lines(function, case.exit) for case in cases}
    return OperationText(lines, _lets(names, of_module=True), sources, _overflows_early(function, cases))


def _overflows_early(function: LiftedFunction, cases: Sequence[Case]) -> bool:
    path = function.path
    return bool(path.overflowing) and path.logic.possible(
        path.overflowing - Layout(path).failing(cases, path.overflows)
    )


def fields_text(fields: Sequence[Field]) -> str:
    return ", ".join(
        f"{each.name}: {each.type}" + (f" = {expression_text(each.default)}" if each.default else "") for each in fields
    )


def _lets(names: LetNames, *, of_module: bool) -> dict[str, str]:
    return {name: f"{name} = {expression_text(value)}" for name, value in names.lets(of_module=of_module).items()}


def _spelt(effect: Effect, names: LetNames) -> Effect:
    """A value that the line uses keeps its LET, and so the state before the call."""
    parts = ast.Tuple([effect.target, effect.value or ast.Constant(None)], ast.Load())
    whole: Any = names.spell(ast.ListComp(parts, effect.loop.generators) if effect.loop else parts)
    target, value = (whole.elt if effect.loop else whole).elts
    loop = effect.loop and ast.ListComp(whole.generators[0].target, whole.generators)
    return replace(effect, target=target, value=effect.value and value, loop=loop)


def _rule(case: Case, labels: dict[Case, str], names: LetNames, outcome: str) -> str:
    if case.condition is None:
        return f"{'ALWAYS' if len(labels) == 1 and not case.exit.raises else 'OTHERWISE'} {outcome}"
    unless = f" UNLESS {', '.join(labels[each] for each in case.unless)}" if case.unless else ""
    return f"IF {expression_text(names.spell(case.condition))}{unless} THEN {outcome}"


def _outcome(exit: Exit, names: LetNames) -> str:
    if exit.raises:
        return f"RAISES {exit.raises.error}" + (f" {quoted(exit.raises.message)}" if exit.raises.message else "")
    op = ast.Is() if terms.is_constant(exit.value, None) else ast.Eq()
    return expression_text(terms.compare(terms.name("result"), op, names.spell(exit.value)))


def _source_lines(function: LiftedFunction, exit: Exit) -> tuple[int, ...]:
    roots = [*exit.guard, exit.value]
    roots += [each.value for each in function.path.symbols.used_by(roots).values()]
    return tuple(
        sorted({exit.line, *(getattr(node, "lineno", exit.line) for root in roots for node in ast.walk(root))})
    )
