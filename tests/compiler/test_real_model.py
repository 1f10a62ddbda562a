"""The README's command, with the embedded model."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.command import forge_json

README = Path(__file__).parents[2] / "README.md"
ORACLE = """
import sys
from importlib import import_module
fee = import_module(sys.argv[1]).parking_fee
print([fee(2, False), fee(3, False), fee(9, False), fee(3, True)])
fee(-1, False)
"""


@pytest.mark.model
def test_english_becomes_gated_code_that_the_model_wrote(tmp_path):
    command = re.search(r"^\./run forge (compile .*?)[^\\]$", README.read_text("utf-8"), re.MULTILINE | re.DOTALL)[0]
    code, report = forge_json(*shlex.split(command.replace("\\\n", ""))[2:], cwd=tmp_path)
    assert (code, report["status"]) == (0, "done"), report["message"]
    assert [operation["written_by"] for operation in report["operations"]] == ["model"]
    assert [gate["status"] for gate in report["gates"]].count("passed") == 9
    source = Path(report["workdir"], "src")
    done = subprocess.run([sys.executable, "-c", ORACLE, report["module"]], cwd=source, capture_output=True, text=True)
    assert (done.stdout, "ValueError" in done.stderr) == ("[0, 6, 15, 1]\n", True)
