"""A committed project, a change to it, and what the `tests` check says of each test."""

from pathlib import Path
from textwrap import dedent

from forge.gates import GateResult, check
from support.command import write
from support.gates import commit
from support.mutation import project


def commit_and_change(root: Path, base: dict[str, str], change: dict[str, str | None]) -> Path:
    """None in `change` deletes the file."""
    commit(project(root, dict(base)))
    for name in [name for name, text in change.items() if text is None]:
        (root / name).unlink()
    return write(root, {name: dedent(text) for name, text in change.items() if text is not None})


def check_tests(root: Path, *, base: str | None = "main", **options) -> GateResult:
    result = check(root, base=base, only=["tests"], **options).tests
    assert result
    return result


def codes(result: GateResult) -> dict[str, str]:
    """The findings' codes by test, changed symbol or else file. A summary of skipped tests is left out."""
    return {
        each.identity.partition("::")[2] or each.symbol or each.path: each.code
        for each in result.findings
        if each.code != "test-skipped"
    }
