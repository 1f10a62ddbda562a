"""A run's report, drawn for whoever must act on it next."""

import json
from collections import Counter
from collections.abc import Iterable
from io import StringIO

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.syntax import Syntax
from rich.table import Column, Table
from rich.text import Text

from ...compiler import RunReport
from ...compiler.design import Design
from ...compiler.dialogue import Question
from ...compiler.report.model import CHECKED
from ...compiler.results import OperationReport
from ...core.text import count, printable
from ...gates.results import GateResult
from .design_view import flow_tree, schema
from .diagnostics import diagnostic
from .gate_table import gate_table
from .progress import STYLES

_NOTES = 6
"""Of one gate. A finding that blocks is always shown."""
_LONGEST = 400
"""Characters of an example. A rule is never cut."""


def show(screen: Console, report: RunReport) -> None:
    """What the run waits with, was stopped by, or delivered."""
    if report.question:
        _question(screen, report.question)
    elif report.request:
        _request(screen, report)
    elif report.edit:
        from .edit_view import show_edit

        show_edit(screen, report, report.edit)
    elif report.free_form:
        from .free_form_view import show_free_form

        show_free_form(screen, report, report.free_form)
    elif report.plan:
        screen.print(printable(report.plan), soft_wrap=True)
    else:
        _compile(screen, report)


def _question(screen: Console, question: Question) -> None:
    """The first line asks, and the others give its grounds."""
    first, *others = printable(question.text).split("\n")
    screen.print(Text(f"\n{first}", "bold"))
    for line in others:
        words = line.lstrip()
        screen.print(Padding(Text(words or " "), (0, 0, 0, 2 + len(line) - len(words)), expand=False))
    if question.choices:
        screen.print(Text("\nAnswer with one of these, or in your own words:", "dim"))
        _bullets(screen, question.choices)


def _bullets(screen: Console, items: Iterable[str], style: str = "") -> None:
    grid = Table.grid(Column(no_wrap=True), Column(overflow="fold"))
    for item in items:
        grid.add_row("  - ", Text(printable(item), style))
    screen.print(grid)


def _compile(screen: Console, report: RunReport) -> None:
    if report.waiting_for == "rules":
        show_rules(screen, report)
    elif report.waiting_for == "release" or report.status == "done":
        if _unreviewed(report):
            show_rules(screen, report)
        show_release(screen, report)
    else:
        show_faults(screen, report)


def as_text(report: RunReport) -> str:
    """All that the run has to show, not only what it waits with."""
    screen = Console(file=(text := StringIO()), width=120, color_system=None, markup=False, emoji=False)
    if report.rules and report.waiting_for != "rules" and not (_unreviewed(report) or report.free_form):
        show_rules(screen, report)
    show(screen, report)
    screen.print(outcome(report))
    return text.getvalue()


def _unreviewed(report: RunReport) -> bool:
    """Whether rules that a model drafted reach the release without anyone having seen them."""
    released = report.waiting_for == "release" or report.status == "done"
    return (
        released
        and bool(report.intent or report.source_path)
        and any(approval.automatic for approval in report.approvals)
    )


def subject(report: RunReport, approval: str | None) -> str:
    """What an approval is of, in the user's words."""
    if report.free_form:
        return {"rules": "spec", "scope": "dependencies"}.get(str(approval), "code")
    is_plan = report.edit is not None and report.edit.kind == "plan"
    return {"rules": "plan" if is_plan else "rules", "scope": "scope"}.get(str(approval), "code")


def outcome(report: RunReport) -> Text:
    text = Text.assemble("\n", (report.status, f"bold {STYLES.get(report.status, 'red')}"))
    if report.message:
        text.append(f": {printable(report.message)}")
    unseen = [subject(report, each.of) for each in report.approvals if each.automatic]
    if report.status == "done" and unseen:
        text.append(f"\nNobody reviewed the {' or the '.join(unseen)}: the approval was automatic.")
    text.append(printable(_unproved(report)) * (report.status == "done"), "yellow")
    if report.help:
        text.append("\nnext: " if report.waiting_for else "\nhelp: ", "bold cyan").append(printable(report.help))
    return text


def _unproved(report: RunReport) -> str:
    described = ", ".join(each.name for each in report.operations if each.checked == "described")
    return f"\nOnly your examples were checked of {described}. Nothing is proved." * bool(described)


def show_rules(screen: Console, report: RunReport) -> None:
    heading(screen, f"Rules of {report.module}", report.sha256 if report.waiting_for == "rules" else None)
    if report.intent:
        screen.print(f"You asked for: {printable(report.intent)}\n")
    if report.source_path:
        screen.print(printable(f"From {report.source_path}, sha256 {report.source_sha256[:12]}\n"))
    if report.design:
        _design(screen, report.design)
    for line in report.declarations:
        screen.print(printable(line))
    for operation in report.operations:
        _operation(screen, report, operation)
    _caveats(screen, report)


def _caveats(screen: Console, report: RunReport) -> None:
    if report.unused:
        screen.print(Text("No rule uses these sentences, so nothing checks them:", "bold yellow"))
        _bullets(screen, report.unused, "yellow")
    for assumption in report.assumptions:
        screen.print(
            Text(printable(f"Assumed without asking you: {assumption.question} {assumption.answer}"), "yellow")
        )
    for finding in report.findings:
        screen.print(diagnostic(finding))


