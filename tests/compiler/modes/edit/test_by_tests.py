"""Edits that rules cannot say. The replies are model-written, and most of them stand in for a model's faults."""

import json
from types import SimpleNamespace

import pytest

from forge.compiler import Run
from forge.compiler.coder.patches import Patch, apply_patches
from forge.compiler.coder.retry import Unusable
from forge.compiler.modes.edit.by_tests.code import CodingTask
from forge.compiler.modes.edit.by_tests.red import RedRun
from forge.compiler.modes.edit.by_tests.specification import Specification, subject_faults, written_tests
from forge.compiler.runs.jobs import Job
from forge.compiler.runs.journal import Journal
from forge.compiler.runs.session import Session
from forge.compiler.workspace import Workspace
from forge.core.events import Notice, ignore, without_repeats
from forge.core.settings import Settings
from forge.models.protocol import Reply
from forge.project.differential import Suite
from support.command import write
from support.edits import contents, only
from support.reports import assert_every_format_warns

CART = """\
class Cart:
    def __init__(self, size=9):
        self._counts = {}
        self._size = size

    def add(self, name: str, count):
        self._counts[name] = self._counts.get(name, 0) + count

    def drop(self, name):
        return self._counts.pop(name)

    def legacy(self):
        return 1
"""
TESTS = """\
import pytest

from shop.cart import Cart


def test_add():
    cart = Cart()
    cart.add("tea", 2)
    cart.add("jam", 1)
    assert cart.drop("tea") == 2


def test_legacy():
    assert Cart().legacy() == 1
"""
SHOP = {
    "pyproject.toml": "[project]\nname = 'shop'\nversion = '1'\n",
    "shop/__init__.py": "def adder(step):\n    return lambda number: number + step\n",
    "shop/cart.py": CART.replace("\n", "\r\n"),
    "tests/test_cart.py": TESTS,
}
PATH, TEST = "shop/cart.py", "tests/test_cart.py::test_negative"
NEGATIVE = """\
def test_negative():
    from shop.errors import BadCount

    with pytest.raises(BadCount):
        Cart().add("tea", -1)
"""
SUBJECTS = [
    {"path": PATH, "name": "Cart.add", "action": "change", "differs_when": "count < 0"},
    {"path": "shop/errors.py", "action": "add"},
]
REQUEST = "Cart.add refuses a negative count with a new BadCount, and Cart.legacy goes"


def specification(*patches, subjects=SUBJECTS, test=NEGATIVE, **more):
    tests = [*patches, {"path": "tests/test_cart.py", "new": test}]
    return {"subjects": subjects, "new": [{"says": "It refuses.", "test": TEST}], "tests": tests} | more


def code(condition, **more):
    guard = f"count):\n        if {condition}:\n            raise BadCount(count)\n"
    patches = [
        {"path": "shop/errors.py", "new": "class BadCount(ValueError):\n    pass\n"},
        {"path": PATH, "old": "class Cart", "new": "from .errors import BadCount\n\n\nclass Cart"},
        {"path": PATH, "old": "count):\n", "new": guard},
        {"path": PATH, "old": "\n    def legacy(self):\n        return 1\n", "new": ""},
    ]
    return {"patches": patches} | more


