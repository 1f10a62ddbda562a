"""What is taken from a model's reply, and what is refused."""

import pytest

from forge.compiler.build import Build
from forge.compiler.coder.extract import function_from
from forge.compiler.coder.retry import Unusable
from forge.models.protocol import Reply
from forge.rules.load import load

RULES = """MODULE sizes
ERROR TooBig
OPERATION half(x: int) -> int "Half, rounded up."
  R1: ALWAYS result == (x + 1) // 2
OPERATION twice(x: int) -> int
  R2: ALWAYS result == 2 * x
"""
GOOD = "def half(x: int) -> int:\n    return (x + 1) // 2\n"


def extracted(text: str, **reply) -> str:
    module = load(RULES)
    build = Build(module, RULES, functions={"twice": "_STEP = 2\ndef twice(x): return _STEP * x"})
    return function_from(Reply(text=text, model="scripted", **reply), build, module.operation("half"))


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        f"Here it is:\r\n```python\r\n{GOOD}```\r\nIt rounds up.",
        f"```python\n{GOOD}",
        "return (x + 1) // 2",
        "    y = x + 1\n    return y // 2",
        'def half(x):\n\t"""Mine."""\n\treturn (x+1)//2',
        "def half(x): return -(-x // 2)",
        "def half(x):\n    return math.ceil(x / 2)",
        "from math import ceil\ndef _up(y):\n    return ceil(y)\ndef half(x):\n    return _up(x / 2)",
        f"{GOOD}\nprint(half(3))\nassert half(1) == 1\nif __name__ == '__main__':\n    half(2)",
        "_UP = {0: 0, 1: 1}\ndef half(x):\n    parts = [x // 2]\n    parts.append(_UP[x % 2])\n    return sum(parts)",
        "from functools import cache\n@cache\ndef _up(y):\n    return y + 1\ndef half(x):\n    return _up(x) // 2",
        f"```\nhalf(3)\n```\n```python\n{GOOD}```",
    ],
)
def test_every_usual_shape_gives_the_function_under_forges_own_header(text):
    source, scope = extracted(text), {}
    exec(source, scope)
    assert [scope["half"](x) for x in (3, 4)] == [2, 2]
    assert scope["half"].__doc__.startswith("Half, rounded up.")
    assert "def half(x: int) -> int:" in source and "print" not in source


def test_comments_survive():
    assert "# Round up." in extracted("def half(x):\n  # Round up.\n  return (x + 1) // 2")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("I cannot help with that!", "not valid Python"),
        ("", "not valid Python"),
        ("Sure", "no code that returns"),
        ("return " + "(" * 500 + "x" + ")" * 500, "not valid Python"),
        ("def other(x):\n    return x", "must define `half` exactly once"),
        ("def half(y):\n    return y", "must start with"),
        (f"{GOOD}def twice(x):\n    return 0", "writes outside its function"),
        (f"{GOOD}open('tests/test_half.py', 'w')", "writes outside its function"),
        ("def twice(x):\n    return 0\ndef half(x):\n    return twice(x)", "`twice` is already defined"),
        ("_STEP = 3\ndef half(x):\n    return x // _STEP", "`_STEP` is already defined"),
        (f"from math import floor as len\n{GOOD}", "`len` is already defined"),
        ("def half(x):\n    global twice\n    return x", "writes outside its function"),
        ("def half(x):\n    twice.seen = x\n    return x", "writes outside its function"),
        ("def half(x):\n    open('notes', 'w')\n    return x", "uses `open`"),
        ("def half(x):\n    import os\n    return x", "imports `os`"),
        ("import calendar\ndef half(x):\n    return len(calendar.sys.modules)", r"uses `\.sys`"),
        ("def half(x):\n    return half.__globals__", "__globals__"),
        ("def half(x):\n    return 'x'  # type: ignore", "may not silence"),
        ("_T = {1: 2}\ndef half(x):\n    t = _T\n    t[1] = x\n    return 0", "`_T`, which can change between calls"),
        ("def _g(x, seen=[]):\n    seen.append(x)\ndef half(x):\n    return _g(x)", "the default of `seen`"),
        ("import itertools\n_N = itertools.count()\ndef half(x):\n    return next(_N)", "`_N`, which can change"),
        ("def half(x):\n    return date.today().day", "depends on the clock"),
    ],
)
def test_anything_else_is_refused_with_the_reason(text, cause):
    with pytest.raises(Unusable, match=cause):
        extracted(text)


def test_a_reply_that_was_cut_off_is_refused_even_if_it_parses():
    with pytest.raises(Unusable, match="length limit"):
        extracted(GOOD, cut_off=True)
