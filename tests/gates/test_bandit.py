import pytest

from support.gates import commit, run_gate
from support.static import awkward_files, blocking, planted, project, suppressed

SHELL = """
    import os

    def launch(command):
        os.system(command)  # <- B605
"""
FILES = awkward_files(SHELL) | {
    ".github/release notes.py": SHELL,
    ".bandit": "[bandit]\nskips: B605\n",
    "src/shop/.bandit": "[bandit]\nskips: B605\n",
    "tests/test_launch.py": "import os\n\ndef test_it(command):\n    os.system(command)\n",
    "src/shop/long.py": f"import os\nos.system({' + '.join(['os.sep'] * 1500)})  # <- B605\n",
    "src/shop/comments.py": """
        import hashlib
        import os

        def launch(command):
            os.system(command)  # nosec  # <~ B605
            os.system(command)  # nosec B605  # <~ B605
            os.system(command)  # nosec: start_process_with_a_shell  # <~ B605
            os.system(command)  # nosec the caller is trusted  # <~ B605
            os.system(command)  # nosec B9999  # <- B605
            os.system(command)  # nosec B101  # <- B605
            os.system(command)  # nosecret here  # <- B605
            os.system(command + "# nosec")  # <- B605
            assert command
            hashlib.md5(command, usedforsecurity=False)
            return eval("1 + 1")
    """,
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return project(tmp_path_factory.mktemp("bandit"), FILES, '[tool.bandit]\nskips = ["B605"]\n')


@pytest.fixture(scope="module")
def result(root):
    return run_gate("bandit", root)


def test_high_blocks_whatever_the_name_encoding_or_configuration(root, result):
    assert blocking(result) == planted(root)
    assert not result.unchecked


def test_only_a_comment_that_names_the_finding_suppresses_it(root, result):
    assert suppressed(result) == planted(root, "<~")


def test_a_finding_says_where_and_what_to_do(result):
    found = next(found for found in result.findings if found.path == "src/shop/marked.py")
    assert (found.symbol, found.column, found.width) == ("launch", 5, len("os.system(command)"))
    assert "list of arguments" in found.help


def test_medium_blocks_only_when_strict(root, result):
    strict = run_gate("bandit", root, settings={"strict": True})
    assert {code for _, _, code in blocking(strict) - blocking(result)} == {"B307"}


def test_a_check_that_crashes_is_not_a_pass(tmp_path):
    result = run_gate("bandit", project(tmp_path, {"src/shop/odd.py": "import os\nos.system({[1]}, shell={[1]})\n"}))
    assert [(found.code, found.path) for found in result.unchecked] == [("unanalysed", "src/shop/odd.py")]
    assert result.status != "passed"


def test_a_change_cannot_bring_its_own_suppression(tmp_path):
    commit(project(tmp_path, {}))
    project(tmp_path, {"src/shop/new.py": "import os\nos.system(input())  # nosec\n"})
    assert run_gate("bandit", tmp_path, base="main").status == "failed"
