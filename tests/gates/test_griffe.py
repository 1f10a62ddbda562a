import pytest

from forge.rules import emit
from forge.rules.load import load
from support.command import write
from support.gates import commit, git, run_gate
from support.static import awkward_files, project

PRELUDE = """
import enum, logging, typing
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from collections import namedtuple
from typing import List, Literal, NamedTuple, Optional, Protocol, TypeVar, overload
class Animal: ...
class Dog(Animal): ...
"""
METHOD = "class C:\n    {}"
TUPLE = "class P(NamedTuple):\n  a: int\n  "
EITHER = "def f(a: int | str) -> int | str: ..."


def overloads(*signatures: str) -> str:
    return "".join(f"@overload\ndef f{signature}: ...\n" for signature in signatures) + "def f(a, b=False): ..."


PRECISE = overloads("(a: int) -> int", "(a: str) -> str")

# Each case is one module: before, after, and the code that blocks, if any.
CHANGES = {
    "removed": ("def f(): ...", "", "object-removed"),
    "required": ("def f(a): ...", "def f(a, b): ...", "parameter-added-required"),
    "field": ("@dataclass\nclass C:\n  a: int", "@dataclass\nclass C:\n  a: int\n  b: int", "parameter-added-required"),
    "first_init": ("class C: ...", "class C:\n  def __init__(self, a): ...", "parameter-added-required"),
    "default": ("def f(a=1): ...", "def f(a=2): ...", "parameter-changed-default"),
    "no_default": ("def f(a=1): ...", "def f(a): ...", "parameter-changed-required"),
    "dropped": ("def f(a, b): ...", "def f(a): ...", "parameter-removed"),
    "swapped": ("def f(a, b): ...", "def f(b, a): ...", "parameter-moved"),
    "keyword": ("def f(a): ...", "def f(*, a): ...", "parameter-changed-kind"),
    "returns": ("def f() -> int: ...", "def f() -> str: ...", "return-changed-type"),
    "returns_none": ("def f() -> int: ...", "def f() -> int | None: ...", "return-changed-type"),
    "returns_items": ("def f() -> list[int]: ...", "def f() -> list[str]: ...", "return-changed-type"),
    "returns_unsaid": ("def f() -> int: ...", "def f(): ...", "return-changed-type"),
    "returns_any": ("def f() -> int: ...", "def f() -> object: ...", "return-changed-type"),
    "takes": ("def f(a: int): ...", "def f(a: str): ...", "parameter-changed-type"),
    "takes_less": ("def f(a: Animal): ...", "def f(a: Dog): ...", "parameter-changed-type"),
    "takes_no_longer_any": ("def f(a: typing.Any): ...", "def f(a: int): ...", "parameter-changed-type"),
    "takes_fewer": ("def f(a: Literal[1, 2]): ...", "def f(a: Literal[1]): ...", "parameter-changed-type"),
    "takes_unnamed": ("def f(a: int, /): ...", "def f(b: str, /): ...", "parameter-changed-type"),
    "alias": ("_Id = int\ndef f(a: _Id): ...", "_Id = str\ndef f(a: _Id): ...", "parameter-changed-type"),
    "to_async": ("def f(): ...", "async def f(): ...", "async-changed"),
    "to_sync": (METHOD.format("async def f(self): ..."), METHOD.format("def f(self): ..."), "async-changed"),
    "static": (METHOD.format("def f(self): ..."), METHOD.format("@staticmethod\n    def f(): ..."), "kind-changed"),
    "prop": (METHOD.format("def f(self): ..."), METHOD.format("@property\n    def f(self): ..."), "kind-changed"),
    "attribute": (METHOD.format("a: int"), METHOD.format("a: str"), "attribute-changed-type"),
    "constant": ("LIMIT = 1", "LIMIT = 2", "constant-changed"),
    "member": ("class E(enum.Enum):\n  A = 1", "class E(enum.Enum):\n  A = 2", "constant-changed"),
    "base": ("class E(KeyError): ...", "class E(ValueError): ...", "base-removed"),
    "unlisted": ("__all__ = ['a', 'b']\na = b = 1", "__all__ = ['a']\na = b = 1", "export-removed"),
    "emptied": ("__all__ = ['a']\na = 1", "__all__ = []\na = 1", "export-removed"),
    "explicit": ("from json import loads as loads", "", "object-removed"),
    "outside": ("from json import loads as loads", "from pickle import loads as loads", "reexport-changed"),
    "tuple_inserted": (TUPLE + "c: int = 0", TUPLE + "b: int = 0\n  c: int = 0", "fields-changed"),
    "tuple_appended": (TUPLE, TUPLE + "b: int = 0", "fields-changed"),
    "tuple_reordered": ("P = namedtuple('P', 'a, b')", "P = namedtuple('P', ['b', 'a'])", "fields-changed"),
    "tuple_base": ("class P(namedtuple('P', 'a')): ...", "class P(namedtuple('P', 'a b')): ...", "fields-changed"),
    "tuple_heir": (
        TUPLE.replace("P", "_P") + "\nclass Q(_P): ...",
        TUPLE.replace("P", "_P") + "b: int\nclass Q(_P): ...",
        "fields-changed",
    ),
    "tuple_default": (TUPLE + "b: int = 0", TUPLE + "b: int = 1", "parameter-changed-default"),
    "tuple_required": ("P = namedtuple('P', 'a', defaults=[1])", TUPLE, "parameter-changed-required"),
    "tuple_type": ("P = NamedTuple('P', [('a', int)])", "P = NamedTuple('P', [('a', str)])", "attribute-changed-type"),
    "tuple_respelt": ("P = namedtuple('P', 'a')", TUPLE + "@property\n  def b(self) -> int: ...", None),
    "named_other": ("def f(a=3): ...", "N = 4\ndef f(a=N): ...", "parameter-changed-default"),
    "name_changed": ("_N = 3\ndef f(a=_N): ...", "_N = 4\ndef f(a=_N): ...", "parameter-changed-default"),
    "named_twice": ("def f(a=3): ...", "N = 4\ndef f(a=N): ...\nN = 3", "parameter-changed-default"),
    "named_member": ("def f(a=1): ...", "class E(enum.Enum):\n  A = 1\ndef f(a=E.A): ...", "parameter-changed-default"),
    "computed": ("LIMIT = 60", "_UNIT = 60\nLIMIT = 2 * _UNIT", "constant-changed"),
    "named": ("def f(a=3600, b=('x', 1)): ...", "M = 60\nH: int = M * M\nX = 'x'\ndef f(a=H, b=(X, 1)): ...", None),
    "named_elsewhere": (
        "def f(a=3, b=3): ...",
        "from . import _home\nfrom ._home import N\ndef f(a=N, b=_home.N): ...",
        None,
    ),
    "named_in_class": (METHOD.format("def f(self, a=3): ..."), METHOD.format("N = 3\n    def f(self, a=N): ..."), None),
    "named_field": ("@dataclass\nclass C:\n  a: int = 3", "N = 3\n@dataclass\nclass C:\n  a: int = N", None),
    "name_of_release": ("VERSION = '1'\ndef f(a=VERSION): ...", "VERSION = '2'\ndef f(a=VERSION): ...", None),
    "overloaded": (EITHER, PRECISE, None),
    "overloaded_more": (EITHER, overloads("(a: int) -> int", "(a: str) -> str", "(a: bytes) -> bytes"), None),
    "overloaded_flag": (
        "def f(a, b: bool = False) -> int | str: ...",
        overloads("(a, b: Literal[False] = ...) -> int", "(a, b: Literal[True]) -> str"),
        None,
    ),
    "overloaded_option": (
        "def f(a: int) -> int: ...",
        overloads("(a: int, b: Literal[True]) -> str", "(a: int, b: Literal[False] = ...) -> int"),
        None,
    ),
    "overloaded_variable": (
        "def f(a: Animal | None) -> Animal | None: ...",
        "T = TypeVar('T', bound=Animal)\n" + overloads("(a: None) -> None", "(a: T) -> T"),
        None,
    ),
    "overloaded_protocol": (
        "class C(Protocol):\n  def f(self, a: int | str = 0) -> int | str: ...",
        "class C(Protocol):\n  @overload\n  def f(self, a: int = ...) -> int: ...\n"
        "  @overload\n  def f(self, a: str) -> str: ...",
        None,
    ),
    "overloads_kept": (*[overloads("(a: bool) -> str", "(a: int) -> int", "(a: object) -> None")] * 2, None),
    "overloaded_less": (EITHER, overloads("(a: int) -> int", "(a: bytes) -> str"), "parameter-changed-type"),
    "overloaded_wider": (EITHER, overloads("(a: int) -> int", "(a: str) -> str | None"), "return-changed-type"),
    "overloads_swapped": (PRECISE, overloads("(a: int) -> str", "(a: str) -> int"), "return-changed-type"),
    "overloads_lost": (PRECISE, "def f(a: int | str, b=False) -> int | str: ...", "return-changed-type"),
    "added": ("def f(a): ...", "def f(a, b=1): ...\ndef g(): ...", None),
    "private": ("def _f(): ...\nimport os", "", None),
    "respelt": ("def f(a: Optional[List[int]]) -> 'Dog': ...", "def f(a: None | list[int]) -> Dog: ...", None),
    "annotated": ("def f(a): ...", "def f(a: int) -> int: ...", None),
    "widened": ("def f(a: list[Dog], b: int): ...", "def f(a: Iterable[Animal], b: float | None): ...", None),
    "narrowed": ("def f() -> Animal | None: ...", "def f() -> Dog: ...", None),
    "callback": ("def f(a: Callable[[Animal], Dog]): ...", "def f(a: Callable[[Dog], Animal]): ...", None),
    "named_type": ("def f(a: int | str): ...", "Key = int | str\ndef f(a: Key): ...", None),
    "variable": ("T = TypeVar('T')\ndef f(a: T) -> T: ...", "U = TypeVar('U')\ndef f(a: U) -> U: ...", None),
    "unnamed": ("def f(a, /, *b, **c): ...", "def f(x, /, *y, **z): ...", None),
    "operator": (METHOD.format("def __eq__(self, o): ..."), METHOD.format("def __eq__(self, other): ..."), None),
    "chores": ("log = logging.getLogger()\nVERSION = '1'\nA = 1_000", "VERSION = '2'\nA = 1000", None),
    "inherited": (METHOD.format("def f(self): ..."), "class B:\n  def f(self): ...\nclass C(B): ...", None),
    "moved": ("def target(a: int): ...", "from shop._home import target", None),
}


