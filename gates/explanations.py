"""`forge explain`: what a code or a gate means."""

from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase

from ..core.errors import UsageError
from ..core.findings import Finding
from ..core.text import suggest
from ..project.discovery.requirements import UNREAD
from .formats.entries import GATE_ERROR
from .registry import REGISTRY, load

_OWN = {
    GATE_ERROR: "The gate could not look: its tool is missing, crashed or ran out of time. That never counts as a "
    "pass. The message gives the cause, and `forge doctor` tests every tool.",
    UNREAD: "Forge reads packaging files and never runs them, and it could not tell what this one declares. "
    "Dependencies that it does not know cannot be audited. List them as literal PEP 508 strings, in "
    "`[project] dependencies` or in a requirements file inside the project.",
    "source-*": "The project was built with `forge compile --from`, and its attestation holds that page's hash. The "
    "page has changed, or Forge cannot find it, so the code may follow an outdated policy. This never blocks.",
}


@dataclass(frozen=True)
class Explanation:
    code: str
    gates: tuple[str, ...]
    text: str


def find_explanations(query: str) -> list[Explanation]:
    """`query` is a code, `GATE/CODE` as the reports for code hosts have it, or the name of a gate."""
    gate, _, code = query.strip().rpartition("/")
    if code.lower() in REGISTRY:
        codes = ", ".join(load(code.lower()).EXPLANATIONS)
        return [Explanation(code.lower(), ("gate",), f"Blocks {REGISTRY[code.lower()].guards}. Its codes: {codes}.")]
    tables = {"forge": _OWN} | {name: load(name).EXPLANATIONS for name in ([gate] if gate in REGISTRY else REGISTRY)}
    rows = [(name, key, text) for name, table in tables.items() for key, text in table.items()]
    if found := _matching(code, rows):
        return found
    nearest = suggest(code, {key for _, key, _ in rows})
    hint = nearest if nearest.startswith("Did") else "`forge explain GATE` lists a gate's codes."
    raise UsageError(f"No gate has the code `{query}`.", hint)


def explain_finding(finding: Finding) -> list[Explanation]:
    return _matching(finding.code, [(finding.gate, *row) for row in load(finding.gate).EXPLANATIONS.items()])


def _matching(code: str, rows: list[tuple[str, str, str]]) -> list[Explanation]:
    exact = [row for row in rows if row[1].lower() == code.lower()]
    gates = defaultdict(list)
    for gate, key, text in exact or [row for row in rows if fnmatchcase(code.lower(), row[1].lower())]:
        gates[key if exact else code, text].append(gate)
    return [Explanation(key, tuple(names), text) for (key, text), names in gates.items()]
