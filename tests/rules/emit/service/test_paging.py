"""A page reads no more rows than it shows, however the rules spell the list."""

from itertools import islice

import pytest

from forge.rules.load import load
from support.emitted import imported, lowered_package

RULES = """MODULE paged
ENTITY claims: Claim(id: int AUTO, size: int)
LET everything = list(claims.values())
LET above(least: int) = [c for c in claims.values() if c.size % 7 > least]
OPERATION page(c: int) -> list[Claim]
  ROUTE GET /claims
  R1: ALWAYS result == ({})
"""


class Claims:
    """A hundred rows, whose sizes fall as their keys rise."""

    def __init__(self, record):
        self.all, self.read = {key: record(key, 100 - key) for key in range(100)}, 0

    def rows(self):
        for row in self.all.values():
            self.read += 1
            yield row

    def __iter__(self):
        return (row.id for row in self.rows())

    def __getitem__(self, key):
        return self.all[key]


@pytest.mark.parametrize(
    ("result", "keys", "read"),
    [
        ("list(claims.values())", [0, 1], 2),
        ("everything", [0, 1], 2),
        ("[each for each in everything if each.id % 2 == 1]", [1, 3], 4),
        ("above(1 + 1)", [3, 4], 5),
        ("everything if c > 0 else above(5)", [0, 1], 2),
        ("everything[:1] + above(2)", [0, 3], 5),
        ('sorted(above(2), by="id")', [3, 4], 5),
        ("[claims[key] for key in sorted(claims)]", [0, 1], 2),
        ('sorted(claims.values(), by="size")', [99, 98], 100),
        ('sorted(claims.values(), by="id", reverse=True)', [99, 98], 100),
        ('sorted([Claim(each.size, 0) for each in claims.values()], by="id")', [1, 2], 100),
        ("above(c)", [3, 4], 100),  # The helper's loop has a `c` of its own.
    ],
)
def test_a_page_stops_reading_once_it_is_full(tmp_path, result, keys, read):
    module = load(RULES.format(result))
    with imported(tmp_path, module, lowered_package(module)) as package:
        claims = Claims(package.Claim)
        assert ([row.id for row in islice(package.page(claims, 2), 2)], claims.read) == (keys, read)