def test_a_method_changes_and_all_that_was_not_asked_for_goes_back_or_waits(tmp_path):
    before = contents(shop := write(tmp_path / "shop", SHOP))
    run = Run.start(
        edit=REQUEST, workdir=shop, provider="client", auto_approve=True, proof_seconds=0.3, **only("radon")
    )

    def answer(reply):
        run.answer(json.dumps(reply))
        return run.advance()

    assert "def test_legacy" in run.advance().request.prompt
    subjects = [*SUBJECTS, {"path": PATH, "name": "Cart.legacy", "action": "delete"}]
    coding = answer({"specification": specification(subjects=subjects)})
    assert coding.edit.delta_checks[-1] == "R1 fails today: ModuleNotFoundError: No module named 'shop.errors'"
    assert "test_legacy fails" in answer(code("count < 0")).request.prompt

    # The coder cannot have a test removed: the specification's author can, and a person must agree.
    assert "The coder objects: test_legacy" in answer({"objection": "test_legacy pins it."}).request.prompt
    removal = {"path": "tests/test_cart.py", "old": TESTS[TESTS.index("def test_legacy") :], "new": ""}
    waiting = answer({"specification": specification(removal, subjects=subjects)})
    assert (waiting.waiting_for, waiting.edit.outside) == ("scope", ["tests/test_cart.py: test_legacy"])
    assert [rule.mark for rule in waiting.edit.delta] == ["NEW", "REMOVE"]
    run.approve()
    assert run.advance().message == "The changed specification waits for approval."
    run.approve()
    run.advance()

    # No test gives None or zero, so only the comparison can see these.
    again = answer(code("count < 0 or name.isupper() is None")).request.prompt
    assert "alters behaviour that must be preserved" in again and "has no attribute 'isupper'" in again
    waiting = answer(code("count <= 0", unavoidable="Zero is silly."))
    assert (waiting.waiting_for, contents(shop)) == ("scope", before)
    assert "BadCount(0)" in waiting.edit.unasked[0] and "Zero is silly." in str(assert_every_format_warns(waiting))
    run.reject("Zero stays.")
    assert "Zero stays." in run.advance().request.prompt

    done = answer(code("count < 0"))
    assert (done.status, done.edit.unasked) == ("done", []), done.message
    assert {each.symbol: each.status for each in done.behaviour}["shop.cart.Cart.add"] == "changed"
    after = contents(shop)
    assert b"        if count < 0:\r\n" in after[PATH] and b"legacy" not in after[PATH] + after["tests/test_cart.py"]
    assert NEGATIVE.encode() in after["tests/test_cart.py"] and b"BadCount" in after["shop/errors.py"]


def small_model(*replies):
    texts = iter(replies)

    def complete(request):
        return Reply(
            text="" if request.needs_large_model else next(texts), model="3b", declined=request.needs_large_model
        )

    return SimpleNamespace(complete=complete, slots=lambda _request: 1)


def test_a_small_model_keeps_to_rules_and_each_new_one_has_a_test(tmp_path):
    options = {"workdir": write(tmp_path / "shop", SHOP), "proof_seconds": 0.1}
    rule = "def __init__(self, size=9)\nIF size < 0 THEN RAISES ValueError"
    report = Run.start(edit="Cart.__init__ refuses a negative size", **options).advance(model=small_model(rule))
    assert report.waiting_for == "rules", report.message
    assert [each.test for each in report.edit.delta if each.mark == "NEW"] == [
        "tests/test_cart___init_rules.py::test_n1"
    ]
    assert " at 0x" not in report.model_dump_json()

    closure = Run.start(edit="give `adder` a limit", **options)
    report = closure.advance(model=small_model())
    assert (report.status, report.model_calls) == ("blocked", 0) and "more than plain data" in report.message
    assert "`subjects`" in closure.retry(provider="client").advance().request.prompt


@pytest.fixture
def work(tmp_path):
    shop = write(tmp_path / "shop", SHOP | {"shop/keys.py": 'password = "Hq83' + 'nZp2Lw91xx"\n'})
    (shop / "linked").symlink_to(tmp_path)
    unused = dict.fromkeys(("workdir", "sandbox", "model"))
    job, journal = Job(folder=shop, intent=REQUEST), Journal(tmp_path / "journal.sqlite")
    session = Session(
        run="", job=job, settings=Settings(), journal=journal, listener=ignore, scratch=tmp_path, **unused
    )
    return Workspace(session, shop)


