"""Proposing a finished run's project as a pull or merge request."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ...compiler import Run, RunReport, verify
from ...compiler import report as reports
from ...compiler.runs import tree
from ...core.errors import BlockedError, UsageError
from ...core.hashing import sha256
from ...core.secrets import redacted
from .clone import Clone
from .host import LONGEST_BODY, Host
from .writes import Write, WriteLog

_CUT = "\n\nSome of this is left out for length. `forge report` gives all of it.\n"


def public(report: RunReport) -> RunReport:
    """`report` without what concerns only this machine, and without credentials, whose shape escapes would hide."""
    return RunReport.model_validate(redacted(report.model_dump(mode="json", exclude={"help", "profiles", "timeline"})))


def evidence(report: RunReport, room: int = LONGEST_BODY - 1000) -> str:
    """The run's description in about `room` characters. The warnings come before all that is cut."""
    shown = public(report)
    text = reports.markdown(shown)
    if len(text) <= room:
        return text
    return reports.markdown(shown, folded=False)[: max(room, 0)].rpartition("\n")[0] + _CUT


def _read_approved_files(report: RunReport) -> dict[str, bytes]:
    """Read once and then checked, so that what is pushed is what was approved."""
    root = Path(str(report.workdir))
    verification = verify(root)
    if not verification.verified:
        raise BlockedError(f"In {root}, {verification.findings[0].message}.", verification.findings[0].help)
    files = {name: (root / name).read_bytes() for name in tree.hashes_on_disk(root)}
    if tree.tree_hash({name: sha256(content) for name, content in files.items()}) != report.approvals[-1].sha256:
        raise BlockedError(f"{root} does not hold what run {report.run} built.", "Name the run that wrote it.")
    return files | {
        name: (root / name).read_bytes() for name in (tree.ATTESTATION, tree.SIGNATURE) if (root / name).exists()
    }


@dataclass(frozen=True)
class PullRequests:
    host: Host
    clone: Clone
    writes: WriteLog
    base: str | None = None
    folder: str | None = None

    def __post_init__(self) -> None:
        path = PurePosixPath(self.folder or "default")
        if path.is_absolute() or not path.parts or any(part.startswith(".") for part in path.parts):
            raise UsageError(
                f"A project cannot go in `{self.folder}`.", "Name a plain folder below the repository's top."
            )

    def for_run(self, run: Run) -> str | None:
        report = run.report()
        if report.status != "done" or report.edit or report.plan:
            state = "built no project" if report.status == "done" else "has not finished"
            raise UsageError(f"Run {run.name} {state}.", "Name a finished `forge compile`; an edit is yours to commit.")
        branch = f"forge/{report.module}-{report.approvals[-1].sha256[:8]}"
        return self.host.find_pull(branch) or self.propose(run, branch)

    def propose(self, run: Run, branch: str, preface: str = "") -> str | None:
        """The request's address, or None in a dry run."""
        report = run.report()
        base, title = self.base or self.host.default_branch(), f"Add {report.module}, compiled from approved rules"
        if branch == base or self.host.protects(branch):
            raise UsageError(f"The branch {branch} is protected.", "Leave forge/* out of the branch protection.")
        self._push(run, branch, base, title)
        body = preface + evidence(report)
        write = Write("request", f"{self.host.address} {branch} into {base}", body)
        return self.writes.make(run, write, lambda: self.host.open_pull(branch, base, title, body))

    def _push(self, run: Run, branch: str, base: str, message: str) -> None:
        clone, report = self.clone, run.report()
        files, folder = _read_approved_files(report), self._folder(report)
        parent = clone.tip(base)
        if parent is None:
            raise UsageError(f"The remote has no branch `{base}`.", "Push it, or name another with --base.")
        present = clone.names(parent, folder)
        if present and f"{folder}/{tree.ATTESTATION}" not in present:
            raise UsageError(f"{folder} on {base} was not written by Forge.", "Name another place with --folder.")
        if (pushed := clone.tip(branch)) is None:
            built = clone.tree_with(parent, folder, files)
            if built == clone.tree_of(parent):
                raise UsageError(f"{base} already holds this project in {folder}.", "There is nothing to propose.")
            write = Write("push", f"{redacted(clone.url)} {branch}", "\n".join(f"{folder}/{name}" for name in files))
            self.writes.make(run, write, lambda: clone.push_new(branch, parent, built, message))
        elif clone.tree_of(pushed) != clone.tree_with(clone.fork_point(pushed, parent), folder, files):
            raise UsageError(f"The branch {branch} holds something else.", "Delete it, and run this again.")

    def _folder(self, report: RunReport) -> str:
        workdir, root = Path(str(report.workdir)).resolve(), self.clone.root.resolve()
        inside = workdir.relative_to(root).parts if workdir.is_relative_to(root) else ()
        hidden = any(part.startswith(".") for part in inside)
        return str(PurePosixPath(self.folder or ("/".join(inside) if inside and not hidden else str(report.module))))
