"""The radon gate: functions with too many branches to read or to test."""

from collections.abc import Callable
from dataclasses import replace

from ...core.findings import Finding
from ...core.text import count
from ...project.model import Project
from .. import analysis
from ..guest.reply import Reply
from ..protocol import Context, Defect, Outcome
from .guest import ComplexFunction, Measures, RadonJob

TOOL = "radon"
COMPARES_BASE = True
"""An old function that grows more complex is the change's fault, and one that shrinks is not."""
DEFECT = Defect("complexity 12", "src/patient/branches.py", f"def f(n: int) -> int:\n    return n{' or n' * 11}\n")

_HELP = "Move some branches into functions of their own, or replace a chain of conditions by a table."
EXPLANATIONS = analysis.EXPLANATIONS | {
    "too-complex": "The function's cyclomatic complexity is above `max_complexity`. It starts at 1, and each `if`, "
    f"loop, `except`, `case`, `assert`, `and` and `or` adds 1: each is one more path to read and to test. {_HELP}"
}


def _place(function: ComplexFunction) -> tuple[str, str]:
    return function.path, function.symbol


_SAME: tuple[Callable[[ComplexFunction], object], ...] = (
    lambda function: (function.path, function.symbol, function.complexity),
    _place,
    lambda function: function.shape,
    lambda function: function.symbol.rpartition(".")[2],
)
"""Ways to recognise a function of the base, the surest first."""


def run(context: Context) -> Outcome:
    limit = context.settings.max_complexity
    growth = 0 if context.model_written else context.settings.max_complexity_growth
    reply, functions = _measure(context, analysis.require_sources(context), limit)
    old = _measure(context, context.base, limit - growth)[1] if context.base and functions else []
    before = _pair(functions, old, limit)
    ceiling = context.settings.complexity_ceiling
    reply.findings = [_finding(function, before.get(function), limit, growth, ceiling) for function in functions]
    total = sum(data.functions for data in reply.data.values())
    measured = f"{count(total, 'function')} in {count(len(reply.examined), 'file')}"
    grown = sum(not each.blocking and not each.excuse for each in reply.findings)
    allowed = f"; {grown:,} above it grew within `max_complexity_growth`" if grown else ""
    outcome = analysis.outcome(f"{measured}; the limit is {limit}{allowed}", reply)
    facts = {"functions": total, "above_limit": sorted(function.complexity for function in functions)}
    return replace(outcome, facts={**outcome.facts, **facts})


def _measure(context: Context, project: Project, limit: int) -> tuple[Reply[Measures], list[ComplexFunction]]:
    reply = analysis.analyse_each(context, project, RadonJob(limit=limit))
    return reply, [function for path in sorted(reply.data) for function in reply.data[path].too_complex]


def _pair(new: list[ComplexFunction], old: list[ComplexFunction], limit: int) -> dict[ComplexFunction, ComplexFunction]:
    """Each old function stands for one new one at most, so a second copy is new.

    One that was within the limit is known only by its place, since many simple functions look alike.
    """
    pairs: dict[ComplexFunction, ComplexFunction] = {}
    for key in _SAME:
        for function in new:
            alike = (other for other in old if key(other) == key(function))
            twin = next((other for other in alike if other.complexity > limit or key is _place), None)
            if twin and function not in pairs:
                pairs[function] = twin
                old.remove(twin)
    return pairs


def _finding(
    function: ComplexFunction, before: ComplexFunction | None, limit: int, growth: int, ceiling: int
) -> Finding:
    grown = f", up from {before.complexity}" if before and before.complexity < function.complexity else ""
    finding = Finding(
        code="too-complex",
        message=f"`{function.symbol}` has a complexity of {function.complexity}{grown}; the limit is {limit}.",
        help=_HELP,
        path=function.path,
        line=function.line,
        symbol=function.symbol,
        identity=function.symbol,
    )
    if not before or function.complexity > before.complexity + growth:
        return finding
    if not grown:
        return finding.excused("base")
    if function.complexity > ceiling:
        return replace(finding, note=f"no growth may take a function past `max_complexity_ceiling`, which is {ceiling}")
    return replace(finding, blocking=False, note=f"`max_complexity_growth` lets a change add {growth}")
