"""`--write-tests`: writes the tests that the mutation gate proposes, and then checks the project as it has become."""

import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...core.errors import UsageError
from ...core.files import replace_file
from ...core.text import count
from ...project.discovery import git
from ..protocol import Draft
from ..registry import REGISTRY
from ..results import GateResult, Report
from .workspace import CheckRequest

MUTATION = "mutmut"
_ROUNDS = 4
"""New tests can bring further survivors to light, such as those in a branch that no test reached."""
_TOLD, _NAMED = 12, 5
_WARNING = "They pin what the code does now, not what it should do. Read them before you commit them."


@dataclass(frozen=True)
class _Folder:
    """The user's folder of one project, and the list that takes the drafts for any."""

    root: Path
    proposed: list[tuple[Path, Draft]]

    def accepts(self, path: str, exists: bool) -> bool:
        file = self.root / path
        return _is_direct(file) and os.path.lexists(file) == exists and (exists or not git.is_ignored(self.root, path))

    def add(self, draft: Draft) -> None:
        self.proposed.append((self.root / draft.path, draft))


def check_and_write(request: CheckRequest, check: Callable[[CheckRequest], Report]) -> Report:
    """The report is of the last check, after which nothing was written."""
    proposed: list[tuple[Path, Draft]] = []
    written: list[tuple[Path, Draft]] = []
    whole = replace(request, drafts=lambda folder: _Folder(folder.resolve(), proposed))
    alone = replace(whole, skip=(*request.skip, *(name for name in REGISTRY if name != MUTATION)))
    is_whole = set(request.only) == {MUTATION}
    report = check(whole if is_whole else alone)
    for _ in range(_ROUNDS):
        if is_whole and not proposed:
            break
        for file, draft in proposed:
            _write(file, draft, [each for each, _ in written])
            written.append((file, draft))
        proposed.clear()
        report, is_whole = check(whole), True
    return _with_account(report, _describe(written, request.folder.resolve()))


def _is_direct(file: Path) -> bool:
    """Whether no link is on the way. The project's folder was resolved before."""
    return Path(os.path.realpath(file)) == file


def _write(file: Path, draft: Draft, earlier: Sequence[Path]) -> None:
    done = f" Tests were written to {', '.join(map(str, earlier))}. {_WARNING}" if earlier else ""
    try:
        if not _is_direct(file) or (file.read_bytes() if file.exists() else None) != draft.before:
            raise UsageError(f"{file} changed during the check, and was left as it is.{done}", "Run the check again.")
        file.parent.mkdir(parents=True, exist_ok=True)
        with replace_file(file) as copy:
            copy.write_bytes(draft.content)
            if draft.before is not None:
                shutil.copymode(file, copy)
    except OSError as error:
        raise UsageError(f"{file} cannot be written: {error.strerror}.{done}", "Make the folder writable.") from error


def _describe(written: Sequence[tuple[Path, Draft]], folder: Path) -> list[dict[str, Any]]:
    by_file = defaultdict(list)
    for file, draft in written:
        by_file[file.relative_to(folder).as_posix()].append(draft)
    return [
        {
            "path": path,
            "tests": [name for each in drafts for name in each.tests],
            "killed": sum(each.killed for each in drafts),
        }
        for path, drafts in by_file.items()
    ]


def _with_account(report: Report, files: list[dict[str, Any]]) -> Report:
    gate = next(each for each in report.gates if each.name == MUTATION)
    told = replace(gate, facts={**gate.facts, "written_tests": files})
    notes = (*report.notes, *_tell_written(files, gate), *_tell_left(gate.facts.get("without_test", ())))
    return replace(report, gates=tuple(told if each is gate else each for each in report.gates), notes=notes)


def _tell_written(files: list[dict[str, Any]], gate: GateResult) -> Iterator[str]:
    for each in files:
        tests, mutants = count(len(each["tests"]), "test"), count(each["killed"], "mutant")
        yield f"Wrote {tests} to {each['path']}, to kill {mutants}." if each["tests"] else f"Wrote {each['path']}."
    if files:
        yield _WARNING
    elif gate.facts.get("without_test"):
        yield "No test was written."
    else:
        cause = "the mutation gate could not judge" if gate.status == "error" else "no survivor needs one"
        yield f"No test was written, since {cause}."


def _tell_left(survivors: Sequence[dict[str, Any]]) -> Iterator[str]:
    reasons = Counter(each["reason"] for each in survivors).most_common()
    for reason, number in reasons[:_TOLD]:
        symbols = list(dict.fromkeys(f"`{each['symbol']}`" for each in survivors if each["reason"] == reason))
        more = f" and {count(len(symbols) - _NAMED, 'other function')}" if symbols[_NAMED:] else ""
        yield f"No test for {count(number, 'survivor')} in {', '.join(symbols[:_NAMED])}{more}: {reason}."
    if rest := sum(number for _, number in reasons[_TOLD:]):
        yield f"`--json` says why {count(rest, 'other survivor')} got no test."
