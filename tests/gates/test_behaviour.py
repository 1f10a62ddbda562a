"""The `behaviour` check on one project with every kind of change. One comparison serves all the assertions."""

import json
from xml.etree.ElementTree import fromstring

import pytest

from forge.core.errors import UsageError
from forge.gates import check
from forge.gates.formats import render
from forge.gates.registry import REGISTRY
from support.changes import write_versions
from support.command import write
from support.gates import commit

TOKEN = "ghp_" + "k3Jd8sLq0Zx7Vb2Nm5Tr9Yw1Ua4Hc6Pe8Gf0"
CODE = f"""\
import asyncio, contextlib, datetime, functools, os, random, sqlite3, subprocess, sys, threading, time, uuid

-LIMIT = 100
+LIMIT = 120
-RATE = 2 * 3
+RATE = 6
-GITHUB_TOKEN = "{TOKEN}"
+GITHUB_TOKEN = "{TOKEN[:-3]}xyz"
SEEN = []

def is_free(total):
    return total >= LIMIT

def rated(total):
    return total * RATE

def header():
    return "Bearer " + GITHUB_TOKEN

def fee(total: int) -> int:
-    return 0 if total >= 5000 else 500
+    if total < 5000:
+        return 500
+    return 0

def needle(n: int) -> bool:
-    return False
+    return str(n * 7 + 3) == "9586"

-def greet(name, mark="!"):
+def greet(name, mark="?"):
    return name + mark

def mean(numbers):
-    total = sum(numbers)
-    return total / len(numbers)
+    whole = sum(numbers)
+    return whole / len(numbers)

def count_words(text):
-    return len([word for word in text.split() if len(word) > 0])
+    return len(_words(text))
+
+def _words(text):
+    return [word for word in text.split() if word]

def discount(code):
-    if code[::-1].encode().hex() == "7a7a39":
-        return 50
    return 0

def evens(numbers):
    for each in numbers:
-        if each % 2 == 0:
+        if each and each % 2 == 0:
            yield each

async def fetch(key, table):
    await asyncio.sleep(0)
-    return table.get(key)
+    return table.get(key) or None

def apply_all(function, items):
-    return [function(each) for each in items]
+    return [function(each) for each in reversed(items)][::-1]

def make_adder(step):
    def add(number):
-        return number + step
+        return abs(number) + step
    return add

def positive(function):
    @functools.wraps(function)
    def checked(number):
        if number <= 0:
            raise ValueError(number)
        return function(number)
    return checked

@positive
def half(number):
-    return number // 2
+    return abs(number) // 2

@contextlib.contextmanager
def marked(marks):
    marks.append("in")
-    yield
-    marks.pop()
+    try:
+        yield
+    finally:
+        marks.pop()

def note(text):
-    SEEN.append(text)
-    print(text)
+    print(text)

def noted():
-    return len(SEEN)
+    return sum(1 for _ in SEEN)

def ticket(name):
-    made = {{"id": str(uuid.uuid4()), "at": time.time(), "pick": random.random()}}
-    return {{**made, "tags": list(set(name)), "by": repr(object())}}
+    made = {{"id": str(uuid.uuid4()), "at": datetime.datetime.now().timestamp(), "pick": random.random()}}
+    return {{**made, "tags": list({{*name}}), "by": repr(object())}}

def expiry():
-    return time.time() + 60
+    return time.time() + 3600

def roll():
-    return random.randrange(2)
+    return int(random.random() * 2)

def letters(text):
-    return list(set(text))
+    return sorted(set(text))

def save(path, text):
-    with open(path, "a") as file:
-        file.write(text)
+    file = open(path, "a")
+    file.write(text)
+    file.close()
    return os.path.getsize(path)

def store(database, name):
-    database.execute("INSERT INTO names VALUES (?)", (name,))
+    database.execute("INSERT INTO names VALUES (?)", (name.strip(),))

def echo(word):
-    return subprocess.run(["echo", word], capture_output=True).stdout
+    done = subprocess.run(["echo", word], capture_output=True)
+    return done.stdout.strip()

def region():
-    return os.environ["REGION"] + open("prepared").read()
+    return f"{{os.environ['REGION']}}{{open('prepared').read()}}"

def tag(thing):
-    return "%s-%d" % (thing, id(SEEN))
+    return f"{{thing}}-{{id(SEEN)}}"

def lookup(table, key):
    try:
        return table[key]
    except KeyError:
-        raise ValueError(key)
+        raise ValueError(key) from None

class Label:
    def __init__(self, text, prefix=None):
        self._text, self._size = text, len(text)
        self._prefix = prefix

    def show(self):
-        return self._text if self._prefix is None else f"{{self._prefix}}:{{self._text}}"
+        return f"{{self._prefix}}:{{self._text}}" if self._prefix else self._text

def spin():
    while True:
-        pass
+        continue

def leave():
-    os._exit(3)
+    os._exit(1 + 2 + len(""))

def hoard():
-    return bytearray(1 << 33)
+    return bytearray(1 << 34)

def longest(words):
-    return max(words, key=len, default="")
+    return max(words[::-1], key=len, default="")

class Cart:
    def __init__(self):
-        self._lock, self._counts = threading.Lock(), {{}}
+        self._lock, self._tally = threading.Lock(), {{}}

    def add(self, name, count):
        with self._lock:
-            self._counts[name] = self._counts.get(name, 0) + count
+            self._tally[name] = count + self._tally.get(name, 0)

    @property
    def size(self):
-        return sum(self._counts.values())
+        return len(self._tally)

    def names(self):
-        return sorted(self._counts)
+        return sorted(self._tally, reverse=True)

class Shelf(list):
    limit = 3
+
+    def append(self, item):
+        super().append(item)
+        del self[: -self.limit]
-
-def retired():
-    return 1
+
+def fresh():
+    return 1
"""
TESTS = """\
import asyncio, sqlite3
import shop

def test_plain():
    assert shop.is_free(500) and shop.rated(1) == 6 and shop.fee(1) == 500 and not shop.needle(1)
    assert shop.header() and shop.greet("a", ".") == "a." and shop.count_words("a b") == 2 and not shop.discount("a")
    assert shop.half(8) == 4 and shop.make_adder(1)(2) == 3 and list(shop.evens([1, 2])) == [2]
    assert shop.longest([f"word{each:03}" for each in range(60)] + ["the longest"]) == "the longest"

def test_callbacks():
    seen = []
    shop.apply_all(seen.append, [1])
    with shop.marked(seen):
        assert asyncio.run(shop.fetch("a", {"a": 1})) == 1

def test_globals():
    shop.note("x")
    shop.noted()
    shop.SEEN.clear()

def test_chance():
    assert shop.ticket("abcdef") and shop.expiry() and shop.letters("fedcba")
    assert [shop.roll() for _ in range(6)]

def test_outside(tmp_path):
    assert (shop.save(tmp_path / "log", "ab"), shop.save(tmp_path / "log", "c")) == (2, 3)
    database = sqlite3.connect(tmp_path / "db")
    database.execute("CREATE TABLE names (name TEXT UNIQUE)")
    shop.store(database, "a")
    assert shop.echo("a")

def test_cart():
    cart, shelf = shop.Cart(), shop.Shelf([1, 2, 3])
    cart.add("tea", 1)
    cart.add("jam", 1)
    shelf.append(4)
    assert cart.size == 2 and shop.Label("a").show() and shop.tag("a") and shop.lookup({"a": 1}, "a")
"""
CHANGED = {
    "is_free": ("is_free(119)", "True", "False"),
    "needle": ("needle(1369)", "False", "True"),
    "greet": ("greet('a')", "'a!'", "'a?'"),
    "evens": ("evens([0, 2])", "<iterator of [0, 2]>", "<iterator of [2]>"),
    "fetch": ("fetch('a', {'a': 0})", "0", "None"),
    "make_adder": ("make_adder.<locals>.add(-1)", "0", "2"),
    "note": ("note('x')", "None, and sets SEEN to ['x']", "None, and leaves SEEN as it was"),
    "echo": ("echo('a')", "b'a\\n'", "b'a'"),
    "retired": ("shop.retired", "is defined", "is not defined"),
    "fresh": ("shop.fresh", "is not defined", "is defined"),
}
ALSO_CHANGED = [
    "header",
    "lookup",
    "Label.show",
    "apply_all",
    "marked",
    "expiry",
    "store",
    "longest",
    "Cart.size",
    "Cart.names",
    "Shelf.append",
]
SAME = {"RATE": "tested", "fee": "proved", "mean": "proved"}
SAME |= dict.fromkeys(["count_words", "half", "ticket", "save", "region", "tag", "Cart.__init__", "Cart.add"], "tested")
UNCHECKED = {
    "discount": "of the old version",
    "noted": "came after a call that left other state behind",
    "roll": "may be chance",
    "letters": "may be chance",
    "spin": "spin() ran without end",
    "leave": "leave() ended the process with status 3",
    "hoard": "hoard() filled the memory",
}
SETTINGS = {"proof_seconds": 2, "test_env": {"REGION": "north"}, "test_prepare": ["echo 1 > prepared"]}


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    files = {"shop/__init__.py": CODE, "shop/prices.csv": "-1\n+2", "README.md": "-a\n+b", "tests/test_shop.py": TESTS}
    return write_versions(tmp_path_factory.mktemp("behaviour"), files)


