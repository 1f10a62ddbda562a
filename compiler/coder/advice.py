"""What a model is told about the gates that its code failed."""

from collections.abc import Iterable

from ...core.findings import Finding
from ...gates.explanations import explain_finding
from ...skills import load_skill


def gate_advice(findings: Iterable[Finding]) -> list[str]:
    """The advice in each gate's skill. For a gate without one, what `forge explain` says of the codes."""
    advice = []
    for finding in {(each.gate, each.code): each for each in findings if each.gate}.values():
        try:
            advice.append(load_skill(f"gate-{finding.gate}").render("advice"))
        except KeyError:
            advice += [explanation.text for explanation in explain_finding(finding)]
    return list(dict.fromkeys(advice))
