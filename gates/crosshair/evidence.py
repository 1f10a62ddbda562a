"""Grade each rule by what the code was shown to do. Contracts and tests are made afresh, never read from disk."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...core.findings import Finding
from ...core.text import count
from ...rules import emit
from ...rules.format import rule_text
from ...rules.model import Module, Operation, Rule
from .bench import Bench, Facts, verdict
from .contracts import unfinished
from .drift import rules_in_force
from .tally import Tally

BOUND = 3
"""The largest collection or string in a bounded proof. The number of paths grows exponentially with it."""


@dataclass
class _Case:
    path: str
    module: Module
    operation: Operation
    rule: Rule
    folder: Path
    contracts: list[tuple[str, str]]
    """The file and function of the unbounded contract, and then of the bounded one."""
    proofs: list[Facts] = field(default_factory=list)
    test: Facts = field(default_factory=dict)

    @property
    def request(self) -> Facts:
        return {
            "module": self.module.name,
            "operation": self.operation.name,
            "names": [operation.name for operation in self.module.operations],
            "attempts": self.contracts,
            "folder": str(self.folder),
            "test": emit.test_id(self.module, self.operation, self.rule),
        }

    @property
    def needs_test(self) -> bool:
        is_proved = [verdict(proof) for proof in self.proofs] == ["confirmed"]
        return not is_proved and all("definition" in proof and verdict(proof) != "refuted" for proof in self.proofs)


def judge_rules(bench: Bench, tally: Tally) -> None:
    modules = rules_in_force(bench.context, tally)
    folders = {path: bench.folder / f"rules{at}" for at, path in enumerate(modules)}
    cases = [case for path, module in modules.items() for case in _cases(bench, folders[path], path, module)]
    _prove(bench, cases)
    _test(bench, [case for case in cases if case.needs_test])
    for case in cases:
        _grade(bench, tally, case, f"{case.module.name}.{case.rule.label}" if len(modules) > 1 else case.rule.label)


def _cases(bench: Bench, folder: Path, path: str, module: Module) -> Iterator[_Case]:
    folder.mkdir()
    contracts: dict[str, dict[str, tuple[str, str]]] = {}
    for bound in (None, BOUND):
        made, file = emit.contracts(module, bound), folder / f"contracts_{bound}.py"
        file.write_text(made.source, encoding="utf-8")
        sources = _function_sources(made.source)
        for function, (_, label) in made.functions.items():
            # A bound changes nothing for an operation that takes only numbers.
            contracts.setdefault(label, {}).setdefault(sources[function], (str(file), function))
    wanted = bench.context.functions
    for operation in module.operations:
        for rule in operation.rules if wanted is None or operation.name in wanted else ():
            yield _Case(path, module, operation, rule, folder, list(contracts.get(rule.label, {}).values()))


def _function_sources(source: str) -> dict[str, str]:
    return {node.name: ast.dump(node) for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)}


def _prove(bench: Bench, cases: list[_Case]) -> None:
    if cases:
        for case, proofs in zip(cases, bench.ask("proofs", rules=[case.request for case in cases]), strict=True):
            case.proofs = proofs


def _test(bench: Bench, cases: list[_Case]) -> None:
    if not cases:
        return
    for folder, module in {case.folder: case.module for case in cases}.items():
        for path, text in emit.tests(module).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
    for case, facts in zip(cases, bench.ask("tests", rules=[case.request for case in cases]), strict=True):
        case.test = facts


def _grade(bench: Bench, tally: Tally, case: _Case, name: str) -> None:
    grade = ""
    if fault := _fault(bench, case):
        findings = tally.unchecked if fault.code in ("import-failed", "proof-unfinished") else tally.findings
        if fault not in findings:
            findings.append(fault)
    else:
        tally.evidence[name] = _evidence(case, bench.context.settings.proof_seconds)
        grade = tally.evidence[name]["grade"]
    tally.grades["rule"][grade] += 1


def _fault(bench: Bench, case: _Case) -> Finding | None:
    """What keeps the rule from a grade, if anything does."""
    runs = [*case.proofs, *filter(None, [case.test])]
    if "definition" not in runs[-1]:
        return _not_found(bench, case, runs[-1])
    file, line = runs[-1]["definition"]
    path, line = (bench.original(file), line) if bench.original(file) else (case.path, case.rule.line)
    here = Finding(code="", message="", path=path, line=line, symbol=case.operation.name)
    if verdict(runs[-1]) == "refuted" or "failure" in runs[-1]:
        return _broken(bench, here, case, runs[-1])
    return next((unfinished(bench, here, run) for run in runs if verdict(run) == "died"), None)


def _not_found(bench: Bench, case: _Case, facts: Facts) -> Finding:
    name = case.module.name
    if missing := facts.get("missing"):
        return Finding(
            code="operation-missing",
            message=f"The rules describe {', '.join(f'`{name}.{each}`' for each in missing)}, which the project lacks.",
            help=f"Every operation must be importable from `{name}`, which the MODULE line names.",
            path=case.path,
            line=case.module.operation(missing[0]).line,
            identity=f"{name} {missing}",
        )
    return Finding(
        code="import-failed",
        message=f"The rules were not checked: importing `{name}` {bench.plain(facts['died'])}.",
        help="Make it import without effects, and declare what it needs.",
        path=case.path,
    )


def _broken(bench: Bench, here: Finding, case: _Case, facts: Facts) -> Finding:
    rule, detail = case.rule, f"{case.rule.label}: {rule_text(case.rule)}"
    if "failure" in facts:
        how, detail = "its test fails", f"{detail}\n{bench.plain(facts['failure'])}"
    else:
        how = f"{facts['call']} {facts['outcome']}" if "outcome" in facts else facts["message"]
    return replace(
        here,
        code="rule-broken",
        message=f"`{here.symbol}` breaks rule {rule.label}: {bench.plain(how)}.",
        help=f"Correct the code, or change the rule at {case.path}:{rule.line}.",
        detail=detail,
        identity=f"{case.module.name}.{here.symbol} {rule_text(rule)}",
    )


def _evidence(case: _Case, seconds: float) -> dict[str, str]:
    verdicts = [verdict(proof) for proof in case.proofs]
    if verdicts == ["confirmed"]:
        return {"grade": "proved", "detail": "CrossHair confirmed it on all paths"}
    if "confirmed" in verdicts:
        detail = f"CrossHair confirmed it for collections and strings of up to {BOUND} items; its test passed"
        return {"grade": "proved_bounded", "detail": detail}
    budget = f"{seconds * len(verdicts):g} s of CPU time"
    if "unknown" in verdicts:
        paths = count(sum(proof.get("paths", 1) for proof in case.proofs), "path")
        return {
            "grade": "tested",
            "detail": f"its test passed; CrossHair found no counterexample on {paths} in {budget}",
        }
    reach = f"; CrossHair reached no input for it within {budget}" if verdicts else ""
    return {"grade": "tested", "detail": f"its test passed{reach}"}
