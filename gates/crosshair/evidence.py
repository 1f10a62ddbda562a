"""Grade each rule by what the code was shown to do. Contracts and tests are made afresh, never read from disk."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import product

from ...core.findings import Finding
from ...core.text import count
from ...project.state import Entry, Reach, State
from ...rules import emit
from ...rules.format import rule_text
from ...rules.lift import Linked, Refused
from ...rules.meaning import about, meaning
from ...rules.model import Arguments, Module, Operation, Rule
from ...rules.prove import Proof, prove
from ...rules.state import is_stateful
from ..results import RuleEvidence
from .client import Client, abridge, describe_trial, unprovable, verdict
from .contracts import unfinished
from .drift import meanings, rules_in_force
from .guest.records import Facts, ProofsJob, RuleItem, RuleTestsJob, TrialsJob
from .lifting import Linker, for_guest, lifted_evidence
from .tally import Tally
from .trials import trial_of

BOUND = 3
"""The largest collection or string in a bounded proof. The number of paths grows exponentially with it."""


@dataclass
class _Case:
    path: str
    module: Module
    operation: Operation
    rule: Rule
    folder: str
    """Where the module's contracts and tests are written."""
    name: str
    key: object
    reach: Reach
    linked: Linked | None
    lifted: Proof | None = None
    """What the solver found of the operation's lifted code."""
    contracts: list[tuple[str, str]] = field(default_factory=list)
    """The file and function of the unbounded contract, and then of the bounded one."""
    limit: str = ""
    """For a rule about tables, which has only a bounded contract: the inputs that it is confined to."""
    proofs: Sequence[Facts] = ()
    test: Facts | None = None
    trial: Facts = field(default_factory=Facts)
    """The trial of the whole operation."""

    @property
    def item(self) -> RuleItem:
        return RuleItem(
            module=self.module.name,
            operation=self.operation.symbol,
            names=[operation.symbol for operation in self.module.operations],
            attempts=self.contracts,
            has_tables=bool(self.limit),
            stateful=bool(self.reach.state),
            folder=self.folder,
            test=emit.test_id(self.module, self.operation, self.rule),
            lifted=for_guest(self.linked) if self.lifted and self.linked else None,
        )

    @property
    def has_tables(self) -> bool:
        return is_stateful(self.module, self.operation)

    @property
    def counterexamples(self) -> list[Arguments]:
        """The solver's, for the whole operation. They are replayed on the real code, and only so become findings."""
        found = self.lifted.rules.values() if self.lifted else ()
        return [each.counterexample for each in found if each.counterexample is not None]

    @property
    def suspects(self) -> list[Arguments]:
        """That of this rule alone."""
        found = self.lifted and self.lifted.rules.get(self.rule.label)
        return [found.counterexample] if found and found.counterexample is not None else []

    @property
    def by_lifter(self) -> RuleEvidence | None:
        """It counts only if the code that was imported is the code that was lifted, and plain calls bear it out."""
        run = self.test if self.has_tables else self.trial
        if (
            self.lifted
            and run
            and run.is_as_lifted
            and not run.died
            and (self.has_tables or run.calls.get(self.rule.label))
        ):
            return lifted_evidence(self.lifted, self.rule, has_tables=self.has_tables)
        return None

    @property
    def is_settled(self) -> bool:
        return bool(self.by_lifter or self.trial.faults.get(self.rule.label) or (self.test and self.test.failure))

    @property
    def needs_test(self) -> bool:
        if self.lifted:
            return not self.test and self.by_lifter is not None and self.by_lifter.grade != "proved"
        is_sound = all(proof.definition and verdict(proof) != "refuted" for proof in self.proofs)
        return is_sound and not self.is_proved

    @property
    def is_proved(self) -> bool:
        return not (self.limit or self.reach.state) and [verdict(proof) for proof in self.proofs] == ["confirmed"]

    @property
    def needs_trial(self) -> bool:
        """The tests of a rule about tables make its sequences of calls."""
        has_more_inputs = bool(self.reach.state) or not self.operation.described
        is_due = self.needs_test and has_more_inputs and not self.trial.calls
        return is_due and not self.has_tables


def judge_rules(client: Client, tally: Tally) -> None:
    cases = list(_cases(client, tally))
    known = {case.name: client.context.cache.get(case.key) for case in cases}
    due = [case for case in cases if not known[case.name]]
    _examine(client, due)
    for case in cases:
        stored = known[case.name]
        if evidence := RuleEvidence(**stored) if stored else _grade(client, tally, case):
            tally.evidence[case.name] = evidence
        tally.grades["rule"][evidence.grade if evidence else ""] += 1


