import pytest

from forge.core.errors import UsageError
from forge.core.settings import load_settings
from support.command import write


def test_each_layer_overrides_the_one_before(tmp_path, forge_home, monkeypatch):
    write(forge_home, {"config.yaml": "\ufeffattempts: 2\r\nmax-complexity: 2\r\ncoder: model\r\nproof_seconds: 2\r\n"})
    write(tmp_path, {"pyproject.toml": "\ufeff[tool.forge]\nmax_complexity = 3\nattempts = 3\nproof-seconds = 3\n"})
    monkeypatch.setenv("FORGE_ATTEMPTS", "4")
    monkeypatch.setenv("FORGE_PROOF_SECONDS", "4")
    settings = load_settings(tmp_path, attempts=5, coder=None)
    assert (settings.coder, settings.max_complexity, settings.proof_seconds, settings.attempts) == ("model", 3, 4, 5)


@pytest.mark.parametrize("line", ['base-url = "http://127.0.0.1:9"', 'isolation = "none"', 'advisories = "empty.zip"'])
def test_a_project_cannot_choose_what_forge_trusts(tmp_path, line):
    write(tmp_path, {"pyproject.toml": f"[tool.forge]\n{line}\n"})
    with pytest.raises(UsageError, match="A project may not set"):
        load_settings(tmp_path)


@pytest.mark.parametrize(
    ("text", "words"),
    [("atempts: 3", "Did you mean `attempts`"), ("attempts: 0", "attempts"), ("- 1", "table"), ("a: [", "read")],
)
def test_a_wrong_setting_names_its_file(forge_home, text, words):
    write(forge_home, {"config.yaml": text})
    with pytest.raises(UsageError, match=r"config\.yaml") as caught:
        load_settings()
    assert words in caught.value.message + caught.value.help
