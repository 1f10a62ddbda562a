"""`forge issue` and `forge pr`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, Literal, NoReturn

import typer

from ...core.errors import Exit
from ...core.text import printable
from .compile import AcceptFailing, AcceptUncertain, Allow, RunName, open_run
from .output import Json, console, print_json
from .run_options import with_run_options

if TYPE_CHECKING:
    from ...apps.hosting.issues import StepResult
    from ...apps.hosting.pulls import PullRequests
    from ...apps.hosting.writes import WriteLog

app = typer.Typer()


Kind = Literal["github", "gitlab"]
Write = Annotated[bool, typer.Option("--write", help="Really comment, push and open. Without it, only show what.")]
Folder = Annotated[str | None, typer.Option(help="Where in the repository the project is, or goes.")]
Base = Annotated[str | None, typer.Option(metavar="BRANCH", help="The target. Default: the default branch.")]
Remote = Annotated[str, typer.Option(metavar="NAME", help="The git remote.")]
HostKind = Annotated[Kind | None, typer.Option(help="Default: by the remote's address.")]
Repo = Annotated[str | None, typer.Option(metavar="OWNER/NAME", help="Default: by the remote's address.")]
Change = Annotated[
    Literal["edit", "into", "new"] | None,
    typer.Option(help="Edit the code, add a module to it, or add a project. Default: by what the issue says."),
]

_STATUS = {Exit.DONE: "done", Exit.BLOCKED: "blocked", Exit.WAITING: "waiting"}


@app.command()
@with_run_options
def issue(
    number: Annotated[int, typer.Argument(min=1, show_default=False)],
    write: Write = False,
    label: Annotated[str, typer.Option(help="The label that approves what Forge posts.")] = "forge:approved",
    kind: Change = None,
    allow: Allow = None,
    accept_uncertain: AcceptUncertain = False,
    accept_failing: AcceptFailing = False,
    folder: Folder = None,
    base: Base = None,
    remote: Remote = "origin",
    host: HostKind = None,
    repo: Repo = None,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Post rules or a change on a GitHub or GitLab issue, and after approval there, open a pull request."""
    from ...apps.hosting.issues import IssueFlow

    overrides = {"allow": allow, "accept_uncertain": accept_uncertain, "accept_failing": accept_failing}
    with _connect(write, folder, base, remote, host, repo) as pulls:
        outcome = IssueFlow(pulls, number, label, kind, settings | overrides).step()
    _finish(outcome, pulls.writes, as_json)


@app.command()
def pr(
    run: RunName,
    write: Write = False,
    folder: Folder = None,
    base: Base = None,
    remote: Remote = "origin",
    host: HostKind = None,
    repo: Repo = None,
    as_json: Json = False,
) -> None:
    """Push a finished run's project or edit to a new branch, and open a pull or merge request with its evidence."""
    from ...apps.hosting.issues import StepResult

    chosen = open_run(run)
    with _connect(write, folder, base, remote, host, repo) as pulls:
        pull = pulls.for_run(chosen)
    message = f"The request is {pull}" if pull else "It is as it was approved."
    _finish(StepResult(Exit.DONE, message, run=chosen.name, pull=pull), pulls.writes, as_json)


@contextmanager
def _connect(
    write: bool, folder: str | None, base: str | None, remote: str, kind: str | None, repo: str | None
) -> Iterator["PullRequests"]:
    from pathlib import Path

    from ...apps.hosting.clone import Clone
    from ...apps.hosting.connect import connect, locate
    from ...apps.hosting.pulls import PullRequests
    from ...apps.hosting.writes import WriteLog
    from .progress import show_progress

    clone = Clone(Path.cwd(), remote)
    with show_progress() as listener, connect(*locate(clone.url, kind, repo), listener) as host:
        yield PullRequests(host, clone, WriteLog(write), listener, base, folder)


def _finish(outcome: "StepResult", writes: "WriteLog", as_json: bool) -> NoReturn:
    status, screen = _STATUS.get(outcome.exit, "error"), console(stderr=as_json)
    if as_json:
        listed = [vars(each) for each in writes.listed]
        print_json({"status": status, **vars(outcome), "dry_run": not writes.allowed, "writes": listed})
    for each in writes.listed:
        screen.print(printable(f"{each.action}{'' if writes.allowed else ' (not made)'}: {each.target}"), style="bold")
        if not (writes.allowed or as_json):
            screen.print(printable(each.text) + "\n")
    screen.print(printable(f"{status}: {outcome.message}"))
    if writes.listed and not writes.allowed:
        screen.print("This was a dry run. Add --write to make these changes.")
    elif outcome.help:
        screen.print(printable(f"next: {outcome.help}"))
    raise typer.Exit(outcome.exit)
