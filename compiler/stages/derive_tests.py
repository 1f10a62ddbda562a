"""Stage 4: one test for each rule, compiled without a model, seen to fail, and tried on mutated rules."""

from typing import Any

from ...core.errors import BlockedError, ServiceError
from ...core.text import count, tail
from ...gates.results import Report
from ...rules import emit
from ...rules.evaluate import Evaluator
from ...rules.state import context
from ...rules.values import from_json, to_json
from ..build import Build
from ..formatters import formatted
from ..results import RuleMutation
from ..runs.session import Progress, Session
from ..testing import Verdict, run_tests

_UNREACHED = ("Unable to satisfy assumptions", "no state was found in which this rule applies")


def derive(session: Session, build: Build) -> None:
    inputs = [build.rules_text, build.guarded]
    derived = session.stage("tests", inputs, lambda progress: _derive(session, build, progress))
    build.tests = derived["files"]
    _add_inputs(build, derived["inputs"])
    mutation = session.report.rule_mutation = RuleMutation(killed=derived["killed"], total=derived["total"])
    if 100 * mutation.killed < session.settings.min_mutation_score * mutation.total:
        raise BlockedError(
            f"The tests tell only {mutation.killed} of {mutation.total} mutated rules from the approved ones.",
            "Add EXAMPLE rules at the boundaries, or tighten the outcomes.",
        )


def strengthen(session: Session, build: Build, verdict: Report) -> bool:
    """Add the inputs on which the rules refuse a surviving mutant. False if there are none that are new."""
    found = [each for gate in verdict.gates if gate.name == "mutmut" for each in gate.facts.get("inputs", ())]
    added = _add_inputs(build, found)
    if added:
        session.remember("told", found, lambda: session.notify(f"{count(added, 'input')} joined the tests."))
        inputs = [build.tests, found]
        build.tests = session.remember("stronger", inputs, lambda: _files(session, build))
    return bool(added)


def _derive(session: Session, build: Build, progress: Progress) -> dict[str, Any]:
    module = build.module
    mutation = emit.mutation_check(module)
    inputs = [
        {"operation": operation.name, "rule": rule.label, "arguments": to_json(dict(arguments))}
        for operation in module.operations
        for rule in operation.rules
        for arguments in mutation.extra.get(rule.label, ())
    ]
    _add_inputs(build, inputs)
    files = _files(session, build)
    tests = [rule.test for rule in session.report.rules]
    with session.staged(files | emit.package(module, {})) as root:
        for test, verdict in run_tests(session, root, tests).items():
            _require_red(session, test, verdict)
    caught = f"; {mutation.killed} of {mutation.total} mutated rules caught" * bool(mutation.total)
    progress.summary = f"{len(tests)} seen to fail{caught}"
    return {"files": files, "inputs": inputs, "killed": mutation.killed, "total": mutation.total}


def _require_red(session: Session, test: str, verdict: Verdict) -> None:
    if verdict.status == "passed":
        raise BlockedError(f"{test} passes with no code, so it checks nothing.", "Restate its rule.")
    if any(words in verdict.message for words in _UNREACHED):
        label = next(rule.id for rule in session.report.rules if rule.test == test)
        raise BlockedError(
            f"No input was found where {label} applies, so nothing can test it.",
            "Add an EXAMPLE that it applies to, or remove the rule if it never applies.",
        )
    if verdict.status != "failed" or "NotImplementedError" not in verdict.result.explanation:
        raise ServiceError(f"{test} did not fail for want of code:\n{tail(verdict.text)}")


def _files(session: Session, build: Build) -> dict[str, str]:
    files = emit.tests(build.module, build.inputs, guarded=build.guarded)
    return formatted(files, build.module.name, session.scratch)


def _add_inputs(build: Build, found: list[dict[str, Any]]) -> int:
    evaluator, added = Evaluator(build.module), 0
    for each in found:
        operation = build.module.operation(each["operation"])
        parameters = (*operation.parameters, *context(build.module, operation))
        arguments = {p.name: from_json(evaluator, p.type, each["arguments"][p.name]) for p in parameters}
        known = build.inputs.setdefault(each["rule"], [])
        if arguments not in known:
            known.append(arguments)
            added += 1
    return added
