"""Cached and uncached findings are equal over random edits, with the real tools.

EDITS=60 SEED=1 GATES=all makes a longer run of it.
"""

import os
import random
import re
from dataclasses import replace

from forge.gates import check
from support import osv
from support.command import write
from support.gates import commit

FEES = '''
from .rates import LIMIT, rate


def fee(total: int) -> int:
    """
    pre: total >= 0
    post: __return__ <= 5
    """
    if total {} LIMIT:
        return 0
    return rate()
'''
TEST = """
from pathlib import Path

from shop.fees import fee


def test_fee(same):
    for row in Path(__file__).with_name("fees.csv").read_text().split():
        total, expected = map(int, row.split(","))
        {}
"""
SAME = "import pytest\n\n\n@pytest.fixture\ndef same():\n    return lambda first, second: {}\n"
PYPROJECT = '[project]\nname = "shop"\nversion = "1"\ndependencies = [{}]\n[tool.forge]\nmin-mutation-score = {}\n'
VARIANTS = {
    "src/shop/fees.py": [FEES.format(">="), FEES.format(">"), f"# Moved down.\n{FEES.format('>=')}"],
    "src/shop/rates.py": [
        "LIMIT = 50\n\n\ndef rate() -> int:\n    return 5\n",
        "LIMIT = 20\n\n\ndef rate() -> int:\n    return 5\n",
        "LIMIT = 50\n\n\ndef rate() -> int:\n    return 2 + 3\n",
        "LIMIT = 50\n\n\ndef rate() -> int:\n    return 6\n",
    ],
    "src/shop/extra.py": [
        None,
        "import colorsys\nimport os\n\n\ndef run(line: str) -> str:\n    return os.system(line)\n",
    ],
    "tests/test_fees.py": [TEST.format("assert same(fee(total), expected)"), TEST.format("fee(total)")],
    "tests/conftest.py": [SAME.format("first == second"), SAME.format("True")],
    "tests/fees.csv": ["10,5 90,0", "10,5", "10,5 50,0"],
    "pyproject.toml": [PYPROJECT.format("", 100), PYPROJECT.format("", 50), PYPROJECT.format('"idna==3.7"', 100)],
}
# These reuse parts of an earlier run, or compare with the base. The cache treats all others as it treats vulture.
GATES = () if os.environ.get("GATES") == "all" else ("mutmut", "crosshair", "radon", "vulture")


def answers(report):
    """Without the addresses of objects, which a failing test's message may show."""
    return [re.sub("0x[0-9a-f]+", "", repr(replace(gate, seconds=0, cached=False))) for gate in report.gates]


def test_the_cache_changes_no_answer(tmp_path):
    chance = random.Random(int(os.environ.get("SEED", "4")))
    state = {path: texts[0] for path, texts in VARIANTS.items()}
    folder = write(tmp_path / "shop", {path: text for path, text in state.items() if text})
    commit(write(folder, {"src/shop/__init__.py": ""}))
    settings = {"advisories": osv.export(tmp_path / "osv.zip", osv.record("A-1", "idna"))}
    check(folder, only=GATES, settings=settings)
    distinct = []
    for _ in range(int(os.environ.get("EDITS", "5"))):
        path = chance.choice(sorted(VARIANTS))
        state[path] = text = chance.choice([text for text in VARIANTS[path] if text != state[path]])
        (folder / path).write_text(text) if text else (folder / path).unlink()
        options = {"only": GATES, "settings": settings, "base": chance.choice([None, None, "main"])}
        fresh = answers(check(folder, cache=False, **options))
        assert answers(check(folder, **options)) == fresh, path
        assert answers(again := check(folder, **options)) == fresh, path
        assert any(gate.cached for gate in again.gates)
        if fresh not in distinct:
            distinct.append(fresh)
        if chance.random() < 0.2:
            commit(folder)
    assert len(distinct) > 2
