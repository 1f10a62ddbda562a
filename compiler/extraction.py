"""Existing code as rules: what `forge rules extract` finds, apart from how it is shown."""

import ast
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import BlockedError, ServiceError, UsageError
from ..gates.results import RuleEvidence
from ..project.discovery import discover
from ..project.model import Project
from ..project.state import Entry, Program, reach_of
from ..rules.diagnostics import RulesError
from ..rules.lift import Lifted, Linked, Refused, lift_linked, link
from ..rules.lift.tabulate import is_tangled, tabulate
from ..rules.rewrite import Draft
from ..rules.solver import analyse, distinguish
from ..sandbox.guest.source import FUNCTIONS, PARSE_ERRORS, bound_name, parse
from .stages.gate import prove_function

_WAY_ON = "Change that line, or write the rules by hand. No rules were written."


@dataclass(frozen=True)
class Extraction:
    module: str
    operation: str
    text: str
    places: Mapping[str, str]
    """For each rule, the file and the line of its `return` or `raise`."""
    evidence: Mapping[str, RuleEvidence]
    notes: list[str]


class Stopped(BlockedError):
    """The code cannot be put as rules."""

    def __init__(self, reason: str, path: str, line: int) -> None:
        super().__init__(f"{path}:{line}: {reason}" if line else f"{path}: {reason}", _WAY_ON)


def extract(symbol: str, folder: Path) -> Extraction:
    """Nothing is written. The code runs only in the sandbox, where the gate checks the rules against it."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.", "Name the project's folder with --workdir.")
    with tempfile.TemporaryDirectory(prefix="forge-") as scratch:
        project = discover(folder.resolve(), Path(scratch, "project").resolve())
        path, name = _find(project, symbol)
        module = project.modules[path]
        try:
            linked = link(project.modules, project.source, module, [name])
            lifted = _readable(lift_linked(linked, name, module), linked)
        except Refused as refused:
            raise Stopped(refused.reason, refused.path or path, refused.line) from None
        _require_no_state(project, Entry(path, name))
        places = {label: _place(linked, lines, path) for label, lines in lifted.lines.items()}
        draft, notes = _sound(lifted, places)
        evidence = _prove(project, folder, draft.text, name)
    kept = {rule.label: "{}:{}".format(*places[rule.label]) for _, rule in draft.rules()}
    return Extraction(module, name, draft.text, kept, evidence, notes)


def _find(project: Project, symbol: str) -> tuple[str, str]:
    """`fee`, `fees.fee`, `shop.fees.fee`, `shop.fees:fee` or `src/shop/fees.py:fee`."""
    owner, _, name = symbol.replace("::", ":").rpartition(":" if ":" in symbol else ".")
    modules = {path: module for path, module in project.modules.items() if path.endswith(".py")}
    named = [path for path, module in modules.items() if Path(owner).as_posix() in (module, path)]
    found = _holding(project, named, name, imported=True) or _holding(project, _ending(modules, owner), name)
    if len(found) > 1:
        choices = ", ".join(f"{modules[path]}.{name}" for path in found[:5])
        raise UsageError(f"Several functions are called `{symbol}`.", f"Name one of them: {choices}.")
    if not found:
        help = "Name a function at the top level of a module, as in `shop.fees.fee`. A method cannot be extracted."
        raise UsageError(f"The project's modules have no function `{symbol}`.", help)
    return found[0], name


def _ending(modules: Mapping[str, str], end: str) -> list[str]:
    return [path for path, module in modules.items() if not end or f".{module}".endswith(f".{end}")]


def _holding(project: Project, paths: list[str], name: str, *, imported: bool = False) -> list[str]:
    """The files that define the function, or may have `imported` it."""
    found = []
    for path in paths:
        with suppress(*PARSE_ERRORS):
            body = parse(project.source(path)).body
            names = [each.name for each in body if isinstance(each, FUNCTIONS)]
            aliases = (alias for each in body if imported and isinstance(each, ast.ImportFrom) for alias in each.names)
            found += [path] if name in (*names, *map(bound_name, aliases)) else []
    return found


def _readable(lifted: Lifted, linked: Linked) -> Lifted:
    """Tangled rules give way to a table, if the solver finds that to be the same."""
    (operation,) = lifted.module.operations
    with suppress(Refused, RulesError):
        if is_tangled(operation):
            table = tabulate(lift_linked(linked, operation.name, lifted.module.name, whole_conditions=True))
            pairs = ((lifted.module, table.module), (table.module, lifted.module))
            if all(distinguish(*pair, operation.name) == "equivalent" for pair in pairs):
                return table
    return lifted


def _require_no_state(project: Project, entry: Entry) -> None:
    program = Program({path: project.modules.get(path, "") for path in project.sources}, project.source)
    if state := reach_of(program, entry).state:
        raise Stopped(f"`{entry.symbol}` {state.phrase}.", state.path, state.line)


def _place(linked: Linked, lines: tuple[int, ...], path: str) -> tuple[str, int]:
    return next((linked.places[line] for line in reversed(lines) if line in linked.places), (path, 0))


def _sound(lifted: Lifted, places: Mapping[str, tuple[str, int]]) -> tuple[Draft, list[str]]:
    """A branch that is never taken gives no rule. Code that fails without a `raise` gives no rules at all."""
    draft, notes = Draft(lifted.text), []
    for problem in (each for each in analyse(lifted.module).problems if each.blocking):
        path, line = places[problem.rules[0]] if problem.rules else next(iter(places.values()))
        if problem.kind != "dead":
            raise Stopped(f"The code fails for some input without a `raise`: {problem.message}", path, line)
        draft = draft.drop(problem.rules[0])
        notes.append(f"No input takes one of the ways to {path}:{line}, so that way has no rule.")
    return draft, notes


def _prove(project: Project, folder: Path, text: str, name: str) -> dict[str, RuleEvidence]:
    """By the gate, on the snapshot, with these rules in place of the project's own."""
    for path in project.rules:
        (project.root / path).unlink()
    (project.root / "rules").mkdir(exist_ok=True)
    (project.root / "rules/extracted.rules").write_text(text, encoding="utf-8")
    if project.venv:
        (project.root / project.venv.name).symlink_to(project.venv)
    gate = prove_function(project.root, folder.resolve(), name)
    for finding in (each for each in gate.findings if each.code == "rule-broken"):
        raise Stopped(
            f"The code that runs is not the code that was read: {finding.message}", finding.path, finding.line
        )
    if len(gate.evidence) < len(Draft(text).module.operations[0].rules):
        cause = next((each.message for each in (*gate.unchecked, *gate.blocking)), gate.reason)
        raise ServiceError(f"The rules could not be checked against the code. {cause}", "No rules were written.")
    return gate.evidence
