"""JUnit XML: a suite for each gate, and a failed case for each blocking finding."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ...core.text import printable
from ..registry import CHECKS
from ..results import ENTRIES, GateResult, Report
from .entries import full_text, has_own_error

_TOTALS = {"failure": "failures", "error": "errors", "skipped": "skipped"}
_WITHOUT_FINDINGS = {"error": "error", "not_applicable": "skipped", "skipped": "skipped"}


def render(report: Report) -> str:
    overall = [GateResult(name="forge", status="error", reason=report.reason)] if has_own_error(report) else []
    overall += [GateResult(name=each.code, status="skipped", reason=full_text(each)) for each in report.warnings]
    root = Element("testsuites", name="forge check")
    root.extend([_suite(gate) for gate in (*report.results, *overall)])
    _total(root, "failure", "error")
    indent(root)
    return tostring(root, encoding="us-ascii", xml_declaration=True).decode() + "\n"


def _suite(gate: GateResult) -> Element:
    suite = Element("testsuite", name=gate.name, time=f"{gate.seconds:.3f}")
    seen: Counter[str] = Counter()
    for finding in gate.blocking:
        # Readers merge the cases that have one name.
        seen[name := f"{finding.code} {finding.place}".strip()] += 1
        case = _case(suite, gate, name if seen[name] == 1 else f"{name} ({seen[name]})")
        kind = "error" if finding in gate.unchecked else "failure"
        outcome = SubElement(case, kind, message=_legal(finding.message), type=_legal(finding.code))
        outcome.text = _legal(full_text(finding))
    if not gate.blocking:
        case = _case(suite, gate, gate.name)
        if kind := _WITHOUT_FINDINGS.get(gate.status):
            SubElement(case, kind, message=_legal(gate.reason))
    remarks = [each.message for each in gate.findings if not each.blocking] if gate.name in CHECKS else []
    remarks += [f"`{each['symbol']}` is the same: {each['reason']}." for each in _same(gate)]
    SubElement(suite, "system-out").text = _legal("\n".join([gate.reason, *remarks]))
    _total(suite, *_TOTALS)
    return suite


def _same(gate: GateResult) -> list[dict[str, str]]:
    return [each for each in gate.facts.get(ENTRIES, ()) if each["status"] == "same"]


def _case(suite: Element, gate: GateResult, name: str) -> Element:
    return SubElement(suite, "testcase", classname=f"forge.{gate.name}", name=_legal(name))


def _total(element: Element, *kinds: str) -> None:
    element.set("tests", str(len(element.findall(".//testcase"))))
    for kind in kinds:
        element.set(_TOTALS[kind], str(len(element.findall(f".//{kind}"))))


def _legal(text: str) -> str:
    """XML 1.0 has no way to write control characters or these two."""
    return printable(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
