"""An edit: what it can reach, what it is to change, its diff, and how the new code compares with the old."""

from collections.abc import Iterator
from itertools import groupby

from ....core.terminal import Colour
from ....core.text import count
from ...results import Mark, MarkedRule
from ..blocks import Block, Code, Line, Paragraph, Section, Span, Table, bullets, code, dim, status
from ..model import EditReport, RunReport
from . import is_checked
from .impact import impact_tree

_COLOURS: dict[Mark, Colour] = {"PRESERVE": "dim", "CHANGE": "yellow", "NEW": "green", "REMOVE": "red"}


def sections(report: RunReport, *, is_unread: bool) -> Iterator[Block]:
    if (edit := report.edit) is None:
        return
    is_planned = bool(edit.delta) and not is_unread
    if edit.impact:  # The uncertain references are among the warnings.
        reach = impact_tree(edit.impact.model_copy(update={"uncertain": []}))
        yield Section("Impact", [reach], folded=report.status == "done", brief=not is_planned)
    yield Section("The change", [Paragraph(edit.summary), _scope(edit)])
    yield Section("Delta" if edit.delta else "Checks", list(_delta(edit)), brief=not is_planned)
    yield Section("Diff", [Code(edit.diff, "diff")], brief=_is_diff_current(report, edit))
    differences = [(code(each.call), code(each.old), code(each.new)) for each in edit.differences]
    yield Section("What behaves differently", [Table(("Call", "Before", "After"), differences)])
    yield Section("Evidence", list(_evidence(edit)), brief=is_checked(report))
    if report.waiting_for == "scope":
        yield from _flags(edit)


def _is_diff_current(report: RunReport, edit: EditReport) -> bool:
    """While a delta waits, any diff is that of an earlier one."""
    is_superseded = edit.undone or (bool(edit.delta) and report.waiting_for == "rules")
    return report.status in ("waiting", "done") and not is_superseded


def _scope(edit: EditReport) -> Block:
    return bullets(
        ("May change:", code(f"{path}: {', '.join(names)}" if names else path)) for path, names in edit.scope.items()
    )


def _delta(edit: EditReport) -> Iterator[Block]:
    for function, rules in groupby(edit.delta, lambda rule: rule.function):
        yield Section(code(function), [Table(("Rule", "Mark", "Says"), [row for rule in rules for row in _rows(rule)])])
    yield from map(Paragraph, edit.delta_checks)
    for seen, marks in (("fail", ("CHANGE", "NEW")), ("pass", ("PRESERVE",))):
        if tested := [rule.id for rule in edit.delta if rule.test and rule.mark in marks]:
            yield Paragraph(f"Tests seen to {seen} on the code as it was: {', '.join(tested)}.")
    yield Section("The tests, which a model wrote and the coder cannot change", [Code(edit.delta_tests, "diff")])


def _rows(rule: MarkedRule) -> Iterator[tuple[Line, ...]]:
    yield rule.id, Span(rule.mark, _COLOURS[rule.mark]), code(rule.text)
    if rule.was:
        yield "", dim("was"), code(rule.was)


def _evidence(edit: EditReport) -> Iterator[Block]:
    yield Table(("Of", "Grade", "How"), [(each.subject, status(each.grade), each.detail) for each in edit.evidence])
    if edit.tests_after:
        yield Paragraph(f"{count(edit.tests_before, 'test')} passed before the edit, and {edit.tests_after:,} after.")


def _flags(edit: EditReport) -> Iterator[Block]:
    if edit.impact and edit.impact.uncertain:
        yield Paragraph((code("--accept-uncertain"), "accepts uncertain references without asking."))
    if edit.outside:
        yield Paragraph((code("--allow PATH"), "widens the scope without asking."))
