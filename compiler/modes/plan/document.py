"""A plan as Markdown, and the parts of that file which an edit carries out."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from pydantic import ValidationError

from ....core.errors import UsageError
from ...scaffold import TEMPLATES
from ...stages.relevant import Relevant
from .plan import Change, Phase, Plan

FORMAT = 1
_WAY_OUT = "Keep the headings that `forge plan` wrote, or plan again."


def markdown(plan: Plan, request: str, relevant: Sequence[Relevant], notes: Sequence[str]) -> str:
    values = {"format": FORMAT, "plan": plan, "request": request, "relevant": relevant, "notes": notes}
    return TEMPLATES.get_template("plan.md.jinja").render(values)


def read_plan(text: str) -> tuple[list[Change], list[Phase]]:
    """The file is what counts, so the user may edit its code and commands."""
    blocks = _blocks(text)
    _require_form(text, blocks)
    try:
        changes = [_change(heading, code) for section, heading, code in blocks if section == "proposed code"]
        phases = [_phase(heading, code) for section, heading, code in blocks if section == "phases"]
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(
            f"A block of the plan cannot be used ({first['loc'][0]}): {first['msg']}.", _WAY_OUT
        ) from error
    if not changes:
        raise UsageError("The plan proposes no code.", _WAY_OUT)
    return changes, phases


def _require_form(text: str, blocks: list[tuple[str, str, str]]) -> None:
    if not (marked := re.search(r"<!--\s*forge-plan\s(\d{1,6})\s*-->", text)):
        raise UsageError("This file is not a plan: it lacks the `forge-plan` mark.", "`forge plan` writes one.")
    if int(marked[1]) > FORMAT:
        raise UsageError(f"This plan has format {marked[1]}, from a newer Forge.", "Upgrade Forge.")
    if lost := [section for section, heading, _ in blocks if section in ("proposed code", "phases") and not heading]:
        raise UsageError(f"A block under `## {lost[0].capitalize()}` has no `###` heading of its own.", _WAY_OUT)


def _blocks(text: str) -> list[tuple[str, str, str]]:
    """Each fenced block, with its section and its own heading."""
    section, heading, found = "", "", []
    for node in SyntaxTreeNode(MarkdownIt().parse(re.sub(r"(?m)^#.*", _plain_spaces, text))).children:
        if node.type == "fence":
            found.append((section, heading, node.content))
        elif node.type == "heading":
            heading = "".join(each.content for each in node.children[0].children).strip()
            section, heading = (section, heading) if node.tag > "h2" else (heading.lower(), "")
    return found


def _plain_spaces(line: re.Match[str]) -> str:
    return line[0].replace("\xa0", " ")


def _change(heading: str, code: str) -> Change:
    path = heading.removesuffix("(new)").strip()
    return Change(path=path, is_new=path != heading, code=code)


def _phase(heading: str, commands: str) -> Phase:
    return Phase(title=heading, paths=[], verify=list(filter(str.strip, commands.splitlines())))
