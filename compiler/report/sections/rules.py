"""The rules: a service's design, each operation, and the trace from a sentence to its rule, test and evidence."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from ....core.text import count
from ....sandbox.guest.source import FUNCTIONS, Source
from ...design import Design, Step
from ...results import Example, OperationReport, RuleReport
from ..blocks import Block, Boxes, Code, Paragraph, Section, Table, Trace, Tree, bold, bullets, code, dim, status
from ..model import CHECKED, RunReport

_LONGEST = 400
"""Characters of an example. A rule is never cut."""


def sections(report: RunReport, *, is_unread: bool) -> Iterator[Block]:
    is_brief = not (report.edit and (report.edit.delta or report.waiting_for != "rules"))  # An edit has its delta.
    if report.design:
        yield Section("", list(_design(report.design)), brief=is_brief and is_unread)
    killed = _kills(report)
    operations = [
        Section(code(each.signature), list(_operation(report, each, killed, is_unread)))
        for each in report.operations
        if each.checked
    ]
    yield Section(f"Rules of {report.module}", [Code("\n".join(report.declarations)), *operations], brief=is_brief)


def _operation(
    report: RunReport, operation: OperationReport, killed: dict[str, list[str]], is_unread: bool
) -> Iterator[Block]:
    rules = [rule for rule in report.rules if rule.operation == operation.name]
    rows = [(bold(rule.id), rule.because, code(rule.text), status(rule.evidence or "not_checked")) for rule in rules]
    yield Paragraph(operation.doc)
    yield Code("\n".join(operation.lets))
    yield Trace(
        Table(("Rule", "Because", "Says", "Evidence"), rows),
        [list(_backing(report, rule, killed.get(rule.test, []))) for rule in rules],
    )
    yield Paragraph(CHECKED[operation.checked])
    yield bullets(operation.limits)
    yield from _methods(rules)
    if operation.checked != "described":  # Its rules are its examples.
        yield _examples(operation.examples, is_unread)
    yield Section("", [Code(_definition(operation.name, report.code.values()))], brief=False)


def _backing(report: RunReport, rule: RuleReport, mutants: list[str]) -> Iterator[Block]:
    path, _, name = rule.test.partition("::")
    yield Paragraph(rule.detail)
    if path in report.tests:
        yield from (Paragraph(code(rule.test)), Code(_definition(name, [report.tests[path]])))
    if mutants:
        yield Paragraph(dim(f"This test was the first to catch {count(len(mutants), 'mutant')} of the code."))
        yield Code("\n\n".join(mutants), "diff")


def _definition(name: str, sources: Iterable[str]) -> str:
    """The first function called `name`, with its decorators. Empty if there is none."""
    found = (_definitions(source).get(name) for source in sources if f"def {name}(" in source)
    return next(filter(None, found), "")


@lru_cache(maxsize=8)
def _definitions(source: str) -> dict[str, str]:
    file = Source("", source)
    with suppress(SyntaxError, ValueError):  # A placeholder for a secret need not be Python.
        return {node.name: file.lines_of(node) for node in reversed(file.tree.body) if isinstance(node, FUNCTIONS)}
    return {}


def _kills(report: RunReport) -> dict[str, list[str]]:
    """By test, a diff of each mutant on which it was the first to fail."""
    diffs: dict[str, list[str]] = defaultdict(list)
    for kill in (kill for gate in report.gates for kill in gate.facts.get("kills", ())):
        lines = [sign + line for sign, key in (("-", "before"), ("+", "after")) for line in kill[key].split("\n")]
        diffs[kill["test"]].append("\n".join(lines))
    return dict(diffs)


def _methods(rules: Sequence[RuleReport]) -> list[Block]:
    """How the evidence was got, once for the rules that share a way."""
    ids = defaultdict(list)
    for rule in rules:
        ids[rule.detail].append(rule.id)
    return [Paragraph(f"{', '.join(each)}: {detail}") for detail, each in ids.items() if detail]


def _examples(examples: Sequence[Example], is_unread: bool) -> Section:
    rows = [
        (code(_clipped(each.call)), code(_clipped(each.given)), _clipped(each.outcome), dim(", ".join(each.rules)))
        for each in examples
    ]
    table = Table(("Example", "Given", "Outcome", "By"), rows)
    return Section(count(len(rows), "worked example"), [table], folded=not is_unread, brief=is_unread)


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"


def _design(design: Design) -> Iterator[Block]:
    tables = {
        f"{table.name}: {table.row}": Table(
            ("", "", ""), [(code(each.name), dim(each.type), ", ".join(each.marks)) for each in table.columns]
        )
        for table in design.tables
    }
    invariants = [(each.id, code(each.text), each.because) for each in design.invariants]
    yield Section("Schema", [Boxes(tables), _caller(design), Table(("Invariant", "Says", "Because"), invariants)])
    contracts = [
        ((code(each.route), f"\n{each.operation}"), "\n".join(each.request), each.response, "\n".join(each.errors))
        for each in design.contracts
    ]
    commands = [Paragraph((code(each), "is a command for the operator, with no route.")) for each in design.commands]
    yield Section("API", [Table(("Route", "Request", "Response", "Errors"), contracts), *commands])
    yield from _events(design)
    callers = [(code(each.route), each.callers) for each in design.contracts if each.callers]
    yield Section("Who may call what", [Table(("Route", "Callers"), callers)])
    yield Section("Flows", [Tree(bold(flow.title), list(_steps(flow.steps))) for flow in design.flows])
    yield Section("Assumptions", [bullets(design.assumptions)])


def _events(design: Design) -> Iterator[Block]:
    if events := [(code(each.name), "\n".join(each.fields), ", ".join(each.rules)) for each in design.events]:
        leaves = Paragraph("These values leave the service, for a webhook or a hand-written handler.")
        yield Section("Events", [leaves, Table(("Event", "Fields", "Emitted by"), events)])


def _caller(design: Design) -> Paragraph:
    if design.claims:
        claims = code(", ".join(design.claims))
        return Paragraph((code("caller"), "has these claims of an OpenID Connect provider's token:", claims))
    return Paragraph((code("caller"), f"is whoever of {design.caller} has signed in.") if design.caller else "")


def _steps(steps: Sequence[Step]) -> Iterator[Tree]:
    for step in steps:
        if step.text:
            yield Tree(code(step.text))
        for number, branch in enumerate(step.branches):
            yield Tree(dim("or" if number else "either"), list(_steps(branch)))
