"""How many commands fit side by side."""

import os
from types import SimpleNamespace

import psutil
import pytest

from forge.core import capacity
from support.command import write


def test_a_container_s_quota_limits_the_work(tmp_path, monkeypatch):
    monkeypatch.setattr(capacity, "_CGROUP", write(tmp_path, {"cpu.max": "max 100000", "memory.max": "max"}))
    assert capacity.capacity() >= 1
    for name, limit in (("cpu.max", "50000 100000"), ("memory.max", "500000000")):
        write(tmp_path, {"cpu.max": "max 100000", name: limit})
        assert capacity.capacity() == 1


@pytest.mark.parametrize(
    ("cores", "gibibytes", "limits", "fit"),
    [
        (4, 9, {}, 4),
        (4, 3.5, {}, 3),
        (4, 0.5, {}, 1),
        (4, 9, {"cpu.max": "250000 100000"}, 3),
        (4, 9, {"cpu.max": "max 100000", "memory.max": str(5 << 29)}, 2),
    ],
)
def test_each_command_gets_a_core_and_a_gibibyte(tmp_path, monkeypatch, cores, gibibytes, limits, fit):
    monkeypatch.setattr(os, "sched_getaffinity", {0: range(cores)}.get, raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=int(gibibytes * (1 << 30))))
    monkeypatch.setattr(capacity, "_CGROUP", write(tmp_path, limits))
    assert capacity.capacity() == fit
