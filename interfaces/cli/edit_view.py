"""An edit's report, drawn for whoever must act on it next."""

from itertools import groupby

from rich.console import Console
from rich.syntax import Syntax
from rich.text import Text

from ...compiler import RunReport
from ...compiler.report.model import EditReport
from ...core.text import count, printable
from .impact_view import impact_tree
from .run_view import heading, show_faults, show_gates, show_rules, table

_MARKS = {"PRESERVE": "dim", "CHANGE": "bold yellow", "NEW": "bold green", "REMOVE": "bold red"}


def show_edit(screen: Console, report: RunReport, edit: EditReport) -> None:
    if report.waiting_for == "scope":
        _scope(screen, edit)
    elif report.waiting_for == "rules":
        _plan(screen, report, edit)
    elif report.waiting_for == "release" or (report.status == "done" and not edit.undone):
        if not edit.delta or any(approval.automatic for approval in report.approvals):
            _plan(screen, report, edit)
        _release(screen, report, edit)
    elif not edit.undone:
        _differences(screen, edit)
        show_faults(screen, report)


def _scope(screen: Console, edit: EditReport) -> None:
    if edit.losses and not edit.outside:
        heading(screen, "The migration destroys data")
        _diff(screen, edit)
        _losses(screen, edit)
        return
    if not edit.outside:
        _impact(screen, edit)
        screen.print(
            "Forge cannot tell whether the uncertain places are affected. --accept-uncertain accepts them too."
        )
        return
    heading(screen, "Outside the scope")
    _diff(screen, edit)
    _declared(screen, edit)
    for each in edit.outside:
        screen.print(Text(printable(f"Not declared: {each}"), "bold yellow"))
    screen.print("--allow PATH widens the scope too.")


def _losses(screen: Console, edit: EditReport) -> None:
    for loss in edit.losses:
        screen.print(Text(printable(f"When it is run: {loss}"), "bold red"))


def _impact(screen: Console, edit: EditReport) -> None:
    if edit.impact:
        heading(screen, "Impact")
        screen.print(impact_tree(edit.impact, renaming=edit.kind == "rename"), soft_wrap=False)


def _plan(screen: Console, report: RunReport, edit: EditReport) -> None:
    _impact(screen, edit)
    screen.print("\n" + printable(edit.summary))
    if edit.delta:
        _declared(screen, edit)
        heading(screen, "Delta", report.sha256 if report.waiting_for == "rules" else None)
        _delta(screen, edit)
    elif edit.kind == "plan" and report.waiting_for == "rules":
        _declared(screen, edit)
        heading(screen, "The plan's changes", report.sha256)
        _diff(screen, edit)
        screen.print(printable("\n".join(edit.delta_checks)))
    elif report.waiting_for == "rules":
        show_rules(screen, report)


def _delta(screen: Console, edit: EditReport) -> None:
    for function, rules in groupby(edit.delta, lambda rule: rule.function):
        screen.print(Text(printable(function), "bold"))
        for rule in rules:
            screen.print(Text.assemble((f"  {rule.mark:9}", _MARKS[rule.mark]), printable(f"{rule.id}: {rule.text}")))
            if rule.was:
                screen.print(Text(printable(f"{'was':>10} {' ' * len(rule.id)}  {rule.was}"), "dim"))
    screen.print("\n" + printable("\n".join(edit.delta_checks)))
    for seen, marks in (("fail", ("CHANGE", "NEW")), ("pass", ("PRESERVE",))):
        if tested := [rule.id for rule in edit.delta if rule.test and rule.mark in marks]:
            screen.print(printable(f"Tests seen to {seen} on the code as it is: {', '.join(tested)}."))


def _declared(screen: Console, edit: EditReport) -> None:
    for path, symbols in edit.scope.items():
        screen.print(printable(f"May change: {path}" + (f": {', '.join(symbols)}" if symbols else "")))


def _release(screen: Console, report: RunReport, edit: EditReport) -> None:
    heading(screen, "Diff", report.sha256)
    _diff(screen, edit)
    _losses(screen, edit)
    if edit.updated_tests:
        heading(screen, "Tests that pinned the old behaviour")
        screen.print(
            table(("Test", "Expected", "Now expects"), ((each.call, each.old, each.new) for each in edit.updated_tests))
        )
    _differences(screen, edit)
    _evidence(screen, report, edit)
    heading(screen, "Gates, against the code as it was")
    show_gates(screen, report)


def _evidence(screen: Console, report: RunReport, edit: EditReport) -> None:
    heading(screen, "Evidence")
    if edit.evidence:
        rows = ((each.subject, each.grade.replace("_", ", "), each.detail) for each in edit.evidence)
        screen.print(table(("Of", "Grade", "How"), rows))
    passed = f"{count(edit.tests_before, 'test')} passed before the edit, and {edit.tests_after:,} after."
    screen.print(
        passed if edit.tests_after else Text("The project has no test that passes, so no test backs this.", "yellow")
    )
    for operation in (each for each in report.operations if each.written_by):
        by_model = f"edited by {', '.join(report.models)} in {count(operation.attempts, 'attempt')}"
        screen.print(
            printable(f"{operation.name}: {by_model if operation.written_by == 'model' else 'derived from the delta'}.")
        )
    for note in edit.notes:
        screen.print(Text(printable(note), "yellow"))


def _differences(screen: Console, edit: EditReport) -> None:
    if edit.differences:
        heading(screen, "Behavioural diff")
        screen.print(table(("Call", "Before", "After"), ((each.call, each.old, each.new) for each in edit.differences)))


def _diff(screen: Console, edit: EditReport) -> None:
    text = printable(edit.diff)
    screen.print(
        Syntax(text, "diff", theme="ansi_dark", word_wrap=True) if screen.is_terminal else text,
        soft_wrap=not screen.is_terminal,
    )
