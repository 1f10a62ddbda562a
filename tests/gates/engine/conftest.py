import sys
from types import SimpleNamespace

import pytest

from forge.gates import check
from forge.gates.registry import REGISTRY
from support.command import write


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "project", {"a.py": "A = 1\n"})


@pytest.fixture
def base(tmp_path):
    """An earlier copy of `project`."""
    return write(tmp_path / "base", {"a.py": "A = 1\n"})


@pytest.fixture
def script(monkeypatch):
    """Puts a function in the place of a gate's module."""

    def put(name, run, *, compares_base=False):
        gate = SimpleNamespace(run=run, COMPARES_BASE=compares_base)
        monkeypatch.setitem(sys.modules, f"forge.gates.{REGISTRY[name].module}", gate)

    return put


@pytest.fixture
def check_with(script, project):
    """Checks `project` with only the scripted gates, and with no cache unless one is asked for."""

    def run(scripts, **options):
        for name, behaviour in scripts.items():
            script(name, behaviour)
        return check(project, **{"only": scripts, "cache": False} | options)

    return run
