"""Stage 5: who writes each function, and what sends it back to them."""

import ast
import re
from collections.abc import Sequence
from graphlib import TopologicalSorter

from ...core.errors import BlockedError
from ...gates.results import Report
from ...rules import emit
from ...rules.model import Module, Operation
from ..build import Build
from ..coder.attempt import Task, blocking_in
from ..coder.loop import write_function
from ..runs.session import Session


def require_coder(session: Session, module: Module) -> None:
    """Said before the first approval, so that nobody reviews rules that cannot be built."""
    for operation in module.operations:
        if emit.needs_lowering(module, operation) and emit.lower(module, operation) is None:
            raise BlockedError(
                f"The rules of `{operation.name}` give no formula for its result, and a service needs one.",
                'Write `result == …`, or for a new code `result not in TABLE and matches(result, "…")`.',
            )
        if session.settings.coder == "rules" and emit.lower(module, operation) is None:
            raise BlockedError(
                f"The rules of `{operation.name}` give no formula for its result, so it needs a model.",
                f"Use `forge continue {session.report.run} --coder auto`, or write its rules as `result == …`.",
            )


def write_all(session: Session, build: Build) -> None:
    for operation in build.module.operations:
        by_rules = session.settings.coder != "model" or emit.needs_lowering(build.module, operation)
        if by_rules and (source := emit.lower(build.module, operation)) is not None:
            build.functions[operation.name] = source
            written = session.report.operation(operation.name)
            written.written_by, written.attempts = "rules", 1
    for operation in _callees_first(build.module):
        if operation.name not in build.functions:
            write_function(session, build, Task(operation))


def take_findings(session: Session, build: Build, verdict: Report) -> bool:
    """Have the functions at fault rewritten. False if no coder can mend what blocks."""
    rewritten = False
    for operation in _callees_first(build.module) if session.settings.coder != "rules" else ():
        source = build.functions[operation.name]
        # No rewrite makes up for too few examples.
        findings = tuple(
            each for each in blocking_in(verdict, source) if each[0] != "mutmut" or not operation.described
        )
        if findings:
            write_function(session, build, Task(operation, previous=source, findings=findings))
            rewritten = True
    return rewritten


def take_feedback(session: Session, build: Build, feedback: str) -> None:
    """Feedback goes to the operations that it names, or to all."""
    if session.settings.coder == "rules":
        raise BlockedError(
            "The code was rejected, and `--coder rules` has only one way to write it.",
            f"`forge continue {session.report.run} --coder auto` gives the feedback to a model.",
        )
    operations = _callees_first(build.module)
    if not operations:
        raise BlockedError("The code was rejected, and all of it follows from the rules.", "Change the rules instead.")
    words = set(re.findall(r"\w+", feedback))
    targets = [operation for operation in operations if operation.name in words] or operations
    for operation in targets:
        build.feedback.setdefault(operation.name, []).append(feedback)
        previous = build.functions[operation.name]
        write_function(session, build, Task(operation, previous=previous, may_stay=len(targets) > 1))


def _callees_first(module: Module) -> Sequence[Operation]:
    """Those that a model may write. One whose rules call another comes after it, so that its code may call it too."""
    names = {operation.name for operation in module.operations}
    calls = {operation.name: sorted(_names_in(operation) & names - {operation.name}) for operation in module.operations}
    ordered = map(module.operation, TopologicalSorter(calls).static_order())
    return [operation for operation in ordered if not emit.needs_lowering(module, operation)]


def _names_in(operation: Operation) -> set[str]:
    expressions = [let.value for let in operation.lets]
    expressions += [part for rule in operation.rules for part in (rule.condition, rule.outcome) if part]
    calls = (node.func for expression in expressions for node in ast.walk(expression) if isinstance(node, ast.Call))
    return {function.id for function in calls if isinstance(function, ast.Name)}
