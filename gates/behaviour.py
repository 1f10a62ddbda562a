"""The `behaviour` check: what does the change do?

See docs/reference/behaviour.md. Its findings never block, unless the engine is asked for the same behaviour.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from ..core.errors import ForgeError
from ..core.findings import Finding
from ..project.differential import Behaviour, Revision, compare, list_changes, reaching_in
from ..project.guest.preparation import find_cause
from ..project.guest.records import SuiteRecord
from ..project.results import SuiteRun
from .protocol import Context, NotApplicable, Outcome, Watch
from .results import CHANGED, ENTRIES, UNCHECKED
from .suites import Suites

TOOL = "pytest"
COMPARES_BASE = True
EXPLANATIONS = {
    CHANGED: "The old and the new code were given the same call, and did different things. Forge replayed that in new "
    "processes. Most differences are meant, so this blocks only with --same-behaviour. There, undo the difference, or "
    "waive it by its symbol.",
    UNCHECKED: "The change touches this, and Forge cannot say whether it behaves as before. The message says why. Most "
    "often no test gets to a changed line, so add one that does. With --same-behaviour the check cannot pass until "
    "then, unless a waiver names the symbol.",
}
_NOT_RUN = "it was not run"


def run(context: Context) -> Outcome:
    if not context.base:
        raise NotApplicable("there is no base to compare with")
    entries, is_steady = list_changes(context.base, context.project, _NOT_RUN), True
    if any(each.reason == _NOT_RUN for each in entries):
        try:
            (entries,) = context.map(_compare, [Suites(context, context.settings.tests).head().run.record])
        except ForgeError as error:
            cause = find_cause(error.message)
            entries, is_steady = (
                list_changes(context.base, context.project, f"the code could not be run: {cause}"),
                False,
            )
    entries.sort(key=lambda each: (each.path, each.line))
    return Outcome(
        summary=_summarise(entries),
        findings=tuple(_finding(each, context) for each in entries if each.status != "same"),
        facts={ENTRIES: list(map(asdict, entries))},
        reusable=is_steady and not any("without end" in each.reason for each in entries),
    )


def _compare(context: Context, tested: SuiteRecord, _watch: Watch) -> list[Behaviour]:
    """`tested` is the check's one run of the tests, which says which of them get to the change."""
    suites = Suites(context, context.settings.tests)
    old, new = (Revision(each, suites.runner(each).launcher) for each in (context.base, context.project) if each)
    reaching = reaching_in(SuiteRun(tested))
    return compare(old, new, reaching=reaching, arguments=suites.arguments, seconds=context.settings.proof_seconds)


def _summarise(entries: Sequence[Behaviour]) -> str:
    counts = Counter(each.status for each in entries)
    told = [f"{counts[status]:,} {status}" for status in ("changed", "same", "unchecked") if counts[status]]
    return ", ".join(told) or "the change touches no code that runs"


def _finding(entry: Behaviour, context: Context) -> Finding:
    if entry.examples:
        first = entry.examples[0]
        message = f"`{entry.symbol}` behaves differently: `{first.call}` was `{first.before}`, and is `{first.after}`."
    else:
        message = f"`{entry.symbol}` could not be compared: {entry.reason}."
    return Finding(
        code=CHANGED if entry.examples else UNCHECKED,
        message=message,
        path=entry.path,
        line=entry.line,
        symbol=entry.symbol.removeprefix(f"{context.project.modules.get(entry.path)}."),
        detail="\n".join(line for each in entry.examples for line in each.as_diff()),
        blocking=False,
    )