def red_run(work, monkeypatch, failed, passed=(), *patches, **more):
    """The suite's results are given, so that nothing is run."""
    old = ["tests/test_cart.py::test_add", "tests/test_cart.py::test_legacy"]
    monkeypatch.setattr(work, "run_tests", lambda *_: Suite([*old, *passed], failed, {}, [], {}))
    monkeypatch.setattr(work, "trace_tests", lambda *_: {TEST: [SimpleNamespace(error_in_code="Key" in str(failed))]})
    given = Specification.model_validate(specification(*patches, **more))
    return RedRun(work, given, written_tests(work, given), Suite(old, {}, {}, [], {}))


@pytest.mark.parametrize(
    ("failed", "passed", "fault"),
    [
        ({TEST: "Failed: DID NOT RAISE"}, [], ""),
        ({TEST: "KeyError: 'tea'"}, [], ""),
        ({TEST: "TypeError: Cart.add() got an unexpected keyword argument 'limit'"}, [], ""),
        ({f"{TEST}[-1]": "assert 1 == 2"}, [f"{TEST}[0]"], ""),
        ({TEST: "NameError: name 'add' is not defined"}, [], "another reason"),
        ({TEST: "AttributeError: 'Cart' object has no attribute 'put'"}, [], "another reason"),
        ({TEST: "fixture 'cart' not found"}, [], "another reason"),
        ({"tests/test_cart.py": "ImportError"}, [], "cannot be collected"),
        ({TEST: "assert 0", "tests/test_cart.py::test_other": "assert 0"}, [], "is not in `new`"),
        ({}, [TEST], "passes with no code"),
        ({}, [], "did not run"),
    ],
)
def test_a_new_test_must_fail_for_want_of_the_change(work, monkeypatch, failed, passed, fault):
    faults = red_run(work, monkeypatch, failed, passed).faults()
    assert [fault in each for each in faults] == ([True] if fault else [])


@pytest.mark.parametrize(
    ("patch", "altered"),
    [
        ({"new": "def helper():\n    return 1\n\n\nclass TestMore:\n    def test_more(self): ..."}, []),
        ({"old": 'cart.drop("tea") == 2', "new": "cart"}, ["test_add"]),
        ({"new": "def test_add(): ..."}, ["test_add"]),
        ({"new": "Cart.add = print"}, ["<module body>"]),
        ({"new": "@pytest.fixture(autouse=True)\ndef quiet(): ..."}, ["its set-up"]),
        ({"path": "tests/conftest.py", "new": "x = 1"}, ["the file"]),
    ],
)
def test_what_alters_the_projects_own_tests(work, monkeypatch, patch, altered):
    red = red_run(work, monkeypatch, {TEST: "assert 0"}, [], {"path": "tests/test_cart.py"} | patch)
    assert [name for _, name in red.altered({})] == altered


def test_only_adding_tests_leaves_an_approved_specification_as_it_was(work, monkeypatch):
    def revised(*patches, **more):
        return red_run(work, monkeypatch, {TEST: "assert 0"}, [], *patches, **more).changes_from(approved)

    approved = red_run(work, monkeypatch, {TEST: "assert 0"})
    assert revised({"path": "tests/test_cart.py", "new": "def test_more(): ..."}) == []
    assert revised(test=NEGATIVE.replace("-1", "-2")) == ["test_negative in tests/test_cart.py is altered"]
    assert "on any call" in revised(subjects=[SUBJECTS[0] | {"differs_when": "True"}, SUBJECTS[1]])[0]


@pytest.mark.parametrize(
    ("subject", "fault"),
    [
        ({"name": "Cart.gone"}, "does not have it"),
        ({"action": "add", "differs_when": ""}, "exists already"),
        ({"differs_when": "the count is negative"}, "not a Python expression"),
        ({"name": ""}, "name each definition"),
        ({"path": "../cart.py"}, "not the plain, relative path"),
        ({"path": "tests/test_cart.py", "name": "test_add"}, "tests are no subjects"),
    ],
)
def test_a_subject_must_fit_the_project(work, subject, fault):
    (found,) = subject_faults(work, Specification.model_validate(specification(subjects=[SUBJECTS[0] | subject])))
    assert fault in found


