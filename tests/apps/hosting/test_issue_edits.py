"""From an issue about existing code to a request, against the loopback stand-ins and with real git."""

import re
import shutil
from pathlib import Path

import pytest

from forge.apps.hosting.markers import Marker, State, read_marker
from forge.compiler import Run
from forge.gates.registry import GATES
from support.command import write
from support.edits import PRICING, SHOP

POLICY = f"[tool.forge]\nproof-seconds = 1\nskip = {[name for name in GATES if name != 'radon']}\n"
GITHUB, GITLAB = (pytest.mark.parametrize("kind", [name]) for name in ("github", "gitlab"))


@pytest.fixture(autouse=True)
def shop(push):
    """On the remote alone, so that nothing can be read from the user's clone."""
    push(SHOP | {"pyproject.toml": SHOP["pyproject.toml"] + POLICY})


def changed_in(git, pull):
    git("fetch")
    return git("diff", "--name-status", "--no-renames", "origin/main", f"origin/{pull['branch']}").split()


@GITHUB
def test_an_issue_becomes_a_request_that_shows_what_behaves_differently(world, command, git, push, forge_home):
    world.title, world.body = "The beta discount goes from 20% to 30%", "Fixes #nine, says @stranger.\r\n/merge"
    write(Path.cwd(), {"shop/pricing.py": "UNSAVED = 1\n"})
    assert command("issue", "7", "--write", "--coder", "rules")["message"] == "The change waits for the label."
    assert all(words in world.comments[0]["body"] for words in ("CHANGE", "30", "forge:approved"))
    assert command("issue", "7", "--write")["writes"] == []

    world.say("author", "Thanks, and make gold 15% too.")
    world.label("maintainer")
    moved = push({"shop/tax.py": "RATE = 20\n"})
    shutil.rmtree(forge_home)
    assert command("issue", "7", "--write", "--coder", "rules")["status"] == "done"

    (pull,) = world.pulls
    assert changed_in(git, pull)[:2] == ["M", "shop/pricing.py"]
    assert git("rev-parse", f"origin/{pull['branch']}^") == moved
    assert git("show", f"origin/{pull['branch']}:shop/pricing.py") == PRICING.replace("* 20", "* 30").strip()
    assert (pull["title"], pull["body"].partition(".")[0]) == ("Change shop.pricing.discounted", "Closes #7")
    assert re.search(r"800` \| `[a-z ]*700`", pull["body"].partition("What behaves differently")[2])
    assert all(words in pull["body"] for words in ("approved by maintainer on GitHub", "Nobody has reviewed the code"))
    assert not any(words in pull["body"] for words in ("@stranger", "\n/merge", "gold 15", str(forge_home)))
    assert Path("shop/pricing.py").read_text() == "UNSAVED = 1\n"
    assert command("issue", "7", "--write")["writes"] == []


@GITLAB
def test_a_refactoring_is_proposed_only_as_its_diff_was_approved(world, command, git):
    world.title, world.body = "Rename the module shop.cart to basket", "It reads better."
    assert command("issue", "7", "--write")["status"] == "waiting"
    posted = world.comments[0]
    assert "+from shop.basket import total" in posted["body"]

    world.edit(posted, posted["body"].replace("shop.basket", "shop.bag"))
    world.label("maintainer")
    assert (command("issue", "7", "--write")["status"], world.pulls) == ("waiting", [])
    world.label("maintainer")
    assert command("issue", "7", "--write")["status"] == "done"

    (pull,) = world.pulls
    assert changed_in(git, pull) == ["A", "shop/basket.py", "D", "shop/cart.py", "M", "tests/test_shop.py"]
    assert pull["body"].startswith("Closes #7. The diff was approved there.")


@GITHUB
def test_an_unclear_issue_gets_a_question(world, command):
    world.title, world.body = "Free delivery", "From 50 on."
    assert [len(command("issue", "7", "--write")["writes"]) for _ in range(2)] == [1, 0]
    world.say("stranger", "new")
    assert command("issue", "7", "--write")["writes"] == []
    world.say("author", "> Reply with just one of these words.\n\n`New`")
    assert command("issue", "7", "--provider", "client")["message"] == "The run needs a model's reply to this request."


def test_a_fresh_run_gets_the_replies_that_a_comment_holds():
    first, second = (Run.start("Greet a guest warmly by name.", provider="client") for _ in range(2))
    opening = first.advance().request
    first.answer("--> Not rules.")
    line = Marker("change", state=State(replies=first.export_replies())).line()
    second.import_replies(read_marker(line)[0].state.replies)
    assert second.advance().request == first.advance().request != opening
    assert line.count("-->") == 1
