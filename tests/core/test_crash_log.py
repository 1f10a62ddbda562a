"""What a bug in Forge leaves behind."""

import re
import secrets
import tempfile
from pathlib import Path

from forge.interfaces.cli import main


def test_a_crash_report_holds_no_secret(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    token = f"ghp_{secrets.token_hex(18)}"
    try:
        raise SyntaxError(f'Cannot read TOKEN = "{token}"')
    except SyntaxError as error:
        assert main._report_crash(error) == 3
    shown = capsys.readouterr().err
    log = Path(re.findall(r"with (\S+)\.$", shown)[0]).read_text()
    assert "Cannot read TOKEN" in log and token not in log + shown
