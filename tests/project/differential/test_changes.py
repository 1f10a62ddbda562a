"""What a change gives to compare. Nothing is run here."""

import pytest

from forge.project.differential import list_changes
from forge.project.differential.changes import Changes
from forge.project.model import Manifest, Project
from support.changes import write_versions

MODULE = "shop/__init__.py"


def projects(folder, files):
    for root in write_versions(folder, files if isinstance(files, dict) else {MODULE: files}):
        paths = tuple(sorted(each.relative_to(root).as_posix() for each in root.rglob("*") if each.is_file()))
        shipped = [each for each in paths if each.startswith("shop/") and each.endswith(".py")]
        modules = {each: each.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for each in shipped}
        scripts = tuple(each for each in paths if each.endswith(".py") and each not in modules)
        installs = {"shop": "shop"}
        yield Project(
            root=root, files=paths, modules=modules, scripts=scripts, tests=(), manifest=Manifest(), installs=installs
        )


NOTHING = {
    "a docstring": 'def f(a):\n+    """Doc."""\n    return a',
    "a comment and the layout": "def f(a):\n-    return a+1\n+    return (a + 1)  # More.",
    "annotations": "-def f(a):\n+def f(a: int) -> int:\n-    b = a\n+    b: int = a\n    return b",
    "a constant's annotation": "-A = 1\n+A: int = 1",
    "a field's annotation": "@dataclass\nclass A:\n-    b: List[int]\n+    b: list[int]",
    "an import for types": "A = 1\n+if TYPE_CHECKING:\n+    import os",
    "a generic class": "+T = TypeVar('T')\n-class A(object): pass\n+class A(Generic[T]): pass",
    "a cast and an overload": "+@overload\n+def f(a: int): ...\ndef f(a):\n-    return a\n+    return cast(int, a)",
    "an unused import": "-import os\nA = 1",
}
TARGETS = {
    "a reader": ("-A = 1\n+A = 2\ndef f(): return A\ndef g(): return 1", "value A, call f"),
    "a reader of a constant's reader": ("-A = 1\n+A = 2\nB = A * 2\ndef f(b=B): return b", "value A, value B, call f"),
    "an extracted constant": ("+A = 1\n-def f(): return 1\n+def f(): return A", "call f"),
    "another import": ("-from math import floor as r\n+from math import ceil as r\ndef f(a): return r(a)", "call f"),
    "a built-in that is hidden": ("+from math import pow\ndef f(a): return pow(a, 2)", "call f"),
    "a lost export": ("-from os import sep\nA = 1", "name sep"),
    "a signature": ("-def _f(a): return a\n+def _f(b, a): return a\ndef g(): return _f(1)", "helper _f, call g"),
    "an override": ("class A(dict):\n    b = 1\n+    def get(self): return 1", "name A.get, call A.get"),
    "a new class": ("A = 1\n+class B:\n+    def _f(self): return 1", "name B"),
    "the order of fields": ("@dataclass\nclass A:\n-    a: int\n    b: int\n+    a: int", "shape A"),
    "a base": ("-class A(B): pass\n+class A(C): pass", "shape A"),
    "a filled table": ("A = []\n+A.append(1)\ndef f(): return A", "code <module body>, value A, call f"),
}
NEVER_SAME = {
    "a route": '-@app.get("/a")\n+@app.get("/b")\ndef f(): return 1',
    "a route's annotation": '@app.get("/a")\n-def f(a: int): return a\n+def f(a: str): return a',
    "a model's field": "class A(BaseModel):\n-    b: int\n+    b: str",
    "a column": "class A(Base):\n-    b = Column(String(1))\n+    b = Column(String(2))",
    "a star import": "-from a import *\n+from b import *",
    "a file that cannot be parsed": "-A = 1\n+A = (",
}


@pytest.mark.parametrize("name", NOTHING)
def test_what_python_does_not_run_is_no_change(tmp_path, name):
    files = {MODULE: "", "shop/code.py": NOTHING[name]}
    assert list_changes(*projects(tmp_path, files), "not run") == []


@pytest.mark.parametrize("name", TARGETS)
def test_what_is_compared(tmp_path, name):
    code, expected = TARGETS[name]
    targets = Changes(*projects(tmp_path, code)).targets
    assert {f"{each.kind} {each.part.name}" for each in targets} == set(expected.split(", "))


@pytest.mark.parametrize("name", NEVER_SAME)
def test_what_calls_cannot_show_has_a_caveat(tmp_path, name):
    (target,) = Changes(*projects(tmp_path, NEVER_SAME[name])).targets
    assert target.caveat


def test_a_rename_is_proved_only_if_each_name_still_means_the_same(tmp_path):
    sound = "def f(a):\n-    return [x for x in a]\n+    return [y for y in a]"
    captured = "def f(a):\n-    return [x for x in a], x\n+    return [y for y in a], y"
    reflected = "def f(a):\n-    x = a\n+    y = a\n    return locals()"
    found = [
        list_changes(*projects(tmp_path / str(at), each), "no")[0]
        for at, each in enumerate((sound, captured, reflected))
    ]
    assert [each.status for each in found] == ["same", "unchecked", "unchecked"]


def test_a_statement_that_only_moves_to_another_block_must_run(tmp_path):
    (target,) = Changes(*projects(tmp_path, "def f(a):\n    if a:\n        g()\n-        h()\n+    h()")).targets
    assert [[span.first for span in side.spans] for side in target.sides] == [[4], [4]]


def test_a_moved_function_is_compared_in_its_two_places_and_a_reader_is_found_under_its_alias(tmp_path):
    files = {
        MODULE: "-def f(): return 1\n+from .moved import f\n-A = 1\n+A = 2",
        "shop/moved.py": "+def f(): return 1",
        "shop/user.py": "from shop import A as B\ndef g(): return B",
    }
    calls = [each for each in Changes(*projects(tmp_path, files)).targets if each.kind == "call"]
    assert [[str(side.part) for side in each.sides] for each in calls] == [
        ["shop.f", "shop.moved.f"],
        ["shop.user.g"] * 2,
    ]


def test_data_and_scripts_do_not_pass_silently_and_docs_do(tmp_path):
    files = dict.fromkeys(["shop/mail.md", "templates/a.html", "README.md", "docs/a.rst", "tests/a.json"], "-1\n+2")
    entries = list_changes(*projects(tmp_path, {**files, "tool.py": "-A = 1\n+A = 2"}), "not run")
    assert {each.symbol: each.status for each in entries} == dict.fromkeys(
        ["tool.A", "shop/mail.md", "templates/a.html"], "unchecked"
    )


def test_line_ends_and_a_byte_order_mark_are_no_change(tmp_path):
    old, new = projects(tmp_path, "def f(a):\n    return a")
    (new.root / MODULE).write_bytes(b"\xef\xbb\xbfdef f(a):\r\n\treturn a\r\n")
    assert list_changes(old, new, "not run") == []
