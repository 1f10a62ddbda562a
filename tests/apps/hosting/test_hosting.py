"""The issue flow against loopback stand-ins for both hosts, with a real git remote."""

import shutil
from pathlib import Path

import pytest

from forge.apps.hosting import api, evidence
from forge.apps.hosting.connect import locate
from forge.apps.hosting.runs import IssueRuns
from forge.compiler import Run, verify
from forge.compiler.dialogue import Question
from forge.compiler.modes.compile import draft
from forge.core.errors import BlockedError, ServiceError, UsageError
from forge.core.hashing import sha256
from support.hosts import TOKEN, primary_limit

RULES = """MODULE fees

OPERATION fee(total: int) -> int
  R1: IF total >= 50 THEN result == 0
  R2: OTHERWISE result == 5
"""
BODY = f"Please.\r\n/merge\r\n\r\n```rules\r\n{RULES}```\r\n"
ONE_HOST = pytest.mark.parametrize("kind", ["github"])


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    """The one build of this module is kept here."""
    return tmp_path_factory.mktemp("shared")


@pytest.fixture
def posted(world, command):
    world.body = BODY
    assert command("issue", "7", "--write")["status"] == "waiting"
    return world.comments[-1]


@pytest.fixture
def built(posted, world, command, shared_home, monkeypatch):
    """The name of a finished run of the posted rules, which are approved. Nothing more is on the host."""
    monkeypatch.setenv("FORGE_HOME", str(shared_home))
    monkeypatch.setattr(IssueRuns, "find", lambda *_: next(Run.all(), None))
    world.label("maintainer")
    report = command("issue", "7", "--coder", "rules")
    assert (report["status"], [each["action"] for each in report["writes"]]) == ("done", ["push", "request", "comment"])
    return report["run"]


def branches(git):
    return [line.split("refs/heads/")[1] for line in git("ls-remote", "--heads", "origin").splitlines()]


@ONE_HOST
def test_rules_that_hold_a_secret_are_not_posted(world, command):
    secret = "lotus" + "#mary"
    operation = f'OPERATION opens(password: str) -> bool\n  R3: ALWAYS result == (password == "{secret}7")\n'
    world.body = f"```rules\n{RULES}\n{operation}```"
    with pytest.raises(UsageError, match="looks like a credential"):
        command("issue", "7", "--write")
    assert world.written == []


def test_a_dry_run_shows_the_comment_and_writes_nothing(world, command):
    world.body = BODY
    report = command("issue", "7")
    assert (report["exit"], report["dry_run"], world.written) == (4, True, [])
    assert RULES in report["writes"][0]["text"]


def test_approved_rules_become_a_pull_request_once(built, world, command, git, tmp_path, monkeypatch):
    assert (branches(git), len(world.written)) == (["main"], 1)
    Path("docs/index.md").write_text("Unsaved work\n")
    before = git("status", "--porcelain", "--branch")
    report = command("issue", "7", "--write")
    (pull,) = world.pulls
    assert (report["pull"], pull["base"], pull["branch"]) == (pull["url"], "main", f"forge/issue-7-{sha256(RULES)[:8]}")
    assert all(words in pull["body"] for words in ("Closes #7", "crosshair", "approved by maintainer", "not reviewed"))
    assert pull["url"] in world.comments[-1]["body"]
    assert git("status", "--porcelain", "--branch") == before

    git("clone", "--branch", pull["branch"], tmp_path / "remote.git", tmp_path / "review")
    assert verify(tmp_path / "review/fees").verified
    assert (tmp_path / "review/fees/rules/fees.rules").read_text() == RULES
    assert (tmp_path / "review/docs/index.md").read_text() == "Shop\n"
    assert [event.detail["action"] for event in Run(built).audit().events[-3:]] == ["push", "request", "comment"]

    monkeypatch.setenv("FORGE_HOME", str(tmp_path / "fresh"))
    again = command("issue", "7", "--write")
    assert (again["pull"], again["writes"]) == (pull["url"], [])


def test_a_failure_after_the_push_is_finished_by_a_repeat(built, world, command, git):
    world.open_pull(f"forge/issue-7-{sha256(RULES)[:8]}", "main", "", "")["fork"] = "stranger"
    world.faults.append(("POST .*(pulls|merge_requests)", 502, {}))
    with pytest.raises(ServiceError, match="502"):
        command("issue", "7", "--write")
    assert [each["action"] for each in command("issue", "7", "--write")["writes"]] == ["request", "comment"]
    assert (len(world.pulls), len(branches(git))) == (2, 2)


