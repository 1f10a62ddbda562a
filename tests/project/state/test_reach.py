"""Which code keeps or reads changing state. In each case `shop.f` is called, and `---` starts `shop.other`."""

from pathlib import Path
from textwrap import dedent

import pytest

from forge.compiler.build import Build
from forge.compiler.coder.purity import state_in
from forge.project.state import Entry, Program, heap, reach_of
from forge.rules import emit
from forge.rules.load import load

HEAD = """\
import collections, copy, dataclasses, decimal, enum, functools, heapq, itertools, json, logging, math, operator, os
import random, re, time, types, typing
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
"""
READS = "def f(x): return T[x]\n"

STATEFUL = {
    "a table": "T = {}\ndef f(x):\n T[x] = 1\n return len(T)",
    "an alias": "T = {'a': 1}\ndef f(x):\n t = T\n t['a'] = x\n return 1",
    "a row of a table": "T = {'a': [1]}\ndef f(x):\n T.get(x, []).append(x)\n return 1",
    "a row of a copy": "T = {'a': [1]}\ndef f(x):\n dict(T)['a'].append(x)\n return 1",
    "a row in a loop": "T = {'a': [1]}\ndef f(x):\n for k, v in T.items(): v += [x]\n return 1",
    "a row in a tuple": "T = (('a', [1]),)\ndef f(x):\n for i, (k, v) in enumerate(T): v.clear()\n return 1",
    "a row that is matched": "T = {'a': [1]}\ndef f(x):\n match T:\n  case {'a': v}: v.pop()\n return 1",
    "a helper's parameter": "T = []\ndef g(t, x): t.append(x)\ndef f(x): return g(x=x, t=T)",
    "a helper's result": "T = []\ndef g(): return T\ndef f(x): return g().pop()",
    "a bound method": "T = []\nadd = T.append\ndef f(x): return add(x)",
    "an unbound method": "T = []\ndef f(x): return list.append(T, x)",
    "a library that writes": "T = []\ndef f(x): return heapq.heappush(T, x)",
    "split text": "T = 'a b'.split()\ndef f(x): return T.pop()",
    "parsed text": "T = json.loads('{}')\ndef f(x): return T['a'].pop()",
    "a defaultdict": f"T = collections.defaultdict(int)\n{READS}",
    "another function": f"T = {{}}\ndef put(k, v): T[k] = v\n{READS}",
    "another module": f"T = {{}}\n{READS}---from shop import T as table\ndef put(): table.clear()",
    "another module's import": f"T = {{}}\n{READS}---import shop\nshop.T['a'] = 2",
    "the user of a getter": f"T = {{}}\ndef get(): return T\n{READS}---from . import get\ndef put(): get().clear()",
    "an object that holds it": f"T = {{}}\n{READS}class C:\n def __init__(s): s.t = T\n def put(s): s.t.clear()",
    "an object of unknown class": f"T = []\n{READS}class C:\n def put(s, t): t.pop()\ndef g(c): c.put(T)",
    "a helper of another function": f"T = []\n{READS}def put(ts): ts[0].pop()\ndef g(): put([T])",
    "an unknown library": f"T = []\n{READS}def mix(): random.shuffle(T)",
    "a global": "n = 0\ndef f(x):\n global n\n n += 1\n return x",
    "a setter": "n = 0\ndef put(v):\n global n\n n = v\ndef f(x): return n",
    "a module's attribute": "n = 0\ndef f(x): return n\n---import shop\ndef put(v): shop.n = v",
    "setattr": "n = 0\ndef f(x): return n\n---import shop\ndef put(k, v): setattr(shop, k, v)",
    "globals": "n = 0\ndef put(v): globals()['n'] = v\ndef f(x): return n",
    "a replaced helper": "def g(): return 1\ndef f(x): return g()\n---import shop\ndef put(): shop.g = int",
    "an imported helper": "from .other import g\ndef f(x): return g()\n---T = []\ndef g(): T.append(1)",
    "a star import": "from .other import *\ndef f(x): return g()\n---T = []\ndef g(): T.append(1)",
    "a default": "def g(x, seen=[]): seen.append(x)\ndef f(x): return g(x)",
    "a keyword default": "def f(x, *, seen={}): return seen.setdefault(x, 1)",
    "a closure": "def make():\n n = 0\n def g(x):\n  nonlocal n\n  n += 1\n return g\nf = make()",
    "a decorator": "def memo(g):\n t = {}\n @functools.wraps(g)\n def h(x): return t.setdefault(x, g(x))\n return h\n"
    "@memo\ndef f(x): return x",
    "a partial": "def g(t, x): t.append(x)\nf = functools.partial(g, [])",
    "a function's attribute": "def f(x):\n f.n += 1\n return x\nf.n = 0",
    "a function's table": "def f(x): return f.t.pop()\nf.t = []",
    "a class's attribute": "class C:\n n = 0\n def g(s): type(s).n += 1\ndef f(x): return C().g()",
    "a class's table": "class C:\n t = []\n def g(s): s.t.append(1)\ndef f(x): return C().g()",
    "a class's setter": "class C:\n n = 0\n @classmethod\n def put(c, v): c.n = v\ndef f(x): return C.n",
    "a base class": "class B:\n t = []\n def g(s): s.t.pop()\nclass C(B):\n def g(s): super().g()\ndef f(x): C().g()",
    "an object": "class C:\n def g(s): s.n = 1\nO = C()\ndef f(x): return O.g()",
    "a callable object": "class C:\n def __call__(s, x): s.n = x\nf = C()",
    "an object's field": "@dataclass\nclass C:\n t: list = field(default_factory=list)\nO = C()\ndef f(x): O.t.pop()",
    "a singleton": "class C:\n one = None\n def __new__(c):\n  c.one = c.one or 1\ndef f(x): return C()",
    "a namespace": "O = types.SimpleNamespace(n=0)\ndef f(x): O.n += 1",
    "an enum's member": "class E(enum.Enum):\n A = 1\n def g(s): s.n = 1\ndef f(x): E(x).g()",
    "a special method": "class C:\n def __len__(s): return int(time.time())\ndef f(x): return len(C())",
    "an argument's property": "class C:\n @property\n def n(s): return time.time()\ndef f(x: 'list[C]'): x[0].n",
    "an argument's subclass": "class B:\n def g(s): pass\nclass C(B):\n def g(s): time.time()\ndef f(x: B): x.g()",
    "a counter": "I = itertools.count()\ndef f(x): return next(I)",
    "a generator": "I = (n for n in range(9))\ndef f(x): return x in I",
    "a generator function": "def g():\n yield 1\nI = g()\ndef f(x): return sum(I)",
    "a cached list": "@functools.lru_cache(maxsize=None)\ndef f(x): return [x]",
    "a cached list that is changed": "@functools.cache\ndef g(): return []\ndef f(x): g().append(x)",
    "a cached list that another changes": "g = functools.cache(lambda: [])\ndef f(x): return len(g())\n"
    "def put(): g().append(1)",
    "a table that is handed out": "T = [1]\ndef f(x): return {'t': T}",
    "a function in a table": "T = {'a': lambda: time.time()}\ndef f(x): return T[x]()",
    "a key function": "def g(x): return random.random()\ndef f(x): return sorted(x, key=g)",
    "the environment": "def f(x): return os.environ.get('A')",
    "the environment on import": "A = os.getenv('A')\ndef f(x): return A",
    "a branch on import": "if os.getenv('A'):\n n = 1\nelse:\n n = 2\ndef f(x): return n",
    "a table filled on import": f"T = {{}}\ndef _fill(): T['a'] = os.getenv('A')\n_fill()\n{READS}",
    "the clock": "def f(x): return date.today()",
    "the clock in a default": "def f(x, now=datetime.now()): return now",
    "the clock in a field": "@dataclass\nclass C:\n at: date = field(default_factory=date.today)\ndef f(x): return C()",
    "the clock of an argument": "def f(x): return x.today()",
    "chance": "from random import choice as pick\ndef f(x): return pick(x)",
    "a string's hash": "def f(x): return hash(x)",
    "a file": "def f(x): return open('a').read()",
    "a library": "def f(x):\n import requests\n return requests.get(x)",
    "a computed name": "def f(x): return getattr(math, x)",
    "the decimal context": "def put(): decimal.getcontext().prec = 2\ndef f(x: Decimal): return x * 2",
    "a file that cannot be parsed": f"T = {{}}\n{READS}---def put(: T.clear()",
}
STATELESS = {
    "a table": f"T = {{'a': 1}}\n{READS}",
    "rows": "T = {'a': [1]}\ndef f(x):\n out = []\n for k, v in T.items():\n  out.append(k)\n  out += v\n return out",
    "keys": "T = {'a': [1]}\ndef f(x): return [k for k in T] + sorted(T)",
    "mixed rows": "T = {'n': 1, 'tags': [(1, [2])]}\ndef f(x):\n n = T['n']\n n += x\n return n",
    "positions": "T = [(1, [2])]\ndef f(x):\n for n, rest in T:\n  n += x\n return n",
    "a copy": "T = {'a': 1}\ndef f(x):\n t = dict(T)\n t['a'] = x\n u = {**T}\n u.clear()\n return t, T.copy()",
    "a slice": "T = [1]\ndef f(x):\n t = T[:]\n t.append(x)\n return t + T",
    "a deep copy": "T = {'a': [1]}\ndef f(x):\n t = copy.deepcopy(T)\n t['a'].append(x)\n return t",
    "a namesake": f"T = {{}}\n{READS}def g():\n T = []\n T.append(1)\n---T = []\ndef g(): T.pop()",
    "a helper that reads": "T = [1]\ndef g(t): return sum(t)\ndef f(x): return g(T)",
    "a getter": "T = [1]\ndef get(): return T\ndef f(x): return get()[0]",
    "a table filled by a loop": f"T = {{}}\nfor n in range(3):\n T[n] = n\n{READS}",
    "a table filled by a helper": f"T = {{}}\ndef _fill():\n T[1] = 2\n_fill()\n{READS}",
    "a table made by a helper": f"def make():\n t = {{}}\n t[1] = 2\n return t\nT = make()\n{READS}",
    "immutable results": "T = (1, Decimal(1), frozenset('a'), types.MappingProxyType({1: 2}))\ndef f(x): return T + T",
    "a pattern": "P = re.compile('a')\ndef f(x): return P.findall(x)",
    "the state of others": "T = []\nA = os.getenv('A')\ndef g(): T.append(A)\ndef f(x): return x",
    "one name of an import": "from .other import A, n\ndef f(x): return n\n---import os\nA = os.getenv('A')\nn = 1",
    "a main block": f"T = {{}}\n{READS}if __name__ == '__main__':\n print(f(input()), T)",
    "a default that is read": "def f(x, more=[1]): return x + more[0]",
    "a default of None": "def f(x, seen=None):\n seen = seen or []\n seen.append(x)\n return seen",
    "a local closure": "def f(x):\n n, t = 0, []\n def g(u=[]):\n  nonlocal n\n  n += 1\n  t.append(u.pop())\n g()",
    "a closure of constants": "def make(n):\n return lambda x: x * n\nf = make(2)",
    "a plain decorator": "def d(g):\n @functools.wraps(g)\n def h(*a, **k): return g(*a, **k)\n return h\n"
    "@d\ndef f(x):\n t = []\n t.append(x)\n return t",
    "a cached number": "@functools.lru_cache\ndef f(x): return f(x - 1) + 1 if x else 0",
    "a cached table that is read": "@functools.cache\ndef g(): return {1: 2}\ndef f(x): return g()[x]",
    "a new object": "class C:\n def __init__(s): s.t = []\n def g(s): s.t.append(1)\ndef f(x): return C().g()",
    "a new dataclass": "@dataclass\nclass C:\n t: list = field(default_factory=list)\ndef f(x): C().t.append(x)",
    "an object that is read": "@dataclass\nclass C:\n n: int\n t: list\nO = C(1, [])\ndef f(x): return O.n",
    "a frozen object": "@dataclass(frozen=True)\nclass C:\n n: int\nO = C(1)\ndef f(x): return O",
    "named tuples": "class C(typing.NamedTuple):\n n: int\nP = collections.namedtuple('P', 'n')\nT = [C(1), P(2)]\n"
    + READS,
    "a class's constant": "class C:\n n = 1\n def put(s): s.n = 2\ndef f(x): return C.n",
    "an enum": "class E(enum.Enum):\n A = 1\n def g(s): return s.value\ndef f(x): return E.A, E(x).g()",
    "an error": "class E(Exception):\n def __init__(s, n): super().__init__(n); s.n = n\ndef f(x): raise E(x)",
    "an argument's method": "class C:\n def g(s): s.n = 1\n def h(s): time.time()\n"
    " def __hash__(s): return hash(1)\ndef f(x: C): return x.g()",
    "a field that is given": "@dataclass\nclass C:\n today: date = field(default_factory=date.today)\n"
    "def f(x: C): return str(x.today)",
    "functions in a table": "T = {'+': operator.add, 'a': lambda a, b: a}\ndef f(x): return T[x](1, 2)",
    "a log": "log = logging.getLogger(__name__)\ndef f(x):\n log.info('%s', x)\n print(x)",
    "a local context": "def f(x: Decimal):\n with decimal.localcontext() as c:\n  c.prec = 3\n  return +x",
}


