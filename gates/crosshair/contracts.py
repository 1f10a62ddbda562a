"""Judge the contracts that the project's own code states."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ...core.findings import Finding
from ...project.state import Entry, Reach
from ...sandbox.launch import decode
from .client import Client, abridge, describe_trial, unprovable, verdict
from .guest.records import Check, ConditionFacts, ConditionItem, ConditionsJob, Facts, SourceLine, SurveyedFile
from .tally import Tally

CLAIM = "post"
"""What a trial calls the one condition that it judges."""


@dataclass(eq=False)
class _Condition:
    """A check, with its function's file and what becomes of it."""

    file: str
    check: Check
    proof: Facts = field(default_factory=Facts)
    trial: Facts = field(default_factory=Facts)
    assumes: Sequence[str] = ()
    """The functions whose contracts its proof assumes, and which are not proved."""

    @property
    def places(self) -> Sequence[SourceLine]:
        return self.check.mistakes or self.check.conditions


def judge_contracts(client: Client, tally: Tally) -> None:
    files = client.survey()
    conditions = [_Condition(file.path, check) for file in files for check in file.facts.checks]
    reached = {(file, line) for each in conditions for file, line, _ in each.places}
    for file in files:
        if file.facts.died:
            tally.unchecked.append(_not_imported(client, file.path, file.facts))
        else:
            tally.findings += _unreached(client, file, reached)
    affected = _affected(client, conditions)
    tally.grades["condition"].update(["unaffected"] * (len(conditions) - len(affected)))
    _prove_with_callees(client, _well_formed(affected), _well_formed(conditions))
    _judge_all(client, tally, affected)


def _well_formed(conditions: list[_Condition]) -> list[_Condition]:
    return [each for each in conditions if not each.check.mistakes]


def _prove_with_callees(client: Client, due: list[_Condition], conditions: list[_Condition]) -> None:
    """A proof assumes the contracts of the functions that it calls, so it is no better than theirs."""
    assumed = {each: _assumed(client, each, conditions) for each in due}
    needed = set(due).union(*assumed.values())
    _prove(client, [each for each in conditions if each in needed])
    for each, others in assumed.items():
        each.assumes = sorted({other.check.symbol for other in others if verdict(other.proof) != "confirmed"})


def _subject(client: Client, condition: _Condition) -> tuple[str, list[str]]:
    return client.context.project.modules.get(condition.file, ""), condition.check.symbol.split(".")[:1]


def _reach(client: Client, condition: _Condition) -> Reach:
    own = tuple((path, text) for path, _, text in condition.check.conditions if path in client.context.project.sources)
    return client.reach(Entry(condition.file, condition.check.symbol, conditions=own))


def _assumed(client: Client, condition: _Condition, conditions: list[_Condition]) -> list[_Condition]:
    # Special methods are counted as run for any object, and say no more than its invariants, which are preconditions.
    functions = {each for each in _reach(client, condition).functions if not each[1].endswith("__")}
    functions.discard((condition.file, condition.check.symbol))
    return [other for other in conditions if (other.file, other.check.symbol) in functions]


def _affected(client: Client, conditions: list[_Condition]) -> list[_Condition]:
    """Methods that share a condition go together, because any one of them may be what exercises it."""
    changed = {
        each.places[0] for each in conditions if not client.is_unaffected(*_subject(client, each), _reach(client, each))
    }
    return [each for each in conditions if each.places[0] in changed]


def _prove(client: Client, conditions: list[_Condition]) -> None:
    """Give each its facts. Only those of a condition that held are cached: the others name lines."""
    cache, due, twins = client.context.cache, [], Counter[tuple[str, str]]()
    for each in conditions:
        file, symbol, reach = each.file, each.check.symbol, _reach(client, each)
        twins[file, symbol] += 1
        claim = [file, symbol, twins[file, symbol], [place.text for place in each.places]]
        if known := cache.get(key := client.key(*_subject(client, each), claim, reach)):
            each.proof, each.trial = decode(ConditionFacts, known)
        else:
            due.append((ConditionItem(file, each.check.number, symbol, bool(reach.state), reach.constants), each, key))
    for (_, each, key), facts in zip(due, client.ask(ConditionsJob, [item for item, _, _ in due]), strict=True):
        each.proof, each.trial = facts
        if verdict(each.proof) in ("confirmed", "unknown") and not each.trial.faults.get(CLAIM):
            cache.put(key, facts)


def _judge_all(client: Client, tally: Tally, conditions: list[_Condition]) -> None:
    # An inherited condition or an invariant is exercised if any method gets as far as it.
    exercised = {each.places[0] for each in conditions if each.proof.exercised}
    for each in conditions:
        if each.check.mistakes:
            _record(tally, each.check, _mistake(client, each.check))
        elif verdict(each.proof) != "unexercised" or each.places[0] not in exercised:
            _judge(client, tally, each)