@ONE_HOST
def test_a_workflow_that_may_open_no_request_says_which_setting_forbids_it(built, world, command, git):
    world.me, world.workflows_open_pulls = "github-actions[bot]", False
    with pytest.raises(UsageError, match="is pushed, but") as refusal:
        command("issue", "7", "--write")
    status = world.comments[-1]["body"]
    assert all(
        "Allow GitHub Actions to create and approve pull requests" in each for each in (refusal.value.help, status)
    )
    assert "crosshair" in status
    world.workflows_open_pulls = True
    assert [each["action"] for each in command("issue", "7", "--write")["writes"]] == ["request", "update"]
    assert "checks do not start by themselves" in world.pulls[0]["body"]


@ONE_HOST
@pytest.mark.parametrize("variable", ["true", ""])
def test_an_app_without_rights_of_its_own_knows_its_comments(world, command, monkeypatch, variable):
    monkeypatch.setenv("GITHUB_ACTIONS", variable)
    world.body, world.me = BODY, "forge[bot]"
    assert [len(command("issue", "7", "--write")["writes"]) for _ in range(2)] == [1, 0]
    world.comments[0]["by"] = "github-actions[bot]"
    assert len(command("issue", "7", "--write")["writes"]) == 1


def test_a_protected_branch_is_not_pushed_to(built, world, command, git):
    world.protected += ["release/*", "forge/*"]
    with pytest.raises(UsageError, match="is protected"):
        command("issue", "7", "--write")
    assert branches(git) == ["main"]


@ONE_HOST
def test_a_branch_or_folder_of_someone_elses_is_left_alone(built, world, command, git):
    with pytest.raises(UsageError, match="was not written by Forge"):
        command("issue", "7", "--write", "--folder", "docs")
    with pytest.raises(UsageError, match="cannot go in"):
        command("issue", "7", "--write", "--folder", ".github/workflows")
    git("push", "origin", f"HEAD:refs/heads/forge/issue-7-{sha256(RULES)[:8]}")
    with pytest.raises(UsageError, match="holds something else"):
        command("issue", "7", "--write")
    assert world.pulls == []


@ONE_HOST
def test_an_approval_withdrawn_during_the_build_stops_the_push(built, world, command, git, monkeypatch):
    advance = Run.advance
    monkeypatch.setattr(Run, "advance", lambda *given: world.labels.clear() or advance(*given))
    assert command("issue", "7", "--write")["status"] == "waiting"
    assert branches(git) == ["main"]


def test_a_local_run_is_proposed_only_as_it_was_approved(built, world, command, git):
    readme = Path(Run(built).report().workdir, "README.md")
    approved = readme.read_bytes()
    readme.write_text("changed")
    try:
        with pytest.raises(BlockedError, match="was changed after approval"):
            command("pr", built, "--write")
    finally:
        readme.write_bytes(approved)
    first, second = (command("pr", built, "--write", "--folder", "libs/fees") for _ in range(2))
    assert (first["pull"], second["writes"], len(world.pulls)) == (second["pull"], [], 1)
    git("fetch")
    assert git("show", f"origin/{world.pulls[0]['branch']}:libs/fees/rules/fees.rules") == RULES.strip()


def test_waiting_posts_nothing_more(posted, world, command):
    world.say("author", "Thanks!")
    assert command("issue", "7", "--write")["writes"] == []


def test_a_label_counts_only_from_a_writer_and_after_the_last_edit(posted, world, command):
    world.label("triager")
    assert "triager has no write access" in command("issue", "7", "--write")["message"]
    world.label("maintainer")
    world.edit(posted, posted["body"] + "\nFine.")
    assert "edited after it was added" in command("issue", "7", "--write")["message"]
    assert command("issue", "7", "--write")["writes"] == []
    assert len(world.comments) == 2
    assert "edited after" in world.comments[1]["body"]


def test_rules_changed_in_the_comment_are_never_built(posted, world, command):
    world.edit(posted, posted["body"].replace("result == 5", "result == 6"))
    world.label("maintainer")
    assert command("issue", "7", "--write")["status"] == "waiting"
    assert RULES in world.comments[-1]["body"]
    assert "does not count" in command("issue", "7")["message"]


