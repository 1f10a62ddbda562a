"""A run that is interrupted goes on where it stopped."""

import pytest

from forge.core.cache import Cache
from forge.gates.mutmut import store
from forge.gates.mutmut.guest.records import TrialResult


def opened(folder):
    return store.Store(Cache(folder), "verdicts", TrialResult)


def survivors(names):
    return [TrialResult(name, "survived", "") for name in names]


def test_what_came_before_an_interruption_is_kept_unless_it_is_unstable(tmp_path):
    def interrupted(_names):
        first.add(TrialResult("a", "killed", "test_a"))
        first.add(TrialResult("b", "unstable", ""))
        raise KeyboardInterrupt

    first = opened(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        first.fetch([*"abc"], interrupted)
    assert opened(tmp_path).fetch([*"abc"], survivors) == [("a", "killed", "test_a"), *survivors("bc")]


def test_a_process_that_is_killed_outright_has_saved_its_records(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_SAVE_EVERY", 0)
    opened(tmp_path).add(TrialResult("a", "killed", "test_a"))
    assert opened(tmp_path).fetch(["a"], survivors) == [("a", "killed", "test_a")]
