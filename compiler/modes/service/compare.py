"""A service's old rules beside its new: the delta, and calls whose outcome changes."""

import difflib
import re
from collections.abc import Iterator
from contextlib import suppress

from ....core.errors import BlockedError, ForgeError
from ....project.differential import Suite
from ....project.outline import Outline
from ....rules import emit
from ....rules.emit.checks.inputs import boundary_inputs
from ....rules.evaluate import Evaluator, Undefined
from ....rules.format import format_rules, rule_text
from ....rules.model import Arguments, Module, Operation
from ....rules.state import context
from ....rules.values import from_json, to_json
from ...results import Difference, MarkedDelta, MarkedRule, RuleReport
from ...rule_text import declarations, example, let_text
from ...solving import recall_inputs
from ...stages.design import design_of
from ...stages.own_rules import OwnRules
from ...stages.run_tests import run_suite
from ...workspace import Changes, Workspace
from .upgrade import is_outdated

_SHOWN = 3
"""Differences for each operation."""


def state_of(module: Module) -> object:
    """All that the states in a test depend on."""
    return design_of(module).model_dump(include={"tables", "invariants", "caller"}), declarations(module)


def changed_operations(own: OwnRules) -> list[str]:
    """The operations of the new rules that are new, or that say or do something else."""
    before = {each.name: _meaning(own.old, each) for each in own.old.operations}
    return [each.name for each in own.new.operations if before.get(each.name) != _meaning(own.new, each)]


def changed_names(own: OwnRules) -> list[str]:
    """The declarations that the approved delta changes. The API may change there."""
    written = set(re.findall(r"\w+", " ".join(_changed_lines(own.text, own.checked.rules_text))))
    declared = {each.name for each in (*own.old.operations, *own.old.records, *own.old.errors)} | {*own.old.aliases}
    constants = {entity.table.upper() for entity in own.old.entities if entity.table in written}
    return sorted({*changed_operations(own), *(written & declared), *constants, *_derived_names(own)})


def _derived_names(own: OwnRules) -> Iterator[str]:
    """What the new rules change or remove in the code around the operations and, in an upgrade, all of that code."""
    new, is_upgrade = emit.service_files(own.new), is_outdated(own.work, own.old)
    for path, text in emit.service_files(own.old).items():
        if re.fullmatch(r"src/.+\.py", path):
            module = path[4:-3].replace("/", ".")
            if is_upgrade or path not in new:
                yield module
            elif text != new[path]:
                yield from (f"{module}.{name}" for name in Outline(new[path]).changed_from(Outline(text)))


def mark_rules(work: Workspace, own: OwnRules, new_tests: Changes, losses: list[str]) -> MarkedDelta:
    """A rule's test is named only if the old code was seen to take it as the mark says."""
    rules = own.checked.rules
    lines = _delta_lines(work, own)
    paths = sorted({rule.test.partition("::")[0] for rule in rules})
    suite = run_suite(work, "new tests on the old code", new_tests, tests=paths)
    old = {rule.label: rule_text(rule) for operation in own.old.operations for rule in operation.rules}
    signatures = {each.signature for each in own.old.operations}  # Under a new one, every test fails: the text decides.
    changed = [name for name in changed_operations(own) if own.new.operation(name).signature in signatures]
    marked = [_mark(rule, old.get(rule.id, ""), rule.operation in changed, suite) for rule in rules]
    checks = [
        *lines,
        "The solver finds no gap or conflict in the new rules, and no call that breaks an invariant.",
        *(f"The migration destroys data. {loss}" for loss in losses),
    ]
    return work.session.publish(MarkedDelta([*marked, *own.removed()], checks))


def _delta_lines(work: Workspace, own: OwnRules) -> list[str]:
    if lines := _changed_lines(own.text, own.checked.rules_text):
        return [f"In {own.path}:", *lines]
    if is_outdated(work, own.old):
        return [f"{own.path} stays as it is."]
    raise BlockedError("The rules come out as they were.", "Nothing was changed. Say more exactly what should.")


def differences(work: Workspace, own: OwnRules) -> list[Difference]:
    def compute() -> list[dict[str, str]]:
        recall_inputs(own.old)
        shared = {each.name for each in own.old.operations}.intersection(changed_operations(own))
        found = (list(dict.fromkeys(_differences(own.old, own.new, name)))[:_SHOWN] for name in sorted(shared))
        return [{"call": call, "old": old, "new": new} for each in found for call, old, new in each]

    return [
        Difference(**each) for each in work.session.remember("differences", [own.text, own.checked.rules_text], compute)
    ]


def _meaning(module: Module, operation: Operation) -> object:
    lets = map(let_text, (*module.lets, *operation.lets))
    return operation.signature, list(map(rule_text, operation.rules)), emit.lower(module, operation) or list(lets)


def _changed_lines(old: str, new: str) -> list[str]:
    lines = difflib.unified_diff(format_rules(old).splitlines(), new.splitlines(), n=0, lineterm="")
    return [f"{line[0]} {line[1:].strip()}" for line in list(lines)[2:] if line[0] != "@" and line[1:].strip()]


def _mark(rule: RuleReport, was: str, operation_changes: bool, suite: Suite) -> MarkedRule:
    fails = rule.is_among(suite.failed)
    stays = was == rule.text and not (operation_changes and fails)
    return MarkedRule.of(rule, was, is_changed=not stays, is_tested=rule.test in suite.passed if stays else fails)


def _differences(old: Module, new: Module, name: str) -> Iterator[tuple[str, str, str]]:
    """On the inputs beside each version's boundaries that the other version can take too."""
    evaluators = [Evaluator(old), Evaluator(new)]
    found = (inputs for each in (new, old) for inputs in boundary_inputs(each, each.operation(name)).values())
    for arguments in sorted((each for inputs in found for each in inputs), key=lambda each: len(repr(each))):
        with suppress(ValueError, LookupError, Undefined, ForgeError):
            before, after = (
                example(evaluator, module, module.operation(name), _carried(evaluator, module, name, arguments))
                for evaluator, module in zip(evaluators, (old, new), strict=True)
            )
            if before.outcome != after.outcome and not (before.outcome[:3] == after.outcome[:3] == "may"):
                yield f"{after.call} given {after.given}".removesuffix(" given "), before.outcome, after.outcome


def _carried(evaluator: Evaluator, module: Module, name: str, arguments: Arguments) -> Arguments:
    operation, given = module.operation(name), to_json(dict(arguments))
    parameters = (*operation.parameters, *context(module, operation))
    return {each.name: from_json(evaluator, each.type, given[each.name]) for each in parameters}
