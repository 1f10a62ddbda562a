"""bandit, with its defaults and no configuration of the project's."""

import logging
import re
from pathlib import Path

from bandit.core.config import BanditConfig
from bandit.core.issue import Issue
from bandit.core.manager import BanditManager

from ....core.findings import Finding
from ...guest.reply import Reply, unanalysed
from ...guest.source import CheckedFile, read
from . import BanditJob
from .injection.sinks import may_hold_sinks
from .nosec import is_silenced

_CRASH = re.compile(r"internal error running: (\w+) .* at line (\d+):")
_ONLY_LOW = {"B101", "B105", "B106", "B107", "B110", "B112"}
"""Checks that visit most nodes and can never reach MEDIUM."""


class _Crashes(logging.Handler):
    """A check that raises loses its finding, and only the log says so."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.seen: list[tuple[str, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.seen += _CRASH.findall(record.getMessage())


def analyse(job: BanditJob) -> Reply[bool]:
    reply, crashes = Reply(), _Crashes()
    logging.getLogger("bandit").addHandler(crashes)
    config = BanditConfig()
    for source in read(job.root, job.files, reply.unchecked):
        manager = BanditManager(config, "file", profile={"exclude": _ONLY_LOW}, ignore_nosec=True)
        manager.files_list = [str(Path(job.root, source.path))]
        manager.run_tests()
        for issue in manager.results:
            if issue.severity != "LOW":
                lines = {issue.lineno or 1, *issue.linerange}
                reply.report(_finding(source, issue, job), silenced=is_silenced(source, issue.test_id, lines))
        reply.data[source.path] = may_hold_sinks(source)
        failures = [(f"bandit's check {check} crashed", int(line)) for check, line in crashes.seen[:1]]
        failures += [(f"bandit met an {reason}", 0) for _, reason in manager.skipped]
        reply.unchecked += [unanalysed(source.path, *failure) for failure in failures]
        reply.examined += [] if failures else [source.path]
        crashes.seen.clear()
    return reply


def _finding(source: CheckedFile, issue: Issue, job: BanditJob) -> Finding:
    line = issue.lineno or 1
    on_one_line = list(issue.linerange) == [line]
    indent = len(source.lines[line - 1]) - len(source.lines[line - 1].lstrip())
    blocking = issue.severity == "HIGH" or job.strict
    return source.finding(
        line,
        *((issue.col_offset, issue.end_col_offset) if on_one_line else (indent,)),
        code=issue.test_id,
        message=f"{' '.join(issue.text.split())} ({issue.severity})",
        blocking=blocking,
        note="" if blocking else "MEDIUM blocks only with --strict",
    )
