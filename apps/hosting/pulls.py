"""Proposing what a finished run made as a pull or merge request."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ...compiler import Run, RunReport
from ...core.errors import UsageError
from ...core.events import Listener
from ...core.secrets import redacted
from ...project.discovery import git
from ...project.index.results import Impact
from .clone import Clone
from .commits import Commit, EditCommit, commit_project
from .evidence import defuse, evidence, public
from .host import LONGEST_BODY, Host
from .writes import Write, WriteLog

_REFACTORINGS = ("rename", "move", "extract", "inline")
_NO_CI = (
    "A workflow's token opened this request, so the repository's own checks do not start by themselves. "
    "Approve their runs, or close the request and open it again.\n\n"
)


@dataclass(frozen=True)
class PullRequests:
    host: Host
    clone: Clone
    writes: WriteLog
    listener: Listener
    base: str | None = None
    folder: str | None = None

    def __post_init__(self) -> None:
        path = PurePosixPath(self.folder or ".")
        if path.is_absolute() or any(part.startswith(".") for part in path.parts):
            raise _refuse_folder(path)

    def for_run(self, run: Run) -> str | None:
        report = run.report()
        if report.status != "done" or report.plan:
            state = "changed nothing" if report.status == "done" else "has not finished"
            raise UsageError(f"Run {run.name} {state}.", "Name a finished `forge compile` or `forge new`.")
        if report.edit:
            self._require_own(run.read_edit().folder)
        name = report.module if not report.edit or report.edit.kind == "add" else "edit"
        branch = f"forge/{name}-{report.approvals[-1].sha256[:8]}"
        return self.host.find_pull(branch) or self.propose(run, branch)

    def fetch_base(self) -> tuple[str, str]:
        """The base branch, and its commit as the remote has it now."""
        base = self.base or self.host.default_branch()
        if (tip := self.clone.tip(base)) is None:
            raise UsageError(f"The remote has no branch `{base}`.", "Push it, or name another with --base.")
        return base, tip

    def propose(self, run: Run, branch: str, preface: str = "") -> str | None:
        """The request's address, or None in a dry run."""
        report, (base, tip) = run.report(), self.fetch_base()
        if branch == base or self.host.protects(branch):
            raise UsageError(f"The branch {branch} is protected.", "Leave forge/* out of the branch protection.")
        title = _title(public(report))
        commit = self._push(run, branch, tip, title)
        preface += "" if self.host.starts_ci else _NO_CI
        body = preface + evidence(_as_committed(report, commit), LONGEST_BODY - len(preface))
        write = Write("request", f"{self.host.address} {branch} into {base}", body)
        return self.writes.make(run, write, lambda: self.host.open_pull(branch, base, title, body))

    def _push(self, run: Run, branch: str, tip: str, message: str) -> Commit:
        """A branch that an earlier call pushed is kept, if it holds the same."""
        clone, report, pushed = self.clone, run.report(), self.clone.tip(branch)
        parent = pushed and clone.fork_point(pushed, tip)
        if report.edit:
            commit = EditCommit(clone, run, self.listener).make(tip, parent)
        else:
            commit = commit_project(clone, report, self._folder(report), parent or tip)
        built = clone.tree_with(commit.parent, commit.changes)
        if built == clone.tree_of(commit.parent):
            raise UsageError(f"The base branch already holds what run {run.name} made.", "There is nothing to propose.")
        if pushed is None:
            listed = "\n".join(path if entry else f"{path} (deleted)" for path, entry in commit.changes.items())
            write = Write("push", f"{redacted(clone.url)} {branch}", listed)
            self.writes.make(run, write, lambda: clone.push_new(branch, commit.parent, built, message))
        elif clone.tree_of(pushed) != built:
            raise UsageError(f"The branch {branch} holds something else.", "Delete it, and run this again.")
        return commit

    def _folder(self, report: RunReport) -> str:
        workdir, root = Path(str(report.workdir)).resolve(), self.clone.root.resolve()
        inside = workdir.relative_to(root).parts if workdir.is_relative_to(root) else ()
        hidden = any(part.startswith(".") for part in inside)
        path = PurePosixPath(self.folder or ("/".join(inside) if inside and not hidden else str(report.module)))
        if not path.parts:
            raise _refuse_folder(path)
        return str(path)

    def _require_own(self, edited: Path) -> None:
        if not edited.is_dir() or git.top_level(edited) != self.clone.root:
            raise UsageError(
                f"The run edited {edited}, which is not in this clone.", "Run this where you made the edit."
            )
        if self.folder and (self.clone.root / self.folder).resolve() != edited:
            raise UsageError(f"The run edited {edited}, and an edit goes nowhere else.", "Leave out --folder.")


def _refuse_folder(path: PurePosixPath) -> UsageError:
    return UsageError(f"A project cannot go in `{path}`.", "Name a plain folder below the repository's top.")


def _title(report: RunReport) -> str:
    """Forge's own words, with names from the code. It is also the commit's message, where `[skip ci]` would act."""
    edit = report.edit
    if edit is None or edit.kind == "add":
        title = f"Add {report.module}, compiled from approved rules"
    elif edit.kind in _REFACTORINGS:
        title = edit.summary.partition(". ")[0]
    else:
        title = f"Change {edit.impact.symbol if edit.impact else report.module or ', '.join(edit.files)}"
    return defuse(re.sub(r"[^\w .,/-]", "", title))[:200]


def _as_committed(report: RunReport, commit: Commit) -> RunReport:
    """The host shows the diff itself, and nobody applied the edit to the reader's folder."""
    if (edit := report.edit) is None:
        return report
    impact = edit.impact and _without_files(edit.impact, commit.unshared)
    edit = edit.model_copy(update={"diff": "", "impact": impact, "notes": [*commit.warnings, *edit.notes]})
    return report.model_copy(update={"edit": edit, "message": f"It is made on {commit.parent[:12]}."})


def _without_files(impact: Impact, paths: frozenset[str]) -> Impact:
    """The impact quotes lines of the working tree, and those of `paths` are not on the branch."""
    reached, callers = {impact.symbol}, []
    for caller in impact.callers:
        if caller.path not in paths and caller.calls in reached:
            reached.add(caller.symbol)
            callers.append(caller)
    kept = {
        "references": [each for each in impact.references if each.path not in paths],
        "uncertain": [
            each.model_copy(update={"text": ""}) if each.path in paths else each for each in impact.uncertain
        ],
        "tests": [test for test in impact.tests if test.partition("::")[0] not in paths],
    }
    return impact.model_copy(update=kept | {"callers": callers})
