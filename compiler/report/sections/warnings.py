"""All that an approver must know before trusting a run. A new warning goes here, and every format then shows it."""

from collections.abc import Iterable, Iterator

from ...results import Approval
from ..blocks import Alert, Line, code
from ..model import EVIDENCE, EditReport, FreeFormReport, RunReport
from . import is_checked
from .impact import uncertain_reference


def warnings(report: RunReport) -> list[Alert]:
    found = list(_of_rules(report))
    if report.edit:
        found += _of_edit(report, report.edit)
    if report.free_form:
        found += _of_stories(report.free_form)
    unseen = dict.fromkeys(approved(report, each) for each in report.approvals if each.automatic)
    if unseen:
        found.append(Alert(f"Nobody reviewed the {' or the '.join(unseen)}: the approval was automatic."))
    return found


def approved(report: RunReport, approval: Approval) -> str:
    """What an approval was of, in the words of the run's mode."""
    if report.free_form:
        words = {"rules": "spec", "scope": "dependencies"}
    else:
        words = {"rules": "plan" if report.edit and report.edit.kind == "plan" else "rules", "scope": "scope"}
    return words.get(approval.of, "code")


def _of_rules(report: RunReport) -> Iterator[Alert]:
    yield from _listing("No rule uses these sentences, so nothing checks them:", report.unused)
    yield from _listing("Assumed without asking you:", ((each.question, each.answer) for each in report.assumptions))
    assumed = ((f"{each.name}:", code(line)) for each in report.operations for line in each.assumes)
    yield from _listing("Nothing is promised unless these hold:", assumed)
    if described := ", ".join(each.name for each in report.operations if each.checked == "described"):
        yield Alert(f"Only your examples are checked of {described}. Nothing is proved.")


def _of_edit(report: RunReport, edit: EditReport) -> Iterator[Alert]:
    if edit.undone:
        yield Alert("This edit has been undone.")
    doubts = (
        uncertain_reference(each, edit.kind == "rename") for each in (edit.impact.uncertain if edit.impact else ())
    )
    yield from _listing("Forge cannot tell whether these places are affected:", doubts)
    yield from _listing("These changes are outside the declared scope:", map(code, edit.outside))
    yield from _listing("The specification does not cover this behaviour:", edit.unasked)
    yield from _listing("The migration destroys data. When it is run:", edit.losses)
    rewritten = (
        (code(each.call), "expected", code(each.old), "and now", code(each.new)) for each in edit.updated_tests
    )
    yield from _listing("These tests pinned the old behaviour, and Forge rewrote what they expect:", rewritten)
    unchecked = ((code(each.subject), each.detail) for each in edit.evidence if each.grade == "unchecked")
    yield from _listing("Nothing shows that these behave as before:", unchecked)
    yield from map(Alert, edit.notes)
    if is_checked(report) and not edit.tests_after:
        yield Alert("The project has no test that passes, so no test backs this.")


def _of_stories(built: FreeFormReport) -> Iterator[Alert]:
    chosen = "A model chose these dependencies. None is installed before you approve it; check who publishes each:"
    yield from _listing(chosen, built.dependencies)
    yield from map(Alert, [*built.notes, EVIDENCE])


def _listing(text: str, lines: Iterable[Line]) -> list[Alert]:
    """One warning about all of `lines`, if there are any."""
    items = list(lines)
    return [Alert(text, items)] if items else []