def _examine(client: Client, cases: list[_Case]) -> None:
    _lift(cases)
    _bear_out(client, [case for case in cases if case.lifted])
    rest = [case for case in cases if not case.is_settled]
    for case in rest:
        case.lifted = case.test = None
    _prove(client, rest)
    _try(client, [case for case in rest if case.needs_trial])
    _test(client, [case for case in cases if case.needs_test])


def _bear_out(client: Client, lifted: list[_Case]) -> None:
    """The plain calls of a rule about tables are those of its test."""
    _try(client, [case for case in lifted if not case.has_tables])
    _test(client, [case for case in lifted if case.has_tables])


def _lift(cases: list[_Case]) -> None:
    proofs: dict[Operation, Proof] = {}
    for operation, case in {case.operation: case for case in cases}.items():
        if case.linked and not case.reach.state:
            with suppress(Refused):
                proofs[operation] = prove(case.module, operation, case.linked)
    for case in cases:
        case.lifted = proofs.get(case.operation)


def _cases(client: Client, tally: Tally) -> Iterator[_Case]:
    """The rules that are asked for, and that the change can affect."""
    context, modules = client.context, rules_in_force(client.context, tally)
    before, linker = meanings(context.base) if context.base else [], Linker(context.project)
    for number, (path, module) in enumerate(modules.items()):
        is_old = meaning(module) in before
        # A service's rules are tried on tables in memory, which build on that module and on no storage.
        start = f"{module.name}.tables" if module.is_service else module.name
        for operation in _wanted(module, context.functions):
            names, said = about(module, operation.name)
            linked = linker.link(module, operation)
            reach = linker.with_patches(_reach(client, module, operation), linked, operation)
            if is_old and client.is_unaffected(start, names, reach):
                tally.grades["rule"]["unaffected"] += len(operation.rules)
                continue
            key, prefix = client.key(start, names, said, reach), f"{module.name}." if len(modules) > 1 else ""
            for rule in operation.rules:
                name = prefix + rule.label
                yield _Case(path, module, operation, rule, f"rules{number}", name, [key, rule.label], reach, linked)


def _reach(client: Client, module: Module, operation: Operation) -> Reach:
    paths = (path for path, name in client.context.project.modules.items() if name == module.name)
    if path := next((each for each in paths if each.endswith(".py")), None):
        return client.reach(Entry(path, operation.symbol, tuple(record.name for record in module.records)))
    return Reach(State(module.name, 0, "has no source in the project"))


def _wanted(module: Module, functions: frozenset[str] | None) -> list[Operation]:
    return [operation for operation in module.operations if functions is None or operation.name in functions]


def _modules(cases: list[_Case]) -> dict[str, Module]:
    return {case.folder: case.module for case in cases}


def _prove(client: Client, cases: list[_Case]) -> None:
    files: dict[str, str] = {}
    limits: dict[tuple[str, str], str] = {}
    contracts: dict[tuple[str, str], dict[str, tuple[str, str]]] = {}
    for (folder, module), bound in product(_modules(cases).items(), (None, BOUND)):
        made, file = emit.contracts(module, bound), f"{folder}/contracts_{bound}.py"
        files[file], sources = made.source, _function_sources(made.source)
        limits |= {(folder, label): words for label, words in made.limits.items()}
        for function, (_, label) in made.functions.items():
            # A bound changes nothing for an operation that takes only numbers.
            contracts.setdefault((folder, label), {}).setdefault(sources[function], (file, function))
    for case in cases:
        case.contracts = list(contracts.get((case.folder, case.rule.label), {}).values())
        case.limit = limits.get((case.folder, case.rule.label), "")
    for case, proofs in zip(cases, client.ask(ProofsJob, [case.item for case in cases], files), strict=True):
        case.proofs = proofs


def _function_sources(source: str) -> dict[str, str]:
    return {node.name: ast.dump(node) for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)}


def _try(client: Client, cases: list[_Case]) -> None:
    """One trial for each operation, since a call under one rule may spoil the next under another."""
    operations = {(case.folder, case.operation.name): case for case in cases}
    made = {folder: emit.contracts(module) for folder, module in _modules(cases).items()}
    items = []
    for (folder, name), case in operations.items():
        contracts = {label: function for function, (owner, label) in made[folder].functions.items() if owner == name}
        items.append(trial_of(case.item, contracts, case.module, case.reach, case.counterexamples))
    files = {f"{folder}/contracts.py": each.source for folder, each in made.items()}
    trials = dict(zip(operations, client.ask(TrialsJob, items, files), strict=True))
    for case in cases:
        case.trial = trials[case.folder, case.operation.name]


