"""What Forge says on an issue."""

import re
from collections.abc import Collection

from ...compiler import RunReport
from ...compiler.report.description import request
from ...compiler.report.writers import markdown
from ...core.errors import Exit, UsageError
from ...core.hashing import sha256
from ...core.masking import PLACEHOLDER
from ...core.secrets import redacted
from ...core.text import markdown_code, markdown_prose
from .evidence import CUT, defuse, evidence, public, shorten
from .host import LONGEST_BODY, PullRefused
from .markers import Marker, State
from .target import Target
from .thread import rules_block, seal

_LISTED = 20
_AWAITED = {"rules": "this change made", "scope": "Forge go on with what is listed", "release": "this diff proposed"}


def choice(projects: Collection[str]) -> str:
    folders = ", ".join(map(markdown_code, sorted(projects)[:_LISTED]))
    where = f"After `edit` or `into`, name the project's folder. It is one of {folders}. " if len(projects) > 1 else ""
    return Marker("choice").line() + (
        "Forge cannot tell which code this issue is about. Reply with just one of these words.\n\n"
        "- `edit` changes the code that exists.\n"
        "- `into` adds a module to the project.\n"
        "- `new` adds a project of its own.\n\n"
        f"{where}Or reply with the name of the function that is to change, in backticks."
    )


def question(report: RunReport, marker: Marker) -> str:
    asked, line = defuse(markdown.write(request(public(report)))), marker.line()
    room = LONGEST_BODY - len(line) - 100
    asked = asked if len(asked) <= room else shorten(asked, room)
    return f"{line}Forge asks:\n\n{asked}\nThe next comment is taken as the answer."


def rules(report: RunReport, source: str, target: Target, label: str) -> str:
    text = report.rules_text
    has_secret = redacted(text) != text or PLACEHOLDER.search(text)
    if has_secret or len(text) > LONGEST_BODY - 2000:
        cause = "hold what looks like a credential" if has_secret else "are too long for a comment"
        raise UsageError(f"The rules {cause}.", f"See `forge status {report.run}`, and change the issue.")
    head = Marker("rules", (sha256(text), source), State(target=target)).line() + (
        f"{_how_to_approve('exactly these rules built', label)} {_describe_target(target)}\n\n"
        f"{rules_block(text)}\nSHA-256 `{sha256(text)}`\n\n"
    )
    return head + evidence(report, LONGEST_BODY - len(head))


def change(report: RunReport, marker: Marker, label: str, *, replaces: bool) -> str:
    """`marker` has the subject and the source. `replaces` says that an approved change came out otherwise this time."""
    text = f"{_how_to_approve(_AWAITED[str(report.waiting_for)], label)} {_describe_target(marker.state.target)}\n\n"
    if replaces:
        text = "**This differs from what was approved**, since the code, the issue or a model's reply does.\n\n" + text
    text += evidence(report, LONGEST_BODY - len(marker.line()) - len(text) - 100)
    if report.waiting_for == "rules" and CUT in text:
        raise UsageError(
            "The change is too long for a comment.", f"See `forge status {report.run}`, and split the issue."
        )
    return marker._replace(keys=(*marker.keys, seal(text))).line() + text


def stop(report: RunReport) -> str:
    """Why a run is blocked or has failed. A failure's cause may name this machine's paths and servers."""
    if report.status == "blocked":
        return f"{evidence(report, LONGEST_BODY - 200)}\nFor another try, take the label off and reply."
    cause = public(report).message
    if report.edit and report.exit == Exit.USAGE and not re.search(r"(?<![\w.])/\w|://", cause):
        return defuse(f"{markdown_prose(cause[:1000])} Reply with what is missing, or edit the issue.")
    return "Forge could not finish. The output of `forge issue` says why."


def refusal(report: RunReport, error: PullRefused) -> str:
    """Whoever opens the request by hand finds the evidence here."""
    text = f"{markdown_prose(f'{error.message} {error.help}')}\n\n"
    return text + evidence(report, LONGEST_BODY - len(text) - 100)


def _how_to_approve(what: str, label: str) -> str:
    return (
        f"To have {what}, someone with write access adds the label {markdown_code(label)}. If it is there already, "
        "remove it first. Editing this comment voids the approval; for something else, reply instead."
    )


def _describe_target(target: Target) -> str:
    project = "the project" if target.folder == "." else f"the project in {markdown_code(target.folder)}"
    if target.kind == "new":
        return "They become a project of their own."
    if target.kind == "into":
        return f"They become a module of {project}."
    only = "" if target.part is None else " It does only the refactoring that is quoted below."
    return f"Forge takes this for an edit of {project}; if it asks for new code, reply `into` or `new`.{only}"
