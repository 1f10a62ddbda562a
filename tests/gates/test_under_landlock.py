"""Landlock refuses the files that bubblewrap hides, and tools take the two differently."""

import pytest

from forge.core.errors import ServiceError
from forge.core.events import ignore
from forge.core.settings import Settings
from forge.gates.doctor import diagnose
from forge.gates.registry import GATES
from forge.sandbox.choose import open_sandbox
from support.osv import export, record


def test_every_gate_catches_its_defect(tmp_path):
    settings = Settings(isolation="landlock", advisories=export(tmp_path / "all.zip", record("PYSEC-1", "jinja2")))
    try:
        open_sandbox(settings)
    except ServiceError as error:
        pytest.skip(error.message)
    found = {each.gate: each.reason or each.result for each in diagnose(settings, (), ignore)}
    assert found == dict.fromkeys(GATES, "caught")