def modules(side: int) -> dict:
    return {f"src/shop/{name}.py": PRELUDE + case[side] + "\n" for name, case in CHANGES.items()}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("griffe")
    others = {"src/shop/__init__.py": "from .added import f\n", "src/shop/gone.py": "A = 1\n"}
    others |= {"src/shop/twin/__init__.py": "from .fee import fee\n", "src/shop/twin/fee.py": "def fee(): ...\n"}
    commit(project(root, modules(0) | awkward_files("def f(): ...\n") | others))
    (root / "src/shop/gone.py").unlink()
    others = {"src/shop/_home.py": "def target(a: int): ...\nN = 3\n", "src/shop/twin/__init__.py": ""}
    return project(root, modules(1) | awkward_files("\n") | others)


@pytest.fixture(scope="module")
def codes(root):
    result, by_path = run_gate("griffe", root, base="main"), {}
    assert result.status == "failed", result.reason
    for found in result.findings:
        by_path.setdefault(found.path.removeprefix("src/shop/"), set()).add(found.code)
    return by_path


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_blocks_only_if_it_breaks_users(codes, name):
    assert codes.get(f"{name}.py", set()) == {CHANGES[name][2]} - {None}


@pytest.mark.parametrize("path", [*awkward_files(""), "__init__.py", "twin/__init__.py", "gone.py"])
def test_no_removal_is_missed(codes, path):
    assert codes.get(path.removeprefix("src/shop/")) == {"object-removed"}