def _judge(client: Client, tally: Tally, condition: _Condition) -> None:
    path, check, facts, post = condition.file, condition.check, condition.proof, condition.places[0]
    line = post.line if post.file == path else 0
    here = Finding(code="", message="", path=path, line=line, symbol=check.symbol, identity=post.text)
    evidence: dict[str, str] = {}
    if fault := condition.trial.faults.get(CLAIM):
        facts = facts._replace(verdict="refuted", message=fault)
    match verdict(facts):
        case "refuted":
            _record(tally, check, _counterexample(here, facts))
        case "unexercised":
            _record(tally, check, _unexercised(here, condition))
        case "died":
            (tally.suppressed if check.off else tally.unchecked).append(unfinished(client, here, facts))
        case _:
            evidence = _evidence(_reach(client, condition), condition)
            tally.findings += [note for note in _notes(here, facts) if note not in tally.findings]
    tally.grades["condition"][evidence.get("grade", "")] += 1
    tally.conditions.append({"path": path, "symbol": check.symbol, "condition": post.text, "grade": None, **evidence})


def _evidence(reach: Reach, condition: _Condition) -> dict[str, str]:
    doubt = _doubt(reach, condition)
    if verdict(condition.proof) == "confirmed" and not doubt:
        return {"grade": "proved"}
    parts = [doubt, "CrossHair found no counterexample", describe_trial(condition.trial, CLAIM)]
    return {"grade": "tested", "detail": "; ".join(filter(None, parts))}


def _doubt(reach: Reach, condition: _Condition) -> str:
    """Why a confirmation by CrossHair would be no proof."""
    if reach.state:
        return unprovable(reach)
    if condition.proof.confined:
        return "some calls need a file, the network or an event loop"
    return f"it assumes the contract of `{condition.assumes[0]}`, which is not proved" if condition.assumes else ""


def _record(tally: Tally, check: Check, finding: Finding) -> None:
    findings = tally.suppressed if check.off else tally.findings
    if finding not in findings:
        findings.append(finding)


def _counterexample(here: Finding, facts: Facts) -> Finding:
    condition = f"`{here.identity}`" if here.identity else "its contract"
    message = abridge(facts.message).replace("false when calling", "it is false when calling", 1)
    return replace(
        here,
        code="counterexample",
        message=f"`{here.symbol}` breaks {condition}: {message}",
        help="Correct the code. If that input is not allowed, say so in a `pre:` line or in the annotations.",
    )


def _unexercised(here: Finding, condition: _Condition) -> Finding:
    if condition.proof.refusal:
        cause = f"every call that CrossHair tried raised {condition.proof.refusal}"
    elif condition.check.conditions[1:]:
        cause = "CrossHair found no call that meets its preconditions and returns"
    else:
        cause = "CrossHair found no call that returns"
    return replace(
        here,
        code="contract-unexercised",
        message=f"The contract of `{here.symbol}` was never exercised: {cause}.",
        help="Make sure that some input meets the `pre:` lines, simplify them, or raise `proof_seconds`.",
    )


def unfinished(client: Client, here: Finding, facts: Facts) -> Finding:
    path, line = client.stopped_at(facts) or (here.path, here.line)
    return replace(
        here,
        code="proof-unfinished",
        message=f"`{here.symbol}` could not be checked: it {abridge(facts.died)}.",
        help="Make it return or raise for every input that is allowed. If it is only slow, raise `proof_seconds`.",
        path=path,
        line=line,
    )


def _notes(here: Finding, facts: Facts) -> Iterator[Finding]:
    if facts.not_finite:
        yield replace(
            here,
            code="contract-not-finite",
            message=f"The contract of `{here.symbol}` fails for {facts.call}; finite floats are checked apart.",
            help="Handle NaN and infinity, or add `pre: math.isfinite(…)`.",
            blocking=False,
        )
    if facts.refusal:
        yield replace(
            here,
            code="contract-raises",
            message=f"`{here.symbol}` raises {facts.refusal} for some input, of which its contract says nothing.",
            help=f"Add `raises: {facts.refusal}` to the docstring; any other exception then blocks.",
            blocking=False,
        )


def _mistake(client: Client, check: Check) -> Finding:
    file, line, cause = check.mistakes[0]
    garbled = f"This condition is not a Python expression: {cause.partition(' (<')[0]}."
    return Finding(
        code="contract-syntax",
        message=f"In this condition, {cause}" if check.misspelt else garbled,
        help="Correct it. The function's other conditions are not checked until then.",
        path=client.original(file),
        line=line,
        identity=cause,
    )


def _not_imported(client: Client, path: str, facts: Facts) -> Finding:
    where, line = client.stopped_at(facts) or ("", 0)
    return Finding(
        code="import-failed",
        message=f"The contracts of {path} were not checked: importing it {abridge(facts.died)}.",
        help='Declare what it needs, and put its work under `if __name__ == "__main__":`.',
        path=path,
        line=line if where == path else 0,
    )


def _unreached(client: Client, file: SurveyedFile, reached: set[tuple[str, int]]) -> Iterator[Finding]:
    functions = client.context.functions
    for contract in file.contracts:
        symbol, first = contract.symbol, contract.conditions[0]
        is_wanted = functions is None or symbol.rpartition(".")[2] in functions
        if is_wanted and not any((file.path, condition.line) in reached for condition in contract.conditions):
            yield Finding(
                code="contract-unexercised",
                message=f"The contract of `{symbol}` was never exercised: CrossHair has no way to call it.",
                help="It must be importable and have annotations that resolve: not nested in a function, hidden by "
                "a decorator without `functools.wraps`, or abstract with no implementation.",
                path=file.path,
                line=first.line,
                symbol=symbol,
                identity=first.source,
            )
