"""Small projects for the mutation gate, and its verdicts by function."""

from pathlib import Path
from textwrap import dedent

from forge.gates import Finding, GateResult
from support.command import write
from support.gates import run_gate

PYPROJECT = '[project]\nname = "shop"\nversion = "1.0"\n'


def project(root: Path, files: dict[str, str | bytes]) -> Path:
    files = {"pyproject.toml": PYPROJECT, **files}
    return write(root, {name: dedent(text) if isinstance(text, str) else text for name, text in files.items()})


def mutate(root: Path, *, base: str | None = None, model_written=False, trust_change=False, **settings) -> GateResult:
    return run_gate(
        "mutmut", root, base=base, model_written=model_written, trust_change=trust_change, settings=settings
    )


def verdicts(result: GateResult, symbol: str) -> set[str]:
    """The verdicts on the mutants of every function called `symbol`, such as `Box.area`."""
    *classes, name = symbol.split(".")
    key = "\u01c1".join([".x", *classes, name]) if classes else f".x_{name}"
    return {verdict for mutant, verdict in result.facts["mutants"].items() if f"{key}__" in mutant}


def findings_about(result: GateResult, symbol: str) -> list[Finding]:
    return [finding for finding in result.findings if finding.symbol == symbol]


def codes(result: GateResult, symbol: str) -> set[str]:
    return {finding.code for finding in findings_about(result, symbol)}


def blocking_symbols(result: GateResult) -> set[str]:
    return {finding.symbol for finding in result.findings if finding.blocking}
