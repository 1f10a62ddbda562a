"""What the model says that it did, beside what the tools really did."""

from collections.abc import Iterator, Sequence

from .actions import Say
from .transcript import Turn


def facts(turns: Sequence[Turn], claimed: Say | None) -> str:
    """What the tools did in `turns`, those since the user's message. Always shown: prose can claim anything."""
    written = list(dict.fromkeys(turn.wrote for turn in turns if turn.wrote))
    checks = _checks(turns)
    lines = [
        f"Changed: {', '.join(written)}." if written else "No file was changed.",
        _describe_checks(checks, written),
    ]
    return " ".join(filter(None, [*lines, *(_false_claims(claimed, written, checks) if claimed else ())]))


def _checks(turns: Sequence[Turn]) -> dict[str, bool]:
    """How each check since the last write came out, by its first line."""
    checks: dict[str, bool] = {}
    for turn in turns:
        if turn.wrote:
            checks.clear()
        elif turn.passed is not None:
            checks[turn.text.partition("\n")[0]] = turn.passed
    return checks


def _describe_checks(checks: dict[str, bool], written: list[str]) -> str:
    listed = "; ".join(f"{name} {'passed' if passed else 'did not pass'}" for name, passed in checks.items())
    return f"Checked: {listed}." if checks else "Nothing was checked since." if written else ""


def _false_claims(claimed: Say, written: list[str], checks: dict[str, bool]) -> Iterator[str]:
    if unwritten := [path for path in claimed.changed if path.removeprefix("./") not in written]:
        yield f"The model says that it changed {', '.join(unwritten)}. It did not."
    if claimed.checks_pass and not (checks and all(checks.values())):
        yield "The model says that the checks pass. That was not seen."
