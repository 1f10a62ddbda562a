"""One test for each rule, compiled without a model, seen to fail, and tried on mutated rules."""

from dataclasses import replace
from typing import Any

from ...core.errors import BlockedError, ServiceError
from ...core.text import count, tail
from ...rules import emit
from ...rules.evaluate import Evaluator
from ..build import Build
from ..formatters import formatted
from ..results import CheckedRules, GateRun, RuleMutation
from ..runs.session import Progress, Session
from ..solving import mutate_rules, read_input
from ..testing import Verdict, run_tests

_UNREACHED = ("Unable to satisfy assumptions", "no state was found in which this rule applies")


def derive_tests(session: Session, rules: CheckedRules, *, guarded: bool = True) -> Build:
    build = Build(rules.module, rules.rules_text, guarded=guarded)
    derived = session.stage(
        "tests", [build.rules_text, guarded], lambda progress: _derive(session, rules, build, progress)
    )
    mutation = session.publish(RuleMutation(killed=derived["killed"], total=derived["total"]))
    if 100 * mutation.killed < session.settings.min_mutation_score * mutation.total:
        raise BlockedError(
            f"The tests tell only {mutation.killed} of {mutation.total} mutated rules from the approved ones.",
            "Add EXAMPLE rules at the boundaries, or tighten the outcomes.",
        )
    return replace(_with_inputs(build, derived["inputs"]), tests=derived["files"])


def strengthen_tests(session: Session, build: Build, gates: GateRun) -> Build | None:
    """Add the inputs on which the rules refuse a surviving mutant. None if there are none that are new."""
    found = gates.killing_inputs
    wider = _with_inputs(build, found)
    if not (added := sum(map(len, wider.inputs.values())) - sum(map(len, build.inputs.values()))):
        return None
    session.remember("told", found, lambda: session.notify(f"{count(added, 'input')} joined the tests."))
    return replace(wider, tests=session.remember("stronger", [build.tests, found], lambda: _files(session, wider)))


def _derive(session: Session, rules: CheckedRules, build: Build, progress: Progress) -> dict[str, Any]:
    module = build.module
    checks = [mutate_rules(module, operation) for operation in module.operations]
    killed, total = (sum(each[figure] for each in checks) for figure in ("killed", "total"))
    inputs = [found for each in checks for found in each["inputs"]]
    files = _files(session, _with_inputs(build, inputs))
    tests = {rule.test: rule.id for rule in rules.rules}
    with session.staged(files | emit.package(module, {})) as root:
        for test, verdict in run_tests(session, root, list(tests), red=True).items():
            _require_red(tests[test], test, verdict)
    caught = f"; {killed} of {total} mutated rules caught" if total else ""
    progress.summary = f"{len(tests)} seen to fail{caught}"
    return {"files": files, "inputs": inputs, "killed": killed, "total": total}


def _require_red(label: str, test: str, verdict: Verdict) -> None:
    if verdict.status == "passed":
        raise BlockedError(f"{test} passes with no code, so it checks nothing.", "Restate its rule.")
    if any(words in verdict.message for words in _UNREACHED):
        raise BlockedError(
            f"No input was found where {label} applies, so nothing can test it.",
            "Add an EXAMPLE that it applies to, or remove the rule if it never applies.",
        )
    if verdict.status != "failed" or "NotImplementedError" not in verdict.result.explanation:
        raise ServiceError(f"{test} did not fail for want of code:\n{tail(verdict.text)}")


def _files(session: Session, build: Build) -> dict[str, str]:
    files = emit.tests(build.module, build.inputs, guarded=build.guarded)
    return formatted(files, build.module.name, session.scratch)


def _with_inputs(build: Build, found: list[dict[str, Any]]) -> Build:
    evaluator, inputs = Evaluator(build.module), {rule: list(known) for rule, known in build.inputs.items()}
    for each in found:
        arguments = read_input(evaluator, build.module.operation(each["operation"]), each["arguments"])
        known = inputs.setdefault(each["rule"], [])
        if arguments not in known:
            known.append(arguments)
    return replace(build, inputs=inputs)
