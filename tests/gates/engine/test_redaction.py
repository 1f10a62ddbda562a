"""Keeping secrets out of what the gates say."""

from dataclasses import replace

import pytest

from forge.gates import GateResult
from forge.gates.engine.redaction import mask_source, redact
from support.command import write
from support.engine import FAULT, project_of, result_of, seeing

KEY = "ghp_" + "u8Jq2LmZ7xVb4Nc9Rt1Ky6Wd3Hs5Fa0PgEoT"
PASSWORD = "Zq7-" + "kV9x!Lm2"
SETTINGS = {"a.py": "A = 1\n", ".env": f"DB_PASSWORD={PASSWORD}\n"}


def result(name, *findings, status="failed", **fields):
    return {name: GateResult(name=name, status=status, findings=findings, **{"reason": ""} | fields)}


def test_a_key_is_erased_from_every_part_of_a_result(tmp_path):
    finding = replace(FAULT, message=f"m {KEY}", help=f"h {KEY}", detail=f"d {KEY}")
    given = result("pyright", finding, reason=f"r {KEY}", unchecked=(finding,), facts={"inputs": (KEY, 1)})
    erased = replace(FAULT, message="m [secret]", help="h [secret]", detail="d [secret]")
    assert redact(given, [project_of(tmp_path, {"a.py": ""})]) == result(
        "pyright", erased, reason="r [secret]", unchecked=(erased,), facts={"inputs": ["[secret]", 1]}
    )


def test_an_address_loses_its_password(tmp_path):
    given = result("deptry", reason="Cannot reach https://me:word@example.com/simple")
    assert (
        redact(given, [project_of(tmp_path, {})])["deptry"].reason == "Cannot reach https://[secret]@example.com/simple"
    )


def test_no_detail_is_shown_from_a_file_that_holds_a_secret(tmp_path):
    findings = [replace(FAULT, detail="x = 1"), FAULT, replace(FAULT, path="b.py", detail="y = 1")]
    given = result("semgrep", FAULT, replace(FAULT, path="b.py", line=0)) | result("mutmut", *findings)
    details = [each.detail for each in redact(given, [project_of(tmp_path, {"a.py": ""})])["mutmut"].findings]
    assert details == ["(not shown: this file holds a secret)", "", "y = 1"]


QUOTE = f"got {PASSWORD}"


@pytest.mark.parametrize(
    "others",
    [{}, result("semgrep", status="error"), result("semgrep", replace(FAULT, path=".env"))],
    ids=["no scan", "a broken scan", "the scan names the file"],
)
@pytest.mark.parametrize(
    "quoting",
    [
        result("pyright", replace(FAULT, message=QUOTE, blocking=False), status="passed"),
        result("tests", reason=QUOTE, status="error"),
        result("tests", reason=QUOTE, status="failed"),
    ],
)
def test_a_secret_from_another_file_is_erased(tmp_path, quoting, others):
    assert "got [secret]" in repr(redact(quoting | others, [project_of(tmp_path, SETTINGS)]))


@pytest.mark.parametrize(
    "results",
    [
        result("bandit", FAULT, reason=QUOTE),
        result("pyright", reason=QUOTE, status="passed"),
        result("pyright", reason=QUOTE) | result("semgrep", status="passed"),
        result("pyright", reason=QUOTE) | result("semgrep", FAULT),
    ],
)
def test_the_whole_project_is_read_only_where_a_gate_may_have_quoted_an_unscanned_file(tmp_path, results):
    assert QUOTE in repr(redact(results, [project_of(tmp_path, SETTINGS)]))


def test_a_secret_that_only_the_base_has_is_erased(check_with, base):
    write(base, SETTINGS)
    report = check_with({"tests": seeing(findings=(replace(FAULT, message=QUOTE),))}, base=base)
    assert result_of(report, "tests").findings[0].message == "got [secret]"


def test_a_doubtful_literal_in_a_quoted_file_is_erased_too(tmp_path):
    project = project_of(tmp_path, {"a.py": b"\xef\xbb\xbfcheck_token(1, 2, 'ab 1', 'word42')  # \xff\n"})
    assert redact(result("bandit", FAULT, reason="saw word42"), [project])["bandit"].reason == "saw [secret]"


RANDOM = "a1b2c3" + "defghijklmnopqrs"


@pytest.mark.parametrize(
    ("line", "hidden"),
    [
        ("check_token(1, 2, 'word42')", "word42"),
        ("check_token(1, 2, 'plain_words')", ""),
        ("check(1, 2, 'word42')", ""),
        (f"check(1, 2, '{RANDOM}')", RANDOM),
        (f"token_url('https://example.com/v1/{RANDOM}?a=b')", RANDOM),
        (f"page_url('https://example.com/v1/{RANDOM}')", ""),
    ],
)
def test_source_is_shown_with_stars_and_no_column_moves(line, hidden):
    source = f"other(1, 2, 'first1')\n{line}\n"
    assert mask_source(source) == source.replace(hidden, "*" * len(hidden))


def test_source_loses_the_secrets_of_the_files_that_hold_them(tmp_path):
    holder = write(tmp_path, SETTINGS) / ".env"
    assert mask_source(QUOTE, [holder]) == "got " + "*" * len(PASSWORD)
    assert mask_source(QUOTE) == QUOTE