def test_the_repository_is_left_alone(root, codes):
    assert git(root, "branch", "--format=%(refname:short)") == "main"


def test_a_break_takes_a_waiver_that_a_maintainer_accepts(tmp_path):
    commit(project(tmp_path, {"src/shop/a.py": "def f(): ...\n"}))
    assert (
        run_gate("griffe", project(tmp_path, {"src/shop/a.py": ""}), base="main", trust_change=True).status == "failed"
    )
    project(tmp_path, {}, '[[tool.forge.waivers]]\nmentions = "shop.a.f"\nreason = "Gone in 2.0."\n')
    assert run_gate("griffe", tmp_path, base="main").status == "failed"
    assert run_gate("griffe", tmp_path, base="main", trust_change=True).status == "passed"


def test_without_a_base_or_rules_there_is_nothing_to_compare(root):
    assert run_gate("griffe", root).status == "not_applicable"


def test_mending_a_module_that_did_not_parse_passes(tmp_path):
    commit(project(tmp_path, {"src/shop/a.py": "def f(:\n"}))
    assert run_gate("griffe", project(tmp_path, {"src/shop/a.py": "def f(): ...\n"}), base="main").status == "passed"


RULES = """MODULE shop
TYPE Zone = Literal["home", "abroad"]
RECORD Parcel(grams: int, zone: Zone = "home")
ERROR TooHeavy
OPERATION fee(parcel: Parcel, extra: int | None = None) -> list[Zone]
  R1: ALWAYS result == []
"""
CODE = """from dataclasses import dataclass
from typing import Literal, Optional
Region = Literal["abroad", "home"]
@dataclass(frozen=True)
class Parcel:
    grams: int
    zone: Region = 'home'
class TooHeavy(Exception): ...
def fee(parcel: "Parcel", extra: Optional[int] = None) -> list[Region]: ...
"""
DRIFTS = {
    "renamed": ("extra:", "more:", "has the parameters (parcel, more)"),
    "retyped": ("Optional[int]", "int", "has `extra: int`"),
    "default": ("= None", "= 0", "another default for `extra`"),
    "result": ("list[Region]", "list[str]", "returns `list[str]`"),
    "awaited": ("def fee", "async def fee", "is async"),
    "by_name": (", extra", ", *, extra", "both by position and by name"),
    "record": ("grams: int", "grams: float", "has `grams: float`"),
    "missing": ("TooHeavy", "Heavy", "does not provide it"),
}


