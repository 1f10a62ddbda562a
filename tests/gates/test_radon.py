from textwrap import indent

from support.gates import commit, run_gate
from support.static import awkward_files, blocking, planted, project


def function(complexity: int, name: str = "route", depth: int = 0) -> str:
    mark = "  # <- too-complex" if complexity > 10 else ""
    branches = "".join(f"    if n == {n}:\n        return {n}\n" for n in range(complexity - 1))
    return indent(f"def {name}(n):{mark}\n{branches}", "    " * depth)


def test_every_function_above_the_limit_blocks_and_nothing_else(tmp_path):
    handlers = "".join(f"    except* E{n}:\n        pass\n" for n in range(10))
    files = awkward_files(function(11)) | {
        ".tools/run.py": function(11),
        "radon.cfg": "[radon]\ncc_min = F\n",
        "tests/test_route.py": function(10).replace("if n ==", "if n or n =="),
        "src/shop/limit.py": f"class Many:\n{function(10, 'one', 1)}{function(10, 'two', 1)}",
        "src/shop/nested.py": f"def outer():\n{function(11, 'inner', 1)}    class Local:\n{function(11, 'method', 2)}",
        "src/shop/groups.py": f"async def gather():  # <- too-complex\n    try:\n        pass\n{handlers}",
    }
    root = project(tmp_path, files, '[tool.radon]\nexclude = "*"\n[tool.notes]\naim = "100%"\n')
    result = run_gate("radon", root)
    assert blocking(result) == planted(root)
    assert "outer.Local.method" in {found.symbol for found in result.findings}


def test_the_limit_is_a_setting(tmp_path):
    root = project(tmp_path, {"src/shop/a.py": function(4)}, "[tool.forge]\nmax_complexity = 3\n")
    assert run_gate("radon", root).findings[0].message == "`route` has a complexity of 4; the limit is 3."


def test_with_a_base_only_new_or_growing_functions_block(tmp_path):
    before = {"grows": 12, "shrinks": 15, "moves": 16, "renamed": 17, "copied": 18}
    commit(project(tmp_path, {"src/shop/a.py": "".join(function(size, name) for name, size in before.items())}))
    after = {"grows": 13, "shrinks": 14, "new_name": 17, "copied": 18, "copy": 18}
    files = {"src/shop/a.py": "".join(function(size, name) for name, size in after.items())}
    result = run_gate("radon", project(tmp_path, files | {"src/shop/b.py": function(16, "moves")}), base="main")
    assert {found.symbol for found in result.findings if found.blocking} == {"grows", "copy"}
    assert "13, up from 12" in result.findings[0].message


def test_an_old_function_may_grow_a_little_and_a_new_one_keeps_the_limit(tmp_path):
    settings = "[tool.forge]\nmax-complexity-growth = 3\n"
    before = {"fixed": 12, "crosses": 9, "swells": 12, "jumps": 8, "creeps": 20}
    old = "".join(function(size, name) for name, size in before.items())
    commit(project(tmp_path, {"src/shop/a.py": old + "class A:\n" + function(9, "run", 1)}, settings))
    after = {"fixed": 13, "crosses": 12, "swells": 16, "jumps": 12, "creeps": 21, "new": 11, "run": 11}
    project(tmp_path, {"src/shop/a.py": "".join(function(size, name) for name, size in after.items())}, settings)
    result = run_gate("radon", tmp_path, base="main")
    assert {found.symbol for found in result.blocking} == {"swells", "jumps", "creeps", "new", "run"}
    assert "2 above it grew within `max_complexity_growth`" in result.reason
    assert len(run_gate("radon", tmp_path, base="main", model_written=True).blocking) == len(after)
