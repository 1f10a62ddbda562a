"""The one description of a run, for every mode and every state.

It holds all that the report does, and never works out what the run waits for: the report's `message` says that.
"""

import json
from pathlib import PurePath

from ...core.terminal import status_colour
from .blocks import Block, Code, Paragraph, Quote, Section, Span, Title, bold, bullets, code, dim, pruned, status
from .model import RunReport
from .sections import checks, edit, rules, stories
from .sections.warnings import warnings


def describe(report: RunReport) -> list[Block]:
    """All of it. The warnings come early, so that a reader meets them and a comment that is cut keeps them."""
    title = Title((f"{report.module or 'Forge'}:", Span(state(report), status_colour(report.status))))
    message = report.message
    if report.workdir:  # A document may leave this machine.
        message = message.replace(report.workdir, PurePath(report.workdir).name)
    about = Paragraph((dim(f"Run {report.run}, started {report.started}."), message, _hash(report)))
    header = [title, about, *outcome(report)[1:]]
    return pruned([*header, *_origin(report), *request(report), *warnings(report), *_body(report)])


def brief(report: RunReport) -> list[Block]:
    """What bears on the next step. The warnings and the question come last, next to a terminal's prompt."""
    shown = Section("", [*_origin(report), *_body(report)], brief=not (report.question or report.request))
    return pruned([shown, *warnings(report), *request(report)], brief=True)


def state(report: RunReport) -> str:
    return f"waiting for {report.waiting_for}" if report.waiting_for else report.status


def outcome(report: RunReport) -> list[Block]:
    """Where the run stands, and then the way on."""
    word = Span(f"{report.status}:", status_colour(report.status)) if report.message else status(report.status)
    way_on = [Paragraph((bold("next:" if report.waiting_for else "help:"), report.help))] if report.help else []
    return [Paragraph((word, report.message, _hash(report))), *way_on]


def request(report: RunReport) -> list[Block]:
    """The question for a person, or the request for a model, that the run waits with."""
    if question := report.question:
        first, _, grounds = question.text.partition("\n")
        choices = [Paragraph(dim("Answer with one of these, or in your own words:")), bullets(question.choices)]
        return pruned([Paragraph(bold(first)), Quote(grounds), *(choices if question.choices else ())])
    if (asked := report.request) is None:
        return []
    parts = [("Instructions", asked.system)]
    for prompt, reply in asked.shots:
        parts += [("Example request", prompt), ("Example reply", reply)]
    parts += [
        ("Request", asked.prompt),
        ("The reply must fit this JSON schema", json.dumps(asked.json_schema) if asked.json_schema else ""),
        ("The reply must fit this grammar", asked.grammar or ""),
    ]
    return [Section(title, [Code(text, "text")]) for title, text in parts]


def _hash(report: RunReport) -> Span:
    return dim(f"sha256 {report.sha256[:12]}" if report.sha256 else "")


def _origin(report: RunReport) -> list[Block]:
    if report.source_path:
        return [Paragraph(("From", code(report.source_name), dim(f"sha256 {report.source_sha256[:12]}")))]
    return [Paragraph(dim("You asked for:")), Quote(report.intent)] if report.intent else []


def _body(report: RunReport) -> list[Block]:
    # What an automatic approval let through has been read by nobody, unless the user wrote it as a rules file.
    is_drafted = bool(report.intent or report.source_path or report.edit)
    is_unread = report.waiting_for == "rules" or (is_drafted and any(each.automatic for each in report.approvals))
    return [
        Code(report.plan, "text"),
        *stories.sections(report, is_unread=is_unread),
        *rules.sections(report, is_unread=is_unread),
        *edit.sections(report, is_unread=is_unread),
        *checks.sections(report),
    ]
