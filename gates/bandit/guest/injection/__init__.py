"""Outside data that reaches `eval`, `exec`, a pickle, `yaml.load` or the text of SQL, through any file."""

import ast
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from .....sandbox.guest.source import base_name
from ....guest.reply import Reply
from ....guest.source import own_lines
from .. import InjectionJob, TracedFault
from ..nosec import is_silenced
from .expressions import Outside, Value
from .flow import Flow
from .program import Program
from .sinks import SQL, Sink, find_sinks, looks_like_sql
from .strings import literal, parts

_LONGEST = 20_000
"""Steps of one search. What it has not cleared by then counts as outside data."""
_Splices = tuple[ast.AST, ...]
"""The expressions that build strings on the way to a value, outermost first."""


def analyse(job: InjectionJob) -> Reply[list[TracedFault]]:
    reply = Reply[list[TracedFault]]()
    program = Program(job.root, job.modules, reply.unchecked)
    flow, faults = Flow(program, set(job.project_files)), {}
    for source in filter(None, map(program.load, job.files)):
        for sink in find_sinks(program, source):
            for fault in _faults(flow, sink):
                faults.setdefault((program.statement(fault.node), sink.code), fault)
        reply.examined.append(source.path)
    for (_, code), fault in faults.items():
        _report(program, code, fault, reply)
    return reply


@dataclass(frozen=True)
class _Fault:
    node: ast.AST
    message: str
    around: _Splices = ()
    """The strings that it becomes part of. A comment on any of them silences it."""


@dataclass
class _Trace:
    outside: list[tuple[Outside, _Splices]] = field(default_factory=list)
    texts: dict[_Splices, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The literals in each outermost string."""


def _trace(flow: Flow, sink: Sink, data: ast.expr) -> _Trace:
    start = Value(data, spliced=not sink.is_statement)
    due: deque[tuple[Value | Outside, _Splices]] = deque(
        (each, ()) for each in (flow.file(start, data) if sink.is_path else [start])
    )
    trace, seen = _Trace(), set()
    while due:
        step, splices = due.popleft()
        if isinstance(step, Outside) or _is_spent(trace, len(seen), splices):
            trace.outside.append((step if isinstance(step, Outside) else Outside("a long chain of values"), splices))
        elif (key := (step, splices[:1], splices[-1:])) not in seen:
            seen.add(key)
            trace.texts[splices[:1]].append(literal(step.node))
            due += ((each, _through(step, splices)) for each in flow.sources(step))
    return trace


def _is_spent(trace: _Trace, steps: int, splices: _Splices) -> bool:
    """A text that the search meets just before its limit still gets a few steps, in which its constants are found."""
    return steps > _LONGEST and (not splices or len(trace.texts[splices[:1]]) > _LONGEST // 50)


def _through(step: Value, splices: _Splices) -> _Splices:
    return splices if step.bound or parts(step.node) is None else (*splices, step.node)


def _faults(flow: Flow, sink: Sink) -> Iterator[_Fault]:
    trace = _trace(flow, sink, sink.data) if sink.data else _Trace([(Outside("whatever it is called with"), ())])
    for outside, splices in trace.outside:
        if sink.code != SQL:
            yield _Fault(sink.node, f"`{sink.name.removeprefix('builtins.')}` is given outside data: {outside.what}.")
        elif not sink.is_statement or (splices and _is_sql(sink, trace.texts[splices[:1]])):
            place = _innermost(flow.program, splices) if splices else sink.node
            yield _Fault(place, f"SQL is built from outside data: {outside.what}.", splices)


def _is_sql(sink: Sink, texts: list[str]) -> bool:
    return any(re.search(r"[\w'=]", text) if sink.is_certain else looks_like_sql(text) for text in texts)


def _innermost(program: Program, splices: _Splices) -> ast.AST:
    """Where the data meets text of the statement, which is the place to mend."""
    source = program.source(splices[0])
    worded = [node for node in splices if base_name(node) != "join" and any(map(literal, parts(node) or ()))]
    return next((node for node in reversed(worded) if program.source(node) is source), splices[0])


def _lines(program: Program, node: ast.AST) -> range:
    statement = program.statement(node)
    return own_lines(node if hasattr(statement, "body") and isinstance(node, ast.expr) else statement)


def _report(program: Program, code: str, fault: _Fault, reply: Reply[list[TracedFault]]) -> None:
    assert isinstance(fault.node, ast.expr | ast.stmt)
    source, own = program.source(fault.node), _lines(program, fault.node)
    around = [line for node in fault.around if program.source(node) is source for line in _lines(program, node)]
    finding = source.finding_at(fault.node, code=code, message=f"{fault.message} (HIGH)")
    reply.report(finding, silenced=is_silenced(source, code, {*own, *around}))
    reply.data.setdefault(source.path, []).append(TracedFault(code, own[0], own[-1]))