def reach(text, **entry):
    first, _, second = text.partition("---")
    files = {"shop/__init__.py": HEAD + first, "shop/other.py": second}
    program = Program({"shop/__init__.py": "shop", "shop/other.py": "shop.other"}, files.__getitem__)
    return reach_of(program, Entry("shop/__init__.py", entry.pop("symbol", "f"), **entry))


@pytest.mark.parametrize("case", STATEFUL)
def test_state_is_found(case):
    state = reach(STATEFUL[case]).state
    assert state
    assert "not found" not in state.phrase and "more code" not in state.phrase


@pytest.mark.parametrize("case", STATELESS)
def test_a_harmless_twin_has_none(case):
    assert reach(STATELESS[case]).state is None


def test_the_cause_names_the_variable_and_the_line_that_changes_it():
    assert str(reach(STATEFUL["another module"]).state) == "uses `T`, which can change between calls (shop/other.py:2)"


def test_a_table_stays_a_table_however_much_other_code_reads_it(monkeypatch):
    monkeypatch.setattr(heap, "_MOST_WORK", 2000)
    chain = "".join(f"def g{at}(x): return g{at + 1}([x])\n" for at in range(300))
    assert reach(f"T = [1]\n{READS}{chain}def view(x): return g0(T[x]), len(T)").state is None
    assert "more code than can be followed" in reach(f"{chain}f = g0").state.phrase


