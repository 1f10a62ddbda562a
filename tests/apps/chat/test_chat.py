"""`forge chat`, with a scripted model."""

import json

import pytest

from forge.apps.chat import Chat, transcript
from forge.compiler import Run
from support.command import forge, forge_json, write
from support.edits import SHOP, contents
from support.scripted import scripted_model

PATCH = {"tool": "patch", "path": "shop/pricing.py", "old": "* 10 // 100\n    return", "new": "* 15 // 100\n    return"}
DONE = {"tool": "say", "text": "Done. \x1b[2J"}


def model(*actions):
    return scripted_model(*(each if callable(each) else json.dumps(each) for each in actions))


def chat(folder, script):
    return Chat.start(folder, base_url=script.url, model="scripted")


@pytest.fixture
def shop(tmp_path):
    return write(tmp_path / "shop", SHOP)


def test_a_write_waits_for_consent_and_claims_are_checked(shop):
    claim = DONE | {"changed": ["shop/pricing.py", "shop/cart.py"], "checks_pass": True}
    tools = [{"tool": "search", "text": "GOLD"}, {"tool": "impact", "symbol": "discounted"}, PATCH]
    before = contents(shop)
    with model(
        *tools, {"tool": "run", "command": "touch made && pytest -q"}, {"tool": "gate", "name": "radon"}, claim
    ) as script:
        code, first = forge_json("chat", "Raise gold to 15%.", *script.flags, cwd=shop)
        assert (code, contents(shop), "+        return price - price * 15" in first["turns"][-1]["text"]) == (
            4,
            before,
            True,
        )
        shown = forge("chat", "--resume", first["chat"], "--yes", *script.flags, cwd=shop.parent).stdout
    assert "shop/pricing.py:12" in script.prompts[1] and "shop/cart.py:6 call" in script.prompts[2]
    assert "1 failed, 4 passed" in script.prompts[4] and "radon passed" in script.prompts[5]
    assert contents(shop) == before | {"shop/pricing.py": before["shop/pricing.py"].replace(b"* 10 ", b"* 15 ")}
    for fact in ("Changed: shop/pricing.py.", "changed shop/cart.py. It did not.", "checks pass. That was not seen."):
        assert fact in shown
    assert "\x1b" not in shown and first["chat"] in forge("chat", "--list", cwd=shop).stdout
    assert f"patched {shop / 'shop/pricing.py'}" in forge("audit", cwd=shop).stdout


def test_no_path_leaves_the_project(shop, tmp_path):
    secret = write(tmp_path, {"outside/secret.txt": "hidden words"}) / "outside/secret.txt"
    (shop / "link").symlink_to(secret.parent)
    (shop / "file").symlink_to(secret)
    (shop / "dangling").symlink_to(tmp_path / "outside/made")
    paths = [str(secret), "../outside/secret.txt", "link/secret.txt", "file"]
    actions = [{"tool": "read", "path": path} for path in paths] + [{"tool": "search", "text": "hidden"}]
    actions += [
        {"tool": "patch", "path": p, "old": "", "new": "x"} for p in (*paths, "link/new", "dangling", ".git/config")
    ]
    with model(*actions, {"tool": "run", "command": f"cat {secret} file"}, DONE) as script:
        (opened := chat(shop, script)).send("Look around.")
    assert opened.turns[-1].text.startswith("No file was changed.") and len(script.prompts) == len(actions) + 2
    assert "hidden words" not in "".join(script.prompts) and list(secret.parent.iterdir()) == [secret]


def test_a_refused_or_outdated_patch_is_not_written(shop):
    with model(PATCH, DONE, PATCH, DONE) as script:
        (opened := chat(shop, script)).send("Change it.")
        opened.consent(given=False)
        opened.send("Again.")
        mine = "# Mine.\n" + SHOP["shop/pricing.py"]
        write(shop, {"shop/pricing.py": mine})
        opened.consent(given=True)
    assert "did not consent" in script.prompts[1] and "changed after the patch was shown" in script.prompts[3]
    assert (shop / "shop/pricing.py").read_bytes() == mine.encode()


def test_a_refactoring_is_a_run_that_the_model_cannot_approve(shop, monkeypatch):
    monkeypatch.setenv("FORGE_SKIP", "mutmut,crosshair,pyright,semgrep")
    before = contents(shop)
    with model({"tool": "start", "kind": "edit", "request": "rename search to find"}, DONE) as script:
        (opened := chat(shop, script)).send("Rename it.")
        assert list(Run.all()) == []
        opened.consent(given=True)
    assert ([run.report().waiting_for for run in Run.all()], contents(shop)) == (["release"], before)


def test_a_loop_is_stopped(shop):
    with model({"tool": "read", "path": "shop/cart.py"}) as script:
        done = forge("chat", "Hello.", *script.flags, cwd=shop)
    assert (done.returncode, "did the same 3 times" in done.stdout, len(script.prompts)) == (1, True, 3)


def test_a_long_history_is_summarised_and_still_saved(shop):
    def reply(prompt):
        return "They count." if prompt.startswith(("user: ", "summary: ")) else json.dumps(DONE)

    with model(reply) as script:
        opened = chat(shop, script)
        for number in range(12):
            opened.send(f"{number} " + "word " * 700)
    shown = transcript.in_view(opened.turns)[1]
    assert shown[0].text.startswith("They count.") and sum(len(turn.text) for turn in shown) < transcript.LONGEST + 200
    assert [turn.kind for turn in Chat(opened.name).turns].count("user") == 12