@pytest.fixture(scope="module")
def report(versions):
    return check(versions[1], base=versions[0], only=["behaviour"], settings=SETTINGS)


@pytest.fixture(scope="module")
def entries(report):
    return {each.symbol.removeprefix("shop."): each for each in report.behaviour}


def test_all_that_changed_has_its_status_and_nothing_else_has_an_entry(entries):
    expected = dict.fromkeys([*CHANGED, *ALSO_CHANGED], "changed") | dict.fromkeys(SAME, "same")
    expected |= dict.fromkeys([*UNCHECKED, "shop/prices.csv"], "unchecked")
    assert {name: each.status for name, each in entries.items()} == expected


def test_a_difference_has_a_short_call_with_both_outcomes(entries):
    for name, example in CHANGED.items():
        assert example in [(each.call, each.before, each.after) for each in entries[name].examples]
    assert len(entries["longest"].examples[0].call) < 60
    assert entries["Shelf.append"].examples[0].after.startswith("None, and leaves self = ")


def test_sameness_says_what_it_rests_on(entries):
    assert {name: entries[name].grade for name in SAME} == SAME
    assert entries["Cart.add"].reason == f"the same on {entries['Cart.add'].calls} calls, which ran every changed line"


def test_what_cannot_be_compared_says_why(entries):
    for name, reason in UNCHECKED.items():
        assert reason in entries[name].reason


