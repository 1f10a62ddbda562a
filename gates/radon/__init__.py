"""The radon gate: functions with too many branches to read or to test."""

from collections.abc import Callable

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


_SAME: tuple[Callable[[ComplexFunction], object], ...] = (
    lambda function: (function.path, function.symbol, function.complexity),
    lambda function: (function.path, function.symbol),
    lambda function: function.shape,
    lambda function: function.symbol.rpartition(".")[2],
)
"""Ways to recognise a function of the base, the surest first."""


def run(context: Context) -> Outcome:
    limit = context.settings.max_complexity
    reply, functions = _measure(context, analysis.require_sources(context))
    before = _pair(functions, _measure(context, context.base)[1]) if context.base and functions else {}
    reply.findings = [_finding(function, before.get(function), limit) for function in functions]
    total = sum(data.functions for data in reply.data.values())
    measured = f"{count(total, 'function')} in {count(len(reply.examined), 'file')}"
    return analysis.outcome(f"{measured}; the limit is {limit}", reply)


def _measure(context: Context, project: Project) -> tuple[Reply[Measures], list[ComplexFunction]]:
    reply = analysis.analyse_each(context, project, RadonJob(limit=context.settings.max_complexity))
    return reply, [function for path in sorted(reply.data) for function in reply.data[path].too_complex]


def _pair(new: list[ComplexFunction], old: list[ComplexFunction]) -> dict[ComplexFunction, ComplexFunction]:
    """Each old function stands for one new one at most, so a second copy is new."""
    pairs: dict[ComplexFunction, ComplexFunction] = {}
    for key in _SAME:
        for function in new:
            twin = next((other for other in old if key(other) == key(function)), None)
            if twin and function not in pairs:
                pairs[function] = twin
                old.remove(twin)
    return pairs


def _finding(function: ComplexFunction, before: ComplexFunction | None, limit: int) -> Finding:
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
    return finding.excused("base") if before and not grown else finding
