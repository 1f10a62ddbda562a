"""The store of results."""

import os
from concurrent.futures import ThreadPoolExecutor

from forge.core.cache import Cache
from support.command import write


def test_a_damaged_or_misplaced_entry_is_a_miss(tmp_path):
    cache = Cache(tmp_path)
    cache.put("first", {"findings": [1]})
    (first,) = tmp_path.iterdir()
    whole = first.read_bytes()
    cache.put("second", {"findings": []})
    (second,) = set(tmp_path.iterdir()) - {first}
    assert (cache.get("first"), cache.within("another gate").get("first")) == ({"findings": [1]}, None)
    for damaged in (b"", whole[:-1], whole.replace(b"[1]", b"[2]"), b"\xff" * 99, second.read_bytes()):
        first.write_bytes(damaged)
        assert cache.get("first") is None
    cache.put("first", 3)
    assert cache.get("first") == 3


def test_a_cache_that_cannot_be_written_is_empty(tmp_path):
    cache = Cache(write(tmp_path, {"file": ""}) / "file/results")
    cache.put("key", 1)
    cache.trim()
    assert cache.get("key") is None


def test_what_was_used_last_stays_and_other_files_are_not_touched(tmp_path):
    cache = Cache(write(tmp_path, {"notes.txt": "mine"}))
    for number in range(5):
        cache.put(number, "x" * 10_000)
    for path in tmp_path.iterdir():
        os.utime(path, (0, 0))
    assert cache.get(1) and cache.get(3)
    cache.trim(25_000)
    assert [number for number in range(5) if cache.get(number)] == [1, 3]
    assert (tmp_path / "notes.txt").exists()


def test_concurrent_checks_see_whole_entries_or_none(tmp_path):
    def churn(number):
        cache = Cache(tmp_path)
        cache.put("key", [number] * 20_000)
        cache.trim(0 if number % 7 == 0 else 1 << 20)
        return cache.get("key")

    with ThreadPoolExecutor(8) as pool:
        seen = [value for value in pool.map(churn, range(60)) if value]
    assert seen
    assert all(value == value[:1] * 20_000 for value in seen)
