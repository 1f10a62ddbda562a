import pytest

from support.command import write
from support.gates import commit, run_gate
from support.static import awkward_files, blocking, planted, project, suppressed
from support.tools import require_python

WRONG = 'count: int = "three"  # <- reportAssignmentType\n'
HIDDEN = WRONG.replace("<-", "<~")
UNMARKED = 'count: int = "three"\n'
FILES = awkward_files(WRONG) | {
    ".github/job.py": f"import sibling\n{WRONG}",
    ".github/sibling.py": "",
    "bin/run it": f"#!/usr/bin/env python\n{WRONG}",
    "tests/test_it.py": UNMARKED,
    "src/shop/legacy/old.py": UNMARKED,
    "src/shop/generated_1.py": UNMARKED,
    "src/shop/broken.py": "def f(): return 1 +  # <- invalid-code\n",
    "src/shop/imports.py": """
        import bandit  # <- reportMissingImports
        import tomli
        from shop.legacy.old import count

        try:
            import faster
        except ImportError:
            faster = None
        count.nothing  # <- reportAttributeAccessIssue
        {}.get(1, None)[0]
    """,
    "src/shop/comments.py": """
        from typing import no_type_check

        a: int = ""  # type: ignore  # <~ reportAssignmentType
        b: int = ""  # type: ignore[assignment]  # <~ reportAssignmentType
        c: int = ""  # pyright: ignore[reportAssignmentType]  # <~ reportAssignmentType
        d: int = ""  # pyright: ignore[reportCallIssue]  # <- reportAssignmentType
        e: int = "# type: ignore"  # <- reportAssignmentType
        f = "😀", missing  # <- reportUndefinedVariable

        @no_type_check
        def g() -> int:
            return ""  # <~ reportReturnType
    """,
    "src/shop/whole.py": f"# type: ignore\n{HIDDEN}",
    "src/shop/rule.py": f"# pyright: reportAssignmentType=false\n{HIDDEN}",
    "src/shop/platforms.py": """
        import os
        import sys

        if sys.platform == "win32":
            import winreg
            import win32only

            size: int = winreg.QueryValue(0, "")  # <- reportAssignmentType
        else:
            os.fork()
        os.getuid()
    """,
    "src/shop/versions.py": """
        import sys

        if sys.version_info >= (3, 14):
            import annotationlib

            kind: str = annotationlib.Format.VALUE  # <- reportAssignmentType
        else:
            kind: str = 0  # <- reportAssignmentType
        if sys.version_info < (3, 11):
            unsupported: int = ""
    """,
    "settings/shared.json": '{"reportOptionalSubscript": false, /* why */ "exclude": ["../src/shop/legacy"],}',
    "pyrightconfig.json": '{\n// a comment\n"extends": "settings/shared.json", "ignore": ["**/generated_*.py"]}',
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    parent = tmp_path_factory.mktemp("pyright")
    (parent / "pyrightconfig.json").write_text('{"typeCheckingMode": "off"}')
    return project(parent / ".hidden", FILES, "dependencies = [\"tomli; python_version < '3.11'\"]\n")


@pytest.fixture(scope="module")
def result(root):
    return run_gate("pyright", root)


def test_errors_block_wherever_they_are(root, result):
    assert blocking(result) == planted(root), result.reason


def test_comments_and_decorators_are_suppressions(root, result):
    assert suppressed(result) == planted(root, "<~")


def test_the_projects_settings_are_honoured_and_counted(result):
    assert result.facts["left_out"] == ["src/shop/generated_1.py", "src/shop/legacy/old.py"]
    assert "pyrightconfig.json leaves 2 more unchecked; pyrightconfig.json relaxes 1 rule" in result.reason


def test_a_dependency_for_another_python_is_a_note(result):
    (found,) = (found for found in result.findings if '"tomli"' in found.message)
    assert (found.blocking, found.note) == (False, "declared and not installed here, so its uses were not type-checked")


def test_columns_count_characters(result):
    found = next(found for found in result.findings if found.code == "reportUndefinedVariable")
    assert (found.column, found.width) == (len('f = "😀", ') + 1, len("missing"))


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ('typeCheckingMode = "off"', "switch checking off"),
        ('ignore = ["src"]', "switch checking off"),
        ('include = ["elsewhere"]', "switch checking off"),
        ('exclude = "src"', "must be a list"),
        ('extends = "../outside.json"', "not in the project"),
        ('typeCheckingMode = "stric"', "typeCheckingMode"),
    ],
)
def test_settings_that_check_nothing_or_are_misspelt_are_an_error(tmp_path, setting, cause):
    result = run_gate("pyright", project(tmp_path, {}, f"[tool.pyright]\n{setting}\n"))
    assert result.status == "error"
    assert cause in result.reason


def test_a_change_cannot_loosen_its_own_settings(tmp_path):
    commit(project(tmp_path, {}))
    files = {"src/shop/new.py": WRONG, "pyrightconfig.json": '{"reportAssignmentType": false, "ignore": ["src"]}'}
    assert blocking(run_gate("pyright", project(tmp_path, files), base="main")) == planted(tmp_path)


def test_a_mapped_layout_is_checked_as_it_installs(tmp_path):
    files = {
        "lib/a.py": "from store.b import size\nname: str = size  # <- reportAssignmentType\n",
        "lib/b.py": "size = 1\n",
        "lib/c.py": "def f(x): ...  # <- reportMissingParameterType <- reportUnknownParameterType\n",
    }
    settings = (
        '[tool.setuptools.package-dir]\nstore = "lib"\n[tool.pyright]\ninclude = ["lib"]\nstrict = ["lib/c.py"]\n'
    )
    assert blocking(run_gate("pyright", project(tmp_path, files, settings))) == planted(tmp_path)


def test_the_language_is_that_of_the_projects_python(tmp_path):
    require_python("3.13")
    files = {"pyproject.toml": '[project]\nname = "shop"\nrequires-python = ">=3.12"\n'}
    write(tmp_path, files | {"shop.py": f"def first[T](items: list[T]) -> T:\n    return items[0]\n{WRONG}"})
    assert blocking(run_gate("pyright", tmp_path)) == planted(tmp_path)
