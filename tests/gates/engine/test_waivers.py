"""Which findings a waiver covers, and for how long."""

from dataclasses import replace
from datetime import date

import pytest

from forge.core.check_settings import Waiver
from forge.gates.engine.waivers import waive
from support.engine import FAULT

FOUND = replace(FAULT, path="src/a.py", symbol="f", message="Has CVE-1-12.", detail="See GHSA-1")
PAST, FUTURE = date(2020, 1, 1), date(2999, 1, 1)


@pytest.mark.parametrize(
    ("fields", "covers"),
    [
        ({"code": "X1"}, True),
        ({"code": "X2"}, False),
        ({"code": "X1", "gate": "bandit"}, True),
        ({"code": "X1", "gate": "radon"}, False),
        ({"symbol": "f"}, True),
        ({"symbol": "g"}, False),
        ({"path": "src/"}, True),
        ({"path": "tests/"}, False),
        ({"mentions": "CVE-1-12"}, True),
        ({"mentions": "GHSA-1"}, True),
        ({"mentions": "CVE-1-1"}, False),
        ({"path": "src/", "symbol": "g"}, False),
    ],
)
def test_every_field_that_is_given_must_match(fields, covers):
    waived = replace(FOUND, blocking=False, excuse="waiver", note="waived: Known")
    assert waive("bandit", FOUND, [Waiver(reason="Known", **fields)]) == (waived if covers else FOUND)


@pytest.mark.parametrize(
    ("ends", "blocking", "note"),
    [
        ([PAST], True, "its waiver expired on 2020-01-01: 0"),
        ([PAST, FUTURE], False, "waived until 2999-01-01: 1"),
        ([FUTURE, None, PAST], False, "waived: 1"),
    ],
)
def test_the_longest_waiver_counts(ends, blocking, note):
    waived = waive("bandit", FOUND, [Waiver(code="X1", reason=str(at), expires=end) for at, end in enumerate(ends)])
    assert (waived.blocking, waived.note) == (blocking, note)


def test_a_waiver_holds_on_its_last_day():
    assert not waive("bandit", FOUND, [Waiver(code="X1", reason="Soon", expires=date.today())]).blocking


def test_a_remark_needs_no_waiver():
    remark = replace(FOUND, blocking=False)
    assert waive("bandit", remark, [Waiver(code="X1", reason="Known")]) == remark