@pytest.mark.parametrize("format", ["text", "json", "html", "markdown", "sarif", "junit", "gitlab"])
def test_every_format_shows_the_example_and_no_secret(report, versions, format):
    text = render(report, format, versions[1])
    assert "is_free(119)" in text
    assert "ran without end" in text
    assert "[secret]" in text.replace("\\", "")
    assert TOKEN[4:20] not in text
    {"json": json.loads, "sarif": json.loads, "gitlab": json.loads, "junit": fromstring}.get(format, str)(text)


def test_it_informs_unless_the_same_behaviour_is_asked_for(tmp_path, report):
    assert report.verdict == "passed"
    verdicts = {}
    changes = {
        "passed": 'def f(a):\n-    b = a\n-    return b\n+    """Doc."""\n+    c: int = a\n+    return c',
        "error": "import atexit\n+atexit.register(print)",
        "blocked": "-LIMIT = 1\n+LIMIT = 2",
    }
    for name, code in changes.items():
        old, new = write_versions(tmp_path / name, {"shop/__init__.py": code})
        verdicts[name] = check(new, base=old, only=["behaviour"], same_behaviour=True).verdict
    assert verdicts == {name: name for name in changes}


def test_a_new_tests_call_is_compared_however_many_calls_come_before_it(tmp_path):
    code = "def read(box):\n-    return box.pop() or 0\n+    return box.pop()"
    earlier = "from shop import read\nclass Box:\n    def __init__(self, pop):\n        self.pop = pop\n"
    earlier += "def test_many():\n    assert [read(Box([n].pop)) for n in range(1, 60)]\n"
    added = "+def test_empty():\n+    assert [read(Box([n].pop)) for n in (71, 72, 73, None)][-1] is None"
    old, new = write_versions(tmp_path, {"shop/__init__.py": code, "tests/test_shop.py": earlier + added})
    (entry,) = check(new, base=old, only=["behaviour"]).behaviour
    assert [(each.before, each.test) for each in entry.examples[:1]] == [("0", "tests/test_shop.py::test_empty")]


def test_the_same_behaviour_cannot_be_asked_for_without_the_comparison(versions):
    with pytest.raises(UsageError, match="needs the comparison"):
        check(versions[1], same_behaviour=True)
    with pytest.raises(UsageError, match="needs the comparison"):
        check(versions[1], base=versions[0], skip=["behaviour"], same_behaviour=True)


def test_it_is_left_out_with_all_else_that_runs_the_tests(tmp_path):
    old, new = write_versions(tmp_path, {"shop/__init__.py": "-LIMIT = 1\n+LIMIT = 2"})
    report = check(new, base=old, skip=[name for name in REGISTRY if name not in ("behaviour", "radon")])
    assert (report.behaviour_check.status, report.behaviour) == ("skipped", ())


def test_a_member_of_a_workspace_has_its_path_from_the_root(tmp_path):
    member = '[project]\nname = "shop"\nversion = "1"\n'
    root = '[tool.uv.workspace]\nmembers = ["libs/*"]\n'
    files = {"pyproject.toml": root, "libs/shop/pyproject.toml": member, "libs/shop/shop/__init__.py": "print(1)\n"}
    write(commit(write(tmp_path, files)), {"libs/shop/shop/__init__.py": "print(2)\n"})
    report = check(tmp_path, base="main", only=["behaviour"], same_behaviour=True)
    assert [(each.symbol, each.path) for each in report.behaviour] == [("shop", "libs/shop/shop/__init__.py")]
    assert report.verdict == "error"