def specified(name: str, code: str) -> dict:
    exports = "from .fee import *\nfrom .fee import fee\n"
    rules = RULES.replace("shop", name)
    return {f"rules/{name}.rules": rules, f"src/{name}/__init__.py": exports, f"src/{name}/fee.py": code}


def test_drift_from_the_rules_blocks_without_a_base(tmp_path):
    project(tmp_path, specified("shop", CODE))
    for name, (old, new, _) in DRIFTS.items():
        write(tmp_path, specified(name, CODE.replace(old, new)))
    messages = {found.path.split("/")[1]: found.message for found in run_gate("griffe", tmp_path).findings}
    assert {name.removesuffix(".rules") for name in messages} == set(DRIFTS)
    for name, message in messages.items():
        assert DRIFTS[name.removesuffix(".rules")][2] in message


def test_a_change_cannot_excuse_its_drift_by_editing_the_rules(tmp_path):
    commit(project(tmp_path, specified("shop", CODE)))
    files = specified("shop", CODE.replace("= None)", "= None, rush: bool = False)"))
    project(tmp_path, files | {"rules/shop.rules": RULES.replace("= None)", "= None, rush: bool = False)")})
    assert [found.code for found in run_gate("griffe", tmp_path, base="main").findings] == ["rules-drift"]
    assert run_gate("griffe", tmp_path, base="main", trust_change=True).status == "passed"


def test_rules_that_do_not_load_are_an_error(tmp_path):
    assert run_gate("griffe", project(tmp_path, {"rules/shop.rules": "MODULE\n"})).status == "error"


SERVICE = """MODULE shop
ENTITY items: Item(name: str, stock: int)
OPERATION add(name: str, stock: int) -> None
  ROUTE POST /items 201
  R1: ALWAYS DO items[name] = Item(name=name, stock=stock)
OPERATION has(name: str) -> bool
  ROUTE GET /items/{name}
  R2: ALWAYS result == (name in items)
"""
ROUTE_DRIFTS = {
    "moved": ('"/items/{name}"', '"/things/{name}"', "has the route `GET /things/{name}`"),
    "gone": ('"/items/{name}"', '"/health"', "does not serve it"),
    "status": ("status_code=201", "status_code=200", "`POST /items` answers with status 200"),
    "body": ("    stock: int\n", "    amount: int\n", "`POST /items` takes (amount, name)"),
    "query": ("def get_has(", "def get_has(admin: bool, ", "takes (admin, name)"),
    "mounted": ("@app.post(", "app.include_router(extra)\n@app.post(", "adds routes by `include_router`"),
    "sound": ("", "", ""),
}


def test_a_service_is_held_to_its_routes(tmp_path):
    for name, (old, new, _) in ROUTE_DRIFTS.items():
        rules = SERVICE.replace("shop", name)
        files = emit.package(load(rules), {}) | {f"rules/{name}.rules": rules}
        app = f"src/{name}/app.py"
        assert old in files[app]
        write(tmp_path, files | {app: files[app].replace(old, new)})
    own = '\n@app.{}("{}")\ndef own{}() -> None: ...\n'
    paths = [("post", "/items/new"), ("get", "/items/{rest:path}"), ("get", "/items/a/b"), ("get", "/items/new")]
    routes = ["from .app import app\n", *(own.format(*each, number) for number, each in enumerate(paths))]
    write(tmp_path, {"src/sound/custom.py": "".join(routes[:-1]), "src/status/custom.py": "".join(routes)})
    findings = run_gate("griffe", project(tmp_path, {})).findings
    assert [found.message for found in findings if found.path.endswith("custom.py")] == [
        "`GET /items/new` is never reached, because `GET /items/{name}` of rules/status.rules matches it."
    ]
    for name, (*_, words) in ROUTE_DRIFTS.items():
        messages = " ".join(found.message for found in findings if f"/{name}" in found.path)
        assert words in messages if words else not messages, name
