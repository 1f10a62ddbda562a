import pytest

from support.gates import run_gate
from support.static import awkward_files, blocking, planted, project, suppressed

FILES = awkward_files("import wave  # <- unused-import\n") | {
    "src/shop/__init__.py": "import wave  # <- unused-import\nfrom .dead import price\n",
    "src/shop/dead.py": """
        import os  # <- unused-import
        import csv  # noqa: E501  # <- unused-import
        import bz2  # noqa  # <~ unused-import
        import lzma  # noqa: E402, F401  # <~ unused-import
        import gzip  # ruff:ignore[unused-import]  # <~ unused-import
        import zlib  # pylint: disable=invalid-name, unused-import  # <~ unused-import
        from typing import (
            Any,  # <- unused-import
            Final,
        )

        # type: of this comment is prose
        RATE: Final = 2

        def price(amount, discount):  # <- unused-argument
            return amount * RATE
            print(amount)  # <- unreachable-code

        class Till:
            def open(self, drawer):  # <- unused-argument
                if False:  # <- unreachable-code
                    print(self)

        def drain(rows):
            while True:
                for row in rows:
                    if row:
                        break
                else:
                    continue
                    print(rows)  # <- unreachable-code
            print(rows)  # <- unreachable-code

        def first(rows):
            for row in rows:
                try:
                    print(row)
                except OSError:
                    raise
                    print(row)  # <- unreachable-code
            else:
                return None
            return rows  # <- unreachable-code

        def _forgotten():
            return 1
    """,
    "src/shop/alive.py": """
        import os
        import signal
        from collections import OrderedDict as OrderedDict
        from json import dumps, loads
        from typing import TYPE_CHECKING, Protocol, assert_never, cast

        if TYPE_CHECKING:
            from decimal import Decimal
            from fractions import Fraction
            from pathlib import Path, PurePath

        try:
            import readline
        except ImportError:
            pass

        __all__: list[str] = []
        __all__ += ["dumps"]
        Paths = list["PurePath"]

        def half(number: "Decimal"):
            where = os.sep  # type: Path
            return cast("Fraction", number), where

        class Sink(Protocol):
            def put(self, payload): ...

        class Base:
            def render(self, width):
                return ""

            def __exit__(self, kind, error, trace):
                print(self)

        class Override(dict):
            def get(self, key, fallback):
                return self[key]

        def stop(number, stack):
            print("stopping")

        signal.signal(signal.SIGINT, stop)
        ORDER = sorted([], key=lambda ignored: 0)

        @signal.getsignal
        def registered(wanted):
            return 1

        def lenient(*args, **options):
            return 1

        def nothing():
            return
            yield

        def exhaustive(flag):
            if flag:
                return 1
            else:
                return 2
            assert_never(flag)

        async def settle(rows):
            while True:
                async for row in rows:
                    while row:
                        break
                else:
                    while rows:
                        print(rows)
                    else:
                        with rows:
                            break
            for row in rows:
                for cell in row:
                    print(cell)
                else:
                    break
            else:
                return None
            return rows

        def _tested():
            return 1

        def _draw_circle():
            return globals()["_draw_" + "circle"]
    """,
    "src/shop/plugin.py": "def render(width):\n    return width\n",
    "src/shop/fees.py": "def fee(total: int, express: bool) -> int:\n    return total\n",
    "rules/shop.rules": "MODULE shop\nOPERATION fee(total: int, express: bool) -> int\n R1: ALWAYS result == total\n",
    "tests/test_alive.py": "import wave\nfrom shop.alive import _tested, loads\n\ndef test_it(db):\n    _tested()\n",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return project(tmp_path_factory.mktemp("vulture") / "build", FILES, '[tool.vulture]\nignore_names = ["*"]\n')


@pytest.fixture(scope="module")
def result(root):
    return run_gate("vulture", root)


def test_dead_code_blocks_and_its_look_alikes_do_not(root, result):
    assert blocking(result) == planted(root)
    assert not result.unchecked


def test_each_fault_is_reported_once(result):
    assert len(set(result.findings)) == len(result.findings)


def test_noqa_is_a_suppression(root, result):
    assert suppressed(result) == planted(root, "<~")


def test_strict_adds_private_functions_that_not_even_a_test_uses(root, result):
    strict = run_gate("vulture", root, settings={"strict": True})
    assert [found.symbol for found in strict.findings if found not in result.findings] == ["_forgotten"]
