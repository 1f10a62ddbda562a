"""Who writes each function of a module's rules, how an attempt is checked, and what sends a function back."""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from graphlib import TopologicalSorter

from ...core.errors import BlockedError
from ...core.findings import Finding
from ...models.protocol import Reply
from ...rules import emit
from ...rules.model import Module, Operation
from ..build import Build
from ..coder.attempt import Attempt, Task, failure_of
from ..coder.extract import defined_names, function_from
from ..coder.loop import keep_trying
from ..coder.prompt import request_for
from ..coder.retry import Unusable
from ..results import Authorship, GateRun, blames_tests
from ..runs.session import Session
from ..testing import run_tests
from .gate import check_function
from .package import code_and_tests


def require_coder(session: Session, module: Module) -> None:
    """Said before the first approval, so that nobody reviews rules that cannot be built."""
    for operation in module.operations:
        if not operation.is_plain_function:
            raise BlockedError(
                f"`{operation.symbol}` is a method or uses an ENUM, and those describe code that exists.",
                "To build it, write a plain operation and a `Literal`. To check your code, run `forge rules tests`.",
            )
        if emit.needs_lowering(module, operation) and emit.lower(module, operation) is None:
            raise BlockedError(
                f"The rules of `{operation.name}` give no formula for its result, and a service needs one.",
                'Write `result == …`, or for a new code `result not in TABLE and matches(result, "…")`.',
            )
        if session.settings.coder == "rules" and emit.lower(module, operation) is None:
            raise BlockedError(
                f"The rules of `{operation.name}` give no formula for its result, so it needs a model.",
                f"Use `forge continue {session.run} --coder auto`, or write its rules as `result == …`.",
            )


def write_all(session: Session, build: Build) -> Build:
    for operation in build.module.operations:
        by_rules = session.settings.coder != "model" or emit.needs_lowering(build.module, operation)
        if by_rules and (source := emit.lower(build.module, operation)) is not None:
            build = _with_function(session, build, source, Authorship(operation.name, "rules", 1))
    for operation in _callees_first(build.module):
        if operation.name not in build.functions:
            build = write_function(session, build, Task(operation))
    return build


def write_function(session: Session, build: Build, task: Task) -> Build:
    """Have a model write a function that passes its checks, or raise BlockedError."""
    name = task.operation.name
    attempt, author = keep_trying(
        session,
        build.authors.get(name, Authorship(name)),
        partial(request_for, build, task),
        partial(_check_reply, session, build, task),
        [build.rules_text, build.tests, build.functions],
    )
    if _is_same(attempt.source, task.previous):
        return _with_function(session, build, task.previous, author)
    return _with_function(session, build, attempt.source, replace(author, written_by="model"))


def take_findings(session: Session, build: Build, gates: GateRun) -> Build | None:
    """Have the functions at fault rewritten. None if no coder can mend what blocks."""
    rewritten = None
    for operation in _callees_first(build.module) if session.settings.coder != "rules" else ():
        source = build.functions[operation.name]
        # No rewrite makes up for too few examples.
        if faults := tuple(
            each for each in _faults_in(gates, source) if not (blames_tests(each) and operation.described)
        ):
            rewritten = write_function(session, rewritten or build, Task(operation, source, faults))
    return rewritten


def take_feedback(session: Session, build: Build, feedback: str) -> Build:
    """Feedback goes to the operations that it names, or to all."""
    if session.settings.coder == "rules":
        raise BlockedError(
            "The code was rejected, and `--coder rules` has only one way to write it.",
            f"`forge continue {session.run} --coder auto` gives the feedback to a model.",
        )
    operations = _callees_first(build.module)
    if not operations:
        raise BlockedError("The code was rejected, and all of it follows from the rules.", "Change the rules instead.")
    words = set(re.findall(r"\w+", feedback))
    targets = [operation for operation in operations if operation.name in words] or operations
    for operation in targets:
        name = operation.name
        build = replace(build, feedback={**build.feedback, name: [*build.feedback.get(name, ()), feedback]})
        build = write_function(session, build, Task(operation, build.functions[name], may_stay=len(targets) > 1))
    return build


def _with_function(session: Session, build: Build, source: str, author: Authorship) -> Build:
    authors = {**build.authors, author.name: session.publish(author)}
    return replace(build, functions={**build.functions, author.name: source}, authors=authors)


def _check_reply(session: Session, build: Build, task: Task, reply: Reply, earlier: list[Attempt]) -> Attempt:
    source = function_from(reply, build, task.operation)
    if _is_same(source, task.previous):
        if task.may_stay:
            return Attempt(source, ())
        raise Unusable("the reply leaves the code as it was")
    if any(_is_same(source, attempt.source) for attempt in earlier):
        raise Unusable("the reply repeats code that has already failed")
    return _check_source(session, build, task.operation, source)


def _check_source(session: Session, build: Build, operation: Operation, source: str) -> Attempt:
    """The function's tests first, then types, complexity and proofs."""
    rules = {emit.test_id(build.module, operation, rule): rule.label for rule in operation.rules}
    with session.staged(code_and_tests(session, build, {operation.name: source})) as root:
        verdicts = run_tests(session, root, list(rules))
        failed = {rules[test]: verdict for test, verdict in verdicts.items() if verdict.status != "passed"}
        if failed:
            faults = tuple(dict.fromkeys(failure_of(label, verdict) for label, verdict in failed.items()))
            return Attempt(source, faults, len(rules) - len(failed))
        gates = check_function(session, root, operation.name)
    return Attempt(source, tuple(_faults_in(gates, source)), len(rules))


def _faults_in(gates: GateRun, source: str) -> list[Finding]:
    own = defined_names(source)
    return [each for each in gates.faults if each.symbol.partition(".")[0] in own]


def _is_same(source: str, other: str) -> bool:
    return "".join(source.split()) == "".join(other.split())


def _callees_first(module: Module) -> Sequence[Operation]:
    """The operations that a model may write. Each comes after those that its rules call, so that its code can too."""
    names = {operation.name for operation in module.operations}
    calls = {operation.name: sorted(_names_in(operation) & names - {operation.name}) for operation in module.operations}
    ordered = map(module.operation, TopologicalSorter(calls).static_order())
    return [operation for operation in ordered if not emit.needs_lowering(module, operation)]


def _names_in(operation: Operation) -> set[str]:
    expressions = [let.value for let in operation.lets]
    expressions += [part for rule in operation.rules for part in (rule.condition, rule.outcome) if part]
    calls = (node.func for expression in expressions for node in ast.walk(expression) if isinstance(node, ast.Call))
    return {function.id for function in calls if isinstance(function, ast.Name)}
