"""Judge the contracts that the project's own code states."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from ...core.findings import Finding
from ...project.state import Entry, Reach
from .client import Bench, Facts, plain, tried, unprovable, verdict
from .tally import Tally

CLAIM = "post"
"""What a trial calls the one condition that it judges."""
Checks = list[tuple[str, Facts]]
"""Conditions as CrossHair puts them to a function, each with the function's file."""


def judge_contracts(bench: Bench, tally: Tally) -> None:
    files = bench.survey()
    checks = [(file, check) for file, facts in files.items() for check in facts["checks"]]
    reached = {(file, line) for _, check in checks for file, line, _ in _places(check)}
    for file, facts in files.items():
        if "died" in facts:
            tally.unchecked.append(_not_imported(bench, file, facts))
        else:
            tally.findings += _unreached(bench, file, facts["contracts"], reached)
    affected = _affected(bench, checks)
    tally.grades["condition"].update(["unaffected"] * (len(checks) - len(affected)))
    _prove_with_callees(bench, _well_formed(affected), _well_formed(checks))
    _judge_all(bench, tally, affected)


def _well_formed(checks: Checks) -> Checks:
    return [(file, check) for file, check in checks if "mistakes" not in check]


def _prove_with_callees(bench: Bench, due: Checks, checks: Checks) -> None:
    """A proof assumes the contracts of the functions that it calls, so it is no better than theirs."""
    assumed = [_assumed(bench, file, check, checks) for file, check in due]
    needed = {id(check) for _, check in due}.union(*(map(id, others) for others in assumed))
    _prove(bench, [(file, check) for file, check in checks if id(check) in needed])
    for (_, check), others in zip(due, assumed, strict=True):
        check["assumes"] = sorted({other["symbol"] for other in others if verdict(other) != "confirmed"})


def _subject(bench: Bench, file: str, check: Facts) -> tuple[str, list[str]]:
    return bench.context.project.modules.get(file, ""), check["symbol"].split(".")[:1]


def _reach(bench: Bench, file: str, check: Facts) -> Reach:
    places = () if "mistakes" in check else _places(check)
    conditions = tuple((path, source) for path, _, source in places if path in bench.context.project.sources)
    return bench.reach(Entry(file, check["symbol"], conditions=conditions))


def _assumed(bench: Bench, file: str, check: Facts, checks: Checks) -> list[Facts]:
    # Special methods are counted as run for any object, and say no more than its invariants, which are preconditions.
    functions = {each for each in _reach(bench, file, check).functions if not each[1].endswith("__")}
    others = (each for each in checks if (each[0], each[1]["symbol"]) != (file, check["symbol"]))
    return [other for path, other in others if (path, other["symbol"]) in functions]


def _affected(bench: Bench, checks: Checks) -> Checks:
    """Methods that share a condition go together, because any one of them may be what exercises it."""
    changed = [
        _places(check)[0]
        for file, check in checks
        if not bench.is_unaffected(*_subject(bench, file, check), _reach(bench, file, check))
    ]
    return [(file, check) for file, check in checks if _places(check)[0] in changed]


def _prove(bench: Bench, checks: Checks) -> None:
    """Adds its facts to each check. Only those of a condition that held are kept: the others name lines."""
    cache, due, twins = bench.context.cache, [], Counter[tuple[str, str]]()
    for file, check in checks:
        twins[file, check["symbol"]] += 1
        claim = [file, check["symbol"], twins[file, check["symbol"]], [source for *_, source in _places(check)]]
        key = bench.key(*_subject(bench, file, check), claim, reach := _reach(bench, file, check))
        if known := cache.get(key):
            check.update(known)
        else:
            item = {"file": file, "index": check["index"], "symbol": check["symbol"]}
            due.append((item | {"stateful": bool(reach.state), "constants": reach.constants}, check, key))
    results = bench.ask("contracts", [item for item, _, _ in due])
    for (_, check, key), facts in zip(due, results, strict=True):
        check.update(facts)
        if verdict(facts) in ("confirmed", "unknown") and not _fault_in_trial(facts):
            cache.put(key, facts)


def _judge_all(bench: Bench, tally: Tally, checks: Checks) -> None:
    # An inherited condition or an invariant is exercised if any method gets as far as it.
    exercised = {tuple(check["post"]) for _, check in checks if "exercised" in check}
    for file, check in checks:
        if "mistakes" in check:
            _record(tally, check, _mistake(bench, check))
        elif verdict(check) != "unexercised" or tuple(check["post"]) not in exercised:
            _judge(bench, tally, file, check)


def _places(check: Facts) -> list[tuple[str, int, str]]:
    return check.get("mistakes") or [check["post"], *check["pre"]]


def _judge(bench: Bench, tally: Tally, file: str, check: Facts) -> None:
    stated_in, line, source = check["post"]
    path, symbol = file, check["symbol"]
    here = Finding(code="", message="", path=path, line=line * (stated_in == file), symbol=symbol, identity=source)
    evidence: dict[str, str] = {}
    if fault := _fault_in_trial(check):
        check = check | {"verdict": "refuted", "message": fault}
    match verdict(check):
        case "refuted":
            _record(tally, check, _counterexample(here, check))
        case "unexercised":
            _record(tally, check, _unexercised(here, check))
        case "died":
            (tally.suppressed if check["off"] else tally.unchecked).append(unfinished(bench, here, check))
        case _:
            evidence = _evidence(_reach(bench, file, check), check)
            tally.findings += [note for note in _notes(here, check) if note not in tally.findings]
    tally.grades["condition"][evidence.get("grade", "")] += 1
    tally.conditions.append({"path": path, "symbol": symbol, "condition": source, "grade": None, **evidence})


