"""Taking a run as far as it will go, and asking at the terminal when there is one."""

import signal
import sys

from ...compiler import Run, RunReport
from ...compiler.report import warnings
from ...compiler.report.blocks import Paragraph
from ...compiler.report.description import brief, outcome
from ...core.errors import Exit
from ...core.events import Listener, Notice
from ...core.text import printable
from ..background.cancelling import watch_for_cancel
from .output import console, print_blocks, print_json
from .progress import show_progress


def converse(run: Run, as_json: bool) -> int:
    """The exit code."""
    try:
        with run, show_progress() as listener, watch_for_cancel(run, signal.SIGTERM):
            listener(Notice(f"run {run.name}"))
            report = run.advance(listener)
            if not as_json:
                report = _ask_at_terminal(run, report, listener)
    except KeyboardInterrupt:
        report = run.report()
        if report.status != "done":
            report.exit = Exit.INTERRUPTED
    if as_json:
        print_json(report.model_dump(mode="json"))
        print_blocks(warnings(report), stderr=True)
    print_blocks(outcome(report), stderr=as_json)
    return report.exit


def detach(run: Run, as_json: bool) -> None:
    report = run.enqueue()
    if as_json:
        print_json(report.model_dump(mode="json"))
    print_blocks([Paragraph(f"run {run.name}"), *outcome(report)], stderr=as_json)


def _ask_at_terminal(run: Run, report: RunReport, listener: Listener) -> RunReport:
    while True:
        print_blocks(brief(report))
        if not (sys.stdin.isatty() and sys.stdout.isatty() and report.waiting_for not in (None, "model")):
            return report
        try:
            if not (_answer if report.question else _decide)(run, report):
                return report
        except EOFError:
            console().print()
            return report
        report = run.advance(listener)


def _answer(run: Run, report: RunReport) -> bool:
    suggested = report.question and report.question.suggested
    while True:
        text = input(f"Answer [{printable(suggested)}]: " if suggested else "Answer: ").strip() or suggested
        if text:
            run.answer(text)
            return True


def _decide(run: Run, report: RunReport) -> bool:
    """False if the person leaves it for later. Enter alone never approves."""
    print_blocks(outcome(report)[:1])
    while True:
        match input("Approve? [y]es, [n]o, [l]ater: ").strip().lower():
            case "y" | "yes":
                run.approve(report.sha256)
                return True
            case "n" | "no":
                run.reject(input("What should change? (Leave it empty to end the run.) "))
                return True
            case "l" | "later":
                return False
