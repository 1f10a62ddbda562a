"""The crosshair gate: the code keeps its own contracts and the project's rules, and neither has drifted."""

from contextlib import suppress

from ...sandbox.pins import CROSSHAIR
from ..protocol import Context, Defect, NotApplicable, Outcome
from .explanations import EXPLANATIONS
from .guest.scan import may_have_contracts
from .tally import Tally

__all__ = ["COMPARES_BASE", "DEFECT", "EXPLANATIONS", "TOOL", "run"]

COMPARES_BASE = False
_BROKEN = 'def same(n: int) -> int:\n    """post: __return__ == n"""\n    return 0 if n == 7321 else n\n'
DEFECT = Defect("a broken contract", "src/patient/contract.py", _BROKEN)
TOOL = CROSSHAIR


def run(context: Context) -> Outcome:
    has_contracts = any(_has_contracts(context, path) for path in context.project.sources)
    has_rules = bool(context.project.rules or context.policy.rules)
    if not has_contracts and not has_rules:
        raise NotApplicable("the code states no contracts, and there is no rules/*.rules")
    # Imported here, so that a project with neither does not wait for them.
    from .client import Client
    from .contracts import judge_contracts

    client, tally = Client(context), Tally()
    if has_rules:
        # Imported here, as it brings in the solver.
        from .evidence import judge_rules

        judge_rules(client, tally)
    if has_contracts:
        judge_contracts(client, tally)
    if tally.is_empty:
        raise NotApplicable("no contract or rule covers the functions in question")
    return Outcome(
        summary=tally.summary,
        findings=tuple(tally.findings),
        suppressed=tuple(tally.suppressed),
        unchecked=tuple(dict.fromkeys(tally.unchecked)),
        facts={
            "evidence": {label: vars(each) for label, each in tally.evidence.items()},
            "conditions": tally.conditions,
        },
    )


def _has_contracts(context: Context, path: str) -> bool:
    with suppress(SyntaxError, ValueError):
        return may_have_contracts(context.project.source(path))
    return may_have_contracts((context.project.root / path).read_text(encoding="latin-1"))