def test_a_method_may_change_its_own_object_and_not_its_class():
    code = "class C:\n t = []\n def own(s): s.n = 1\n def shared(s): s.t.append(1)"
    assert [bool(reach(code, symbol=f"C.{name}").state) for name in ("own", "shared")] == [False, True]


def test_what_a_condition_reads_counts():
    code = STATEFUL["a setter"].replace("return n", "return 0")
    claims = ["_ == n", "_ == x"]
    assert [bool(reach(code, conditions=(("shop/__init__.py", each),)).state) for each in claims] == [True, False]


def test_the_constants_are_those_of_the_code_that_runs():
    code = '''
        LIMIT = 4 * 1024
        def unused(): return 77
        def g(x): return x == date(2031, 3, 7)
        def f(x):
            """Prose."""
            if x > LIMIT + 1:
                raise ValueError("text")
            return g(x) or x == "gold"
    '''
    found = {source for _, source in reach(dedent(code)).constants}
    assert found >= {"4 * 1024", "LIMIT + 1", "date(2031, 3, 7)", "'gold'"}
    assert not found & {"77", "'Prose.'", "'text'", "x"}


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[3].glob("examples/*.rules")), ids=lambda path: path.stem)
def test_built_code_has_no_state(path):
    module = load(path.read_text(encoding="utf-8"))
    lowered = {each: source for each in module.operations if (source := emit.lower(module, each))}
    build = Build(module, "", functions={each.name: source for each, source in lowered.items()})
    assert [state_in(build, each, source) for each, source in lowered.items()] == [None] * len(lowered)


def test_a_default_is_among_the_constants():
    assert "88" in {source for _, source in reach("def f(x, limit=88): return x > limit").constants}