def _evidence(reach: Reach, check: Facts) -> dict[str, str]:
    doubt = _doubt(reach, check)
    if verdict(check) == "confirmed" and not doubt:
        return {"grade": "proved"}
    parts = [doubt, "CrossHair found no counterexample", tried(check.get("trial", {}), CLAIM)]
    return {"grade": "tested", "detail": "; ".join(filter(None, parts))}


def _fault_in_trial(check: Facts) -> str:
    return check.get("trial", {}).get("faults", {}).get(CLAIM, "")


def _doubt(reach: Reach, check: Facts) -> str:
    """Why a confirmation by CrossHair would be no proof."""
    if reach.state:
        return unprovable(reach)
    if "confined" in check:
        return "some calls need a file, the network or an event loop"
    return f"it assumes the contract of `{check['assumes'][0]}`, which is not proved" if check["assumes"] else ""


def _record(tally: Tally, check: Facts, finding: Finding) -> None:
    findings = tally.suppressed if check["off"] else tally.findings
    if finding not in findings:
        findings.append(finding)


def _counterexample(here: Finding, check: Facts) -> Finding:
    condition = f"`{here.identity}`" if here.identity else "its contract"
    message = plain(check["message"]).replace("false when calling", "it is false when calling", 1)
    return replace(
        here,
        code="counterexample",
        message=f"`{here.symbol}` breaks {condition}: {message}",
        help="Correct the code. If that input is not allowed, say so in a `pre:` line or in the annotations.",
    )


def _unexercised(here: Finding, check: Facts) -> Finding:
    if "refusal" in check:
        cause = f"every call that CrossHair tried raised {check['refusal']}"
    elif check["pre"]:
        cause = "CrossHair found no call that meets its preconditions and returns"
    else:
        cause = "CrossHair found no call that returns"
    return replace(
        here,
        code="contract-unexercised",
        message=f"The contract of `{here.symbol}` was never exercised: {cause}.",
        help="Make sure that some input meets the `pre:` lines, simplify them, or raise `proof_seconds`.",
    )


def unfinished(bench: Bench, here: Finding, facts: Facts) -> Finding:
    path, line = bench.stopped_at(facts) or (here.path, here.line)
    return replace(
        here,
        code="proof-unfinished",
        message=f"`{here.symbol}` could not be checked: it {plain(facts['died'])}.",
        help="Make it return or raise for every input that is allowed. If it is only slow, raise `proof_seconds`.",
        path=path,
        line=line,
    )


def _notes(here: Finding, check: Facts) -> Iterator[Finding]:
    if "not_finite" in check:
        yield replace(
            here,
            code="contract-not-finite",
            message=f"The contract of `{here.symbol}` fails for {check['call']}; finite floats are checked apart.",
            help="Handle NaN and infinity, or add `pre: math.isfinite(…)`.",
            blocking=False,
        )
    if "refusal" in check:
        yield replace(
            here,
            code="contract-raises",
            message=f"`{here.symbol}` raises {check['refusal']} for some input, of which its contract says nothing.",
            help=f"Add `raises: {check['refusal']}` to the docstring; any other exception then blocks.",
            blocking=False,
        )


def _mistake(bench: Bench, check: Facts) -> Finding:
    file, line, cause = check["mistakes"][0]
    garbled = f"This condition is not a Python expression: {cause.partition(' (<')[0]}."
    return Finding(
        code="contract-syntax",
        message=f"In this condition, {cause}" if "misspelt" in check else garbled,
        help="Correct it. The function's other conditions are not checked until then.",
        path=bench.original(file),
        line=line,
        identity=cause,
    )


def _not_imported(bench: Bench, path: str, facts: Facts) -> Finding:
    where, line = bench.stopped_at(facts) or ("", 0)
    return Finding(
        code="import-failed",
        message=f"The contracts of {path} were not checked: importing it {plain(facts['died'])}.",
        help='Declare what it needs, and put its work under `if __name__ == "__main__":`.',
        path=path,
        line=line if where == path else 0,
    )


def _unreached(bench: Bench, file: str, contracts: list[Facts], reached: set[tuple[str, int]]) -> Iterator[Finding]:
    functions = bench.context.functions
    for contract in contracts:
        symbol, first = contract["symbol"], contract["conditions"][0]
        is_wanted = functions is None or symbol.rpartition(".")[2] in functions
        if is_wanted and not any((file, condition["line"]) in reached for condition in contract["conditions"]):
            yield Finding(
                code="contract-unexercised",
                message=f"The contract of `{symbol}` was never exercised: CrossHair has no way to call it.",
                help="It must be importable and have annotations that resolve: not nested in a function, hidden by "
                "a decorator without `functools.wraps`, or abstract with no implementation.",
                path=file,
                line=first["line"],
                symbol=symbol,
                identity=first["source"],
            )