def show_release(screen: Console, report: RunReport) -> None:
    heading(screen, f"Code of {report.module}", report.sha256)
    for path, text in report.code.items():
        screen.print(Text(path, "blue"))
        show_code(screen, text)
    show_gates(screen, report)
    rows = ((rule.id, rule.text, str(rule.evidence).replace("_", ", "), rule.detail) for rule in report.rules)
    screen.print(table(("Rule", "Says", "Evidence", "How"), rows) if report.rules else "")
    if (mutation := report.rule_mutation) and mutation.total:
        caught = f"{mutation.killed} of {count(mutation.total, 'mutated rule')}"
        screen.print(f"Each rule's test was seen to fail without the code. The tests catch {caught}.")
    _provenance(screen, report)


def _provenance(screen: Console, report: RunReport) -> None:
    for operation in report.operations:
        by_model = f"written by {', '.join(report.models)} in {count(operation.attempts, 'attempt')}"
        screen.print(
            printable(f"{operation.name}: {by_model if operation.written_by == 'model' else 'derived from the rules'}.")
        )
    if report.model_calls:
        screen.print(report.usage)
    for profile in report.profiles:
        screen.print(printable(f"{profile.tool}: {' '.join(profile.advice)}"), style="" if profile.ran else "yellow")
    screen.print(f"Sandbox: {report.sandbox}.")


def _design(screen: Console, design: Design) -> None:
    for flow in design.flows:
        screen.print(flow_tree(flow), "")
    screen.print(schema(design.tables))
    if design.caller:
        screen.print(f"`caller` is whoever of {design.caller} has signed in.")
    if design.invariants:
        screen.print(table(("Invariant", "Says", "Because"), ((i.id, i.text, i.because) for i in design.invariants)))
    rows = (
        (f"{c.route}\n{c.operation}", "\n".join(c.request), c.response, "\n".join(c.errors)) for c in design.contracts
    )
    screen.print(table(("Route", "Request", "Response", "Errors"), rows))


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"


def _operation(screen: Console, report: RunReport, operation: OperationReport) -> None:
    screen.print(Text.assemble((printable(operation.signature), "bold"), " ", printable(operation.doc)))
    for line in operation.lets:
        screen.print(f"  {printable(line)}")
    for assumption in operation.assumes:
        screen.print(f"  Nothing is promised unless {printable(assumption)}")
    rules = ((rule.id, rule.text, rule.because) for rule in report.rules if rule.operation == operation.name)
    screen.print(table(("Rule", "Says", "Because"), rules))
    examples = ((each.call, each.given, each.outcome, ", ".join(each.rules)) for each in operation.examples)
    if operation.checked != "described":
        screen.print(table(("Example", "Given", "Outcome", "By"), (tuple(map(_clipped, row)) for row in examples)))
    screen.print(printable("\n  ".join([CHECKED[operation.checked], *operation.limits])) + "\n")


def show_faults(screen: Console, report: RunReport) -> None:
    for operation in report.operations:
        if operation.best_attempt:
            screen.print(f"\nThe best attempt at {operation.name}:")
            show_code(screen, operation.best_attempt)
    for finding in report.findings:
        screen.print("", diagnostic(finding, report.checked_text if finding.code.startswith("rule-") else ""), sep="\n")
    if any(gate.status in ("failed", "error") for gate in report.gates):
        show_gates(screen, report)


def show_gates(screen: Console, report: RunReport) -> None:
    for gate in report.gates:
        _findings(screen, report, gate)
    reworded = Counter(each.place for gate in report.gates for each in gate.findings if each.code == "error-text")
    for place, number in reworded.items():
        screen.print(printable(f"Set aside: {count(number, 'mutant')} of an error's text at {place}."), style="dim")
    screen.print(gate_table(report.gates))


def _findings(screen: Console, report: RunReport, gate: GateResult) -> None:
    notes = [each for each in gate.findings if not (each.blocking or each.excuse or each.code == "error-text")]
    for finding in (*gate.blocking, *notes[:_NOTES]):
        source = "" if gate.name == "semgrep" else report.code.get(finding.path, "")
        screen.print(diagnostic(finding, source), end="\n\n")
    if more := len(notes[_NOTES:]):
        screen.print(
            f"{gate.name} has {count(more, 'more note')}: forge report {report.run} --format html", style="dim"
        )


def _request(screen: Console, report: RunReport) -> None:
    if (request := report.request) is None:
        return
    parts = [("Instructions", request.system)]
    for prompt, reply in request.shots:
        parts += [("Example request", prompt), ("Example reply", reply)]
    parts.append(("Request", request.prompt))
    if request.json_schema:
        parts.append(("The reply must fit this JSON schema", json.dumps(request.json_schema)))
    if request.grammar:
        parts.append(("The reply must fit this grammar", request.grammar))
    for title, text in parts:
        heading(screen, title)
        screen.print(printable(text), soft_wrap=True)


def heading(screen: Console, title: str, sha256: str | None = None) -> None:
    screen.print(Text.assemble("\n", (title, "bold underline"), (f"  sha256 {sha256[:12]}" if sha256 else "", "dim")))


def show_code(screen: Console, text: str) -> None:
    code = printable(text.rstrip())
    screen.print(
        Syntax(code, "python", theme="ansi_dark", word_wrap=True) if screen.is_terminal else code,
        soft_wrap=not screen.is_terminal,
    )
    screen.print()


def table(headings: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> RenderableType:
    """Cells fold and are never cut: the reader is approving them. An empty column is left out."""
    columns = [(title, *cells) for title, *cells in zip(headings, *rows, strict=True) if any(cells)]
    grid = Table(box=None, header_style="dim", pad_edge=False)
    for title, *_ in columns:
        grid.add_column(title, overflow="fold")
    for row in list(zip(*columns, strict=True))[1:]:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    return Padding(grid, (1, 0, 1, 2), expand=False)
