"""A run's description as a code host may have it: with no secret or local path, nothing that acts, and not too long."""

import json
import re
from collections.abc import Iterator
from pathlib import PurePath

from markdown_it import MarkdownIt

from ...compiler import RunReport
from ...compiler import report as reports
from ...core.folders import home
from ...core.secrets import redacted

CUT = "Some of this is left out for length. `forge report` gives all of it."

_CLOSING = re.compile(
    r"(?i)\b(clo(?=s(?:e[sd]?|ing)\b)|fi(?=x(?:e[sd]|ing)?\b)|res(?=olv(?:e[sd]?|ing)\b)|imp(?=lement(?:s|ed|ing)?\b))"
    r"(?=\w+:?\s+(?:issues?\s+)?(?:\S{0,200}#\d|http|\[issue:|[a-z]\w*-\d))"
)
"""A closing keyword before a reference. GitLab obeys one even in a code block."""
_SHORTEST = 400
"""Characters to which one table, list or code block is cut before whole parts are left out."""


def public(report: RunReport) -> RunReport:
    """`report` without what concerns only this machine, and without credentials, whose shape escapes would hide."""
    text = json.dumps(redacted(report.model_dump(mode="json", exclude={"help", "profiles", "timeline", "workdir"})))
    names = {report.workdir: PurePath(report.workdir).name} if report.workdir else {}
    for folder, name in (names | {str(home()): "FORGE_HOME"}).items():
        path, shown = (json.dumps(each)[1:-1] for each in (folder, name))
        text = re.sub(rf"(?<![\w.]){re.escape(path)}(?![\w-])", lambda _, shown=shown: shown, text)
    return RunReport.model_validate_json(text)


def defuse(text: str) -> str:
    """`text` with an invisible break in each closing keyword, and before each of GitLab's quick actions."""
    return re.sub(r"(?m)^/", "\u200b/", _CLOSING.sub("\\1\u200b", text))


def evidence(report: RunReport, room: int) -> str:
    """The run's description in at most `room` characters. It ends with CUT if it lost more than its folded parts."""
    shown = public(report)
    for folded in (True, False):
        if len(text := defuse(reports.markdown(shown, folded=folded))) <= room:
            return text
    return shorten(text, room)


def shorten(markdown: str, room: int) -> str:
    """The longest parts are cut first, so that a large diff pushes out no warning and no finding."""
    parts, limit, room = list(_parts(markdown)), room, room - len(CUT) - 1
    while True:
        kept = [_cut(lines, fence, limit) for lines, fence in parts]
        if sum(map(len, kept)) <= room or limit == _SHORTEST:
            break
        limit = max(limit * 3 // 4, _SHORTEST)
    while kept and sum(map(len, kept)) > room:
        kept.pop()
    return f"{''.join(kept)}{CUT}\n"


def _parts(markdown: str) -> Iterator[tuple[list[str], str]]:
    """The lines of each top-level block, with its fence if it has one."""
    lines = markdown.split("\n")
    for token in MarkdownIt().enable("table").parse(markdown):
        if token.level == 0 and token.map:
            yield lines[slice(*token.map)], token.markup if token.type == "fence" else ""


def _cut(lines: list[str], fence: str, limit: int) -> str:
    """By whole lines, since half of a code span would be markup."""
    text = "\n".join(lines).rstrip("\n")
    if len(text) <= limit:
        return f"{text}\n\n"
    kept = text[:limit].rpartition("\n")[0].removesuffix("\\")
    return "\n".join(filter(None, [kept, kept and fence])) + "\n\n…\n\n"