def test_only_the_author_and_writers_are_heard(posted, world, command):
    other = RULES.replace("50", "60")
    world.say("stranger", BODY.replace("50", "70"))
    world.say("stranger", posted["body"].replace(sha256(RULES), sha256(other)).replace(RULES, other))
    assert command("issue", "7", "--write")["writes"] == []
    world.say("maintainer", f"```rules\n{other}```")
    assert other in command("issue", "7", "--write")["writes"][0]["text"]


def test_a_problem_in_the_rules_is_reported_on_the_issue(world, command):
    world.body = BODY.replace("OTHERWISE", "IF total < 49 THEN")
    assert command("issue", "7", "--write")["status"] == "blocked"
    assert "total=49" in world.comments[0]["body"]


def test_questions_are_asked_and_answered_on_the_issue(world, command, monkeypatch, forge_home):
    def interview(session):
        intents.append(session.job.intent)
        return RULES.replace("50", session.ask_user(Question(text="/close Free from what total?")).text)

    intents = []
    monkeypatch.setattr(draft, "draft", interview)
    world.body = "Free delivery for large orders. --provider openai"
    world.say("maintainer", "Otherwise 5.")
    assert [len(command("issue", "7", "--write")["writes"]) for _ in range(2)] == [1, 0]
    world.say("stranger", "1")
    world.say("author", "> Free from what total?\n\n80")
    shutil.rmtree(forge_home)
    report = command("issue", "7", "--write")
    assert "total >= 80" in world.comments[-1]["body"]
    assert set(intents) == {f"Fees\n\n{world.body}\n\nOtherwise 5."}
    assert not any("provider" in event.detail for event in Run(report["run"]).audit().events)


@pytest.mark.parametrize("kind", ["gitlab"])
def test_gitlab_is_given_no_command_and_no_internal_note(world, command, monkeypatch):
    monkeypatch.setattr(evidence.reports, "markdown", lambda *_, **__: "/label ~forge:approved")
    world.body = BODY
    world.say("maintainer", BODY.replace("50", "60"), internal=True)
    command("issue", "7", "--write")
    assert RULES in world.comments[-1]["body"]
    assert "\n\u200b/label" in world.comments[-1]["body"]


@ONE_HOST
def test_rate_limits_are_waited_out_unless_they_are_long(posted, world, command, monkeypatch):
    monkeypatch.setattr(api, "sleep", (waits := []).append)
    world.faults += [("/7$", 429, {"Retry-After": "7"}), ("comments", 403, primary_limit(100)), ("user", 503, {})]
    assert command("issue", "7")["status"] == "waiting"
    assert (waits[0], 50 < waits[1] <= 101, waits[2:]) == (7, True, [1])
    world.faults.append(("/7$", 403, primary_limit(3000)))
    with pytest.raises(ServiceError, match="rate limit is spent"):
        command("issue", "7")


@ONE_HOST
def test_the_token_goes_nowhere_else(world, command, monkeypatch):
    world.faults.append(("comments", 200, {"Link": f'<{world.url}/elsewhere>; rel="next"'}))
    with pytest.raises(ServiceError, match="next page outside"):
        command("issue", "7")
    assert "GET /elsewhere" not in world.requests
    monkeypatch.setenv("GH_TOKEN", f"{TOKEN}-expired")
    with pytest.raises(UsageError, match="401"):
        command("issue", "7")
    monkeypatch.delenv("GH_TOKEN")
    with pytest.raises(UsageError, match="no token"):
        command("issue", "7")


def test_the_host_is_read_from_the_remote(monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", "https://api.hub.invalid")
    monkeypatch.setenv("CI_API_V4_URL", "https://lab.invalid/api/v4")
    assert locate("git@hub.invalid:team/shop.git", None, None) == ("github", "team/shop")
    assert locate("https://user:word@hub.invalid/team/.github/", None, None) == ("github", "team/.github")
    assert locate("ssh://git@lab.invalid:2222/a/b/c.git", None, None) == ("gitlab", "a/b/c")
    for remote in ("https://hub.invalid.other.invalid/team/shop", "/srv/shop.git", "https://hub.invalid/a/../b"):
        with pytest.raises(UsageError):
            locate(remote, None, None)
