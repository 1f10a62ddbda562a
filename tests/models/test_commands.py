"""The commands, as a user runs them. Servers and the model hub are mocks on loopback."""

from forge.models.catalogue import CATALOGUE
from support.chat import chat_server, says, status
from support.command import forge, forge_json

RULES = """MODULE fees
OPERATION fee(total: int) -> int
  R1: IF total >= 50 THEN result == 0 BECAUSE "It is free from 50"
  R2: OTHERWISE result == 5 BECAUSE "otherwise it is 5."
"""
INTENT = "fee(total: int) -> int. It is free from 50, otherwise it is 5."


def test_a_run_survives_a_refused_key_and_a_spent_budget_and_never_keeps_the_key(tmp_path, forge_home):
    key = "k" * 10 + "7" * 10
    with chat_server(status(401, f"Incorrect key {key}"), says(RULES)) as server:
        flags = ("--provider", "openai", "--base-url", server.url)
        refused = forge("compile", INTENT, *flags, cwd=tmp_path, OPENAI_API_KEY=key)
        spent, report = forge_json("continue", cwd=tmp_path, OPENAI_API_KEY=key, FORGE_MAX_CALLS="1")
        waiting, report = forge_json("continue", report["run"], cwd=tmp_path, OPENAI_API_KEY=key)
    assert (refused.returncode, spent, waiting, report["waiting_for"]) == (3, 1, 4, "rules")
    assert (len(server.bodies), report["model_calls"], report["output_tokens"]) == (3, 2, 10) and report["cost"] > 0
    assert "OPENAI_API_KEY" in refused.stderr + refused.stdout and key not in refused.stderr + refused.stdout
    assert not any(key.encode() in path.read_bytes() for path in forge_home.rglob("*") if path.is_file())


def test_a_hub_that_refuses_is_named(tmp_path):
    with chat_server() as hub:
        folders = {"FORGE_CACHE": str(tmp_path), "HF_HUB_CACHE": str(tmp_path / "hub")}
        code, report = forge_json("models", "pull", "qwen3-4b", cwd=tmp_path, HF_ENDPOINT=hub.url, **folders)
        listed = forge_json("models", "list", cwd=tmp_path, HF_ENDPOINT=hub.url, **folders)[1]
    assert (code, report["message"]) == (3, "qwen3-4b could not be downloaded: the hub answered 403.")
    assert [each["downloaded"] for each in listed["embedded"]] == [False] * len(CATALOGUE)


def test_setup_finds_a_server_without_sending_it_a_key_and_tries_the_model(tmp_path):
    with chat_server(models=("found",)) as found, chat_server(says("a", "b")) as chosen:
        flags = ("--server", found.url, "--base-url", chosen.url, "--model", "m")
        code, report = forge_json("setup", *flags, cwd=tmp_path, FORGE_API_KEY="for-chosen")
    assert (code, report["servers"], report["trial"]["model"]) == (0, {found.url: ["found"]}, "m")
    assert (found.keys, chosen.keys) == (["none"], ["for-chosen"])


def test_settings_are_shown_with_their_sources(tmp_path, forge_home):
    (forge_home / "config.yaml").write_text("model: mine\nattempts: 2\n")
    (tmp_path / "pyproject.toml").write_text("[tool.forge]\nattempts = 3\n")
    shown = forge_json("settings", "show", cwd=tmp_path, FORGE_MAX_CALLS="9")[1]["settings"]
    assert shown["model"] == {"value": "mine", "source": str(forge_home / "config.yaml")}
    assert shown["attempts"] == {"value": 3, "source": "[tool.forge] in pyproject.toml"}
    assert shown["max_calls"] == {"value": 9, "source": "the FORGE_* variables"}
    assert shown["preset"] == {"value": None, "source": "default"}