@pytest.mark.parametrize(
    ("patch", "fault"),
    [
        ({"path": "tests/test_cart.py"}, "not the coder's to change"),
        ({"path": "conftest.py"}, "not the coder's to change"),
        ({"path": "pyproject.toml"}, "not the plain, relative path"),
        ({"path": "/etc/shop.py"}, "not the plain, relative path"),
        ({"path": "shop/../../shop.py"}, "not the plain, relative path"),
        ({"path": "linked/shop.py"}, "goes through a link"),
        ({"path": "shop/cart.py/more.py"}, "no file of the project"),
        ({"path": "sitecustomize.py"}, "may not write it"),
        ({"old": "self._counts"}, "4 times"),
        ({"old": "nothing like it"}, "nowhere"),
        ({"new": "def broken(:"}, "not valid Python"),
        ({"new": "import os  # noqa"}, "may not silence"),
        ({"new": "import sys\nTESTED = 'pytest' in sys.modules"}, "depend on being tested"),
    ],
)
def test_what_the_coder_may_not_write(work, monkeypatch, patch, fault):
    task = CodingTask(red_run(work, monkeypatch, {}), None, {}, (), ())
    with pytest.raises(Unusable, match=fault):
        task.check(Reply(text=json.dumps({"patches": [{"path": PATH, "new": "x = 1"} | patch]}), model=""), [])


def test_a_specification_writes_only_tests_and_copies_no_secret(work):
    for patch, fault in [({"path": PATH}, "no test file"), ({"new": work.text("shop/keys.py")}, "copy the secret")]:
        given = specification({"path": "tests/test_more.py", "new": "x = 1"} | patch)
        with pytest.raises(Unusable, match=fault):
            written_tests(work, Specification.model_validate(given))


def test_an_appended_method_joins_its_class(work):
    files = apply_patches(work, [Patch(path=PATH, new="    def size(self):\n        return 0")], lambda _path: None)
    assert files[PATH].endswith(b"return 1\r\n\r\n    def size(self):\r\n        return 0\r\n")


def test_a_notice_is_given_once():
    listener = without_repeats((heard := []).append)
    for text in "aba":
        listener(Notice(text))
    assert heard == [Notice("a"), Notice("b")]


def test_mutants_that_survive_get_more_tests_and_the_code_stays(tmp_path):
    shop, name = write(tmp_path / "shop", SHOP), "tests/test_cart.py::test_full"
    options = {
        "provider": "client",
        "auto_approve": True,
        "proof_seconds": 0.1,
        "skip": [*only("mutmut")["skip"], "tests"],
    }
    run = Run.start(edit="add Cart.room", workdir=shop, **options)
    given = {
        "subjects": [{"path": PATH, "name": "Cart.room", "action": "add"}],
        "new": [{"says": "It is the room that is left.", "test": name}],
        "tests": [{"path": "tests/test_cart.py", "new": "def test_full():\n    assert Cart().room() is not None"}],
    }
    room = "    def room(self):\n        return self._size * 2 - 1"
    for reply in ({"specification": given}, {"patches": [{"path": PATH, "new": room}]}):
        run.advance()
        run.answer(json.dumps(reply))
    assert "they miss these slips" in run.advance().request.prompt
    given["tests"].append({"path": "tests/test_cart.py", "new": "def test_room():\n    assert Cart().room() == 17"})
    given["new"].append({"says": "It is 17 at first.", "test": "tests/test_cart.py::test_room"})
    run.answer(json.dumps({"specification": given}))
    done = run.advance()
    assert (done.status, done.model_calls) == ("done", 3), done.message
    assert "== 17" in (shop / "tests/test_cart.py").read_text()
