import json
import secrets
from dataclasses import replace
from io import StringIO
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from forge.core.findings import Finding
from forge.gates import GateResult, Report, check
from forge.gates.formats import gitlab, junit, markdown, sarif
from forge.gates.formats import json as forge_json
from forge.gates.formats.terminal import print_report
from support.command import write

HOSTILE = "<img src=x> | ]]> [a](https://example.com) @all `x|y` ``` \x1b[2J \x00 \uffff \udc80"
FAULT = Finding(code="B602", message="A shell.", help="Use a list.", path="a b/é.py", line=5, column=3, width=4)
OLD = FAULT.excused("waiver", ": Reviewed")


def report_of(verdict, *gates):
    return Report(verdict=verdict, gates=gates, reason="The reason.", prefix="app/")


def failed(*findings):
    return report_of("blocked", GateResult(name="bandit", status="failed", reason="1 file", findings=findings))


def text(report, folder, **options):
    screen = Console(file=StringIO(), width=100, markup=False)
    print_report(screen, report, folder, **options)
    return screen.file.getvalue()


@pytest.mark.parametrize(
    "gate",
    [
        GateResult(name="bandit", status="error", reason="It crashed."),
        GateResult(name="bandit", status="error", reason="Unread.", findings=(FAULT,), unchecked=(FAULT,)),
        GateResult(name="bandit", status="not_applicable", reason="Nothing to do."),
    ],
)
def test_a_check_that_could_not_judge_is_not_green_anywhere(gate):
    report = report_of("error", gate)
    (run,) = json.loads(sarif.render(report))["runs"]
    assert not run["invocations"][0]["executionSuccessful"]
    assert [result["level"] for result in run["results"]] == ["error"]
    assert [issue["severity"] for issue in json.loads(gitlab.render(report))] in (["blocker"], ["critical"])
    assert ElementTree.fromstring(junit.render(report)).get("errors") == "1"
    assert "could not judge" in markdown.render(report)
    assert "✅" not in markdown.render(report)


def test_sarif_places_findings_in_the_repository():
    (first,) = json.loads(sarif.render(failed(FAULT, OLD)))["runs"][0]["results"]
    place = first["locations"][0]["physicalLocation"]
    assert (first["ruleId"], place["artifactLocation"]["uri"]) == ("bandit/B602", "app/a%20b/%C3%A9.py")
    assert place["region"] == {"startLine": 5, "startColumn": 3, "endColumn": 7}


def test_sarif_opens_no_alert_for_what_is_excused_and_keeps_one_that_moves():
    def hashes(*findings):
        results = json.loads(sarif.render(failed(*findings)))["runs"][0]["results"]
        return [result["partialFingerprints"]["primaryLocationLineHash"] for result in results]

    assert len(set(hashes(FAULT, FAULT, OLD))) == 2
    assert hashes(FAULT) == hashes(replace(FAULT, line=50))


def test_gitlab_fingerprints_are_unique_and_survive_a_move():
    def fingerprints(*findings):
        return [issue["fingerprint"] for issue in json.loads(gitlab.render(failed(*findings)))]

    assert len(set(fingerprints(FAULT, FAULT, OLD))) == 2
    assert fingerprints(FAULT) == fingerprints(replace(FAULT, line=50))


def test_junit_counts_add_up():
    skipped = GateResult(name="radon", status="skipped", reason="left out")
    root = ElementTree.fromstring(junit.render(report_of("blocked", *failed(FAULT, FAULT, OLD).gates, skipped)))
    assert (root.get("tests"), root.get("failures"), root[1].get("skipped")) == ("3", "2", "1")
    assert len({case.get("name") for case in root.iter("testcase")}) == 3


def test_hostile_text_stays_text(tmp_path):
    finding = Finding(code=HOSTILE, message=HOSTILE, help=HOSTILE, path=HOSTILE, detail=f"```\n{HOSTILE}", line=1)
    report = report_of("blocked", GateResult(name="bandit", status="failed", reason=HOSTILE, findings=(finding,)))
    for format in (sarif, gitlab, forge_json):
        assert json.loads(format.render(report).encode())
    assert "<img src=x>" in ElementTree.fromstring(junit.render(report)).find(".//failure").get("message")
    html = MarkdownIt().enable("table").render(markdown.render(report).encode().decode())
    assert ("<img" in html, "<a " in html, html.count("<td"), html.count("<pre>")) == (False, False, 4, 1)
    assert "\x1b" not in text(report, tmp_path)


def test_hundreds_of_findings_stay_readable(tmp_path):
    findings = tuple(replace(FAULT, line=line, detail="- a\n+ b") for line in range(1, 501))
    gates = [GateResult(name=f"gate{number}", status="failed", reason="", findings=findings) for number in range(10)]
    assert len(markdown.render(report_of("blocked", *gates))) < 65_536
    brief = text(failed(*findings), tmp_path)
    assert len(brief.splitlines()) < 70
    assert "and 475 more in 1 file" in brief
    assert text(failed(*findings, OLD), tmp_path, everything=True).count("[B602]") == 501


@pytest.mark.parametrize("gates", [["pyright", "semgrep"], ["pyright"]])
def test_no_gate_prints_a_secret(tmp_path, gates):
    secret = f"Zq7{secrets.token_hex(32)}"
    write(tmp_path, {"a.py": f'API_TOKEN: None = "{secret}"\n', "b.py": "PORT: None = 80\n"})
    write(tmp_path, {"c.py": f'from typing import Literal\n\nDB_PASSWORD: Literal["a"] = "{secret[::-1]}"\n'})
    report = check(tmp_path, only=gates)
    assert {finding.path for gate in report.gates for finding in gate.blocking} == {"a.py", "b.py", "c.py"}
    shown = text(report, tmp_path, everything=True)
    for output in (shown, *(format.render(report) for format in (forge_json, sarif, junit, gitlab, markdown))):
        assert secret[3:15] not in output
        assert secret[::-1][:12] not in output
    assert ("PORT: None = 80" in shown) == ("semgrep" in gates)