def _test(client: Client, cases: list[_Case]) -> None:
    files: dict[str, str] = {}
    for folder, module in _modules(cases).items():
        suspects = {case.rule.label: case.suspects for case in cases if case.folder == folder}
        files |= {f"{folder}/{path}": text for path, text in emit.tests(module, suspects).items()}
    for case, facts in zip(cases, client.ask(RuleTestsJob, [case.item for case in cases], files), strict=True):
        case.test = facts


def _grade(client: Client, tally: Tally, case: _Case) -> RuleEvidence | None:
    """The rule's evidence, if it has no fault to record."""
    if fault := _fault(client, case):
        findings = tally.unchecked if fault.code in ("import-failed", "proof-unfinished") else tally.findings
        if fault not in findings:
            findings.append(fault)
        return None
    evidence = _evidence(case, client.context.settings.proof_seconds)
    client.context.cache.put(case.key, asdict(evidence))
    return evidence


def _fault(client: Client, case: _Case) -> Finding | None:
    """What keeps the rule from a grade, if anything does."""
    runs = [*case.proofs, *filter(None, [case.test])] or [case.trial]
    if not (definition := runs[-1].definition):
        return _not_found(case, runs[-1])
    file, line = definition
    path, line = (file, line) if client.original(file) else (case.path, case.rule.line)
    here = Finding(code="", message="", path=path, line=line, symbol=case.operation.name)
    if fault := case.trial.faults.get(case.rule.label):
        return _broken(here, case, Facts(message=fault))
    if verdict(runs[-1]) == "refuted" or runs[-1].failure:
        return _broken(here, case, runs[-1])
    return next((unfinished(client, here, run) for run in runs if verdict(run) == "died"), None)


def _not_found(case: _Case, facts: Facts) -> Finding:
    name = case.module.name
    if missing := facts.missing:
        return Finding(
            code="operation-missing",
            message=f"The rules describe {', '.join(f'`{name}.{each}`' for each in missing)}, which the project lacks.",
            help=f"Every operation must be importable from `{name}`, which the MODULE line names.",
            path=case.path,
            line=case.module.operation(missing[0]).line,
            identity=f"{name} {list(missing)}",
        )
    return Finding(
        code="import-failed",
        message=f"The rules were not checked: importing `{name}` {abridge(facts.died)}.",
        help="Make it import without effects, and declare what it needs.",
        path=case.path,
    )


def _broken(here: Finding, case: _Case, facts: Facts) -> Finding:
    rule, detail = case.rule, f"{case.rule.label}: {rule_text(case.rule)}"
    if facts.failure:
        how, detail = "its test fails", f"{detail}\n{abridge(facts.failure)}"
    else:
        how = f"{facts.call} {facts.outcome}" if facts.outcome else facts.message
    return replace(
        here,
        code="rule-broken",
        message=f"`{here.symbol}` breaks rule {rule.label}: {abridge(how)}.",
        help=f"Correct the code, or change the rule at {case.path}:{rule.line}.",
        detail=detail,
        identity=f"{case.module.name}.{here.symbol} {rule_text(rule)}",
    )


def _evidence(case: _Case, seconds: float) -> RuleEvidence:
    if case.operation.described:
        return RuleEvidence("tested", "it holds of this one input; no other input was checked")
    if evidence := case.by_lifter:
        left_out = f"; {describe_trial(case.trial, case.rule.label)}" if case.trial.too_large else ""
        return replace(evidence, detail=evidence.detail + left_out)
    if case.is_proved:
        return RuleEvidence("proved", "CrossHair confirmed it on all paths")
    evidence = _short_of_proof(case, seconds)
    parts = [unprovable(case.reach), evidence.detail, describe_trial(case.trial, case.rule.label)]
    return replace(evidence, detail="; ".join(filter(None, parts)))


def _short_of_proof(case: _Case, seconds: float) -> RuleEvidence:
    verdicts = [verdict(proof) for proof in case.proofs]
    if "confirmed" in verdicts and not case.reach.state:
        limit = case.limit or f"collections and strings of up to {BOUND} items"
        return RuleEvidence("proved_bounded", f"CrossHair confirmed it for {limit}; its test passed")
    budget = f"{seconds * len(verdicts):g} s of CPU time"
    if {"unknown", "confirmed"}.intersection(verdicts):
        paths = count(sum(proof.paths for proof in case.proofs), "path")
        time = f"{'within' if case.limit else 'in'} {budget}"
        return RuleEvidence("tested", f"its test passed; CrossHair found no counterexample on {paths} {time}")
    reach = f"; CrossHair reached no input for it within {budget}" if verdicts else ""
    return RuleEvidence("tested", f"its test passed{reach}")
