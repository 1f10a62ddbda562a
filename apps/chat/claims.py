"""What the model says that it did, beside what the tools really did."""

from collections.abc import Sequence

from .actions import Say
from .transcript import Turn


def facts(turns: Sequence[Turn], claimed: Say | None) -> str:
    """Given the turns since the user's message. It is always shown, since prose can claim anything."""
    written = list(dict.fromkeys(turn.wrote for turn in turns if turn.wrote))
    checks = _checks(turns)
    lines = [f"Changed: {', '.join(written)}." if written else "No file was changed.", _checked(checks, written)]
    return " ".join(filter(None, [*lines, *(_untrue(claimed, written, checks) if claimed else ())]))


def _checks(turns: Sequence[Turn]) -> dict[str, bool]:
    """Those since the last write, each by its first line."""
    checks: dict[str, bool] = {}
    for turn in turns:
        if turn.wrote:
            checks.clear()
        elif turn.passed is not None:
            checks[turn.text.partition("\n")[0]] = turn.passed
    return checks


def _checked(checks: dict[str, bool], written: list[str]) -> str:
    listed = "; ".join(f"{name} {'passed' if passed else 'did not pass'}" for name, passed in checks.items())
    return f"Checked: {listed}." if checks else "Nothing was checked since." * bool(written)


def _untrue(claimed: Say, written: list[str], checks: dict[str, bool]) -> list[str]:
    unwritten = [path for path in claimed.changed if path.removeprefix("./") not in written]
    lines = [f"The model says that it changed {', '.join(unwritten)}. It did not."] * bool(unwritten)
    is_shown = bool(checks) and all(checks.values())
    return lines + ["The model says that the checks pass. That was not seen."] * (claimed.checks_pass and not is_shown)
