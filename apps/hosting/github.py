"""GitHub's REST API."""

from datetime import datetime
from functools import cached_property
from typing import Any
from urllib.parse import quote

from ...core.errors import UsageError
from .api import Api
from .host import Comment, Issue, Labelling, PullRefused, User

_GUARDING_RULES = {"creation", "update", "pull_request"}
_WORKFLOWS = "github-actions[bot]"


def _user(data: Any) -> User:
    return User(data["id"], data["login"]) if data else User(0, "ghost")


class GitHub:
    name = "GitHub"

    def __init__(self, api: Api, repository: str) -> None:
        self._api = api
        self._owner = repository.partition("/")[0]
        self._path = f"/repos/{repository}"
        self.address = api.root + self._path

    @cached_property
    def _login(self) -> str:
        # The token of an app or a workflow may ask who it is only through GraphQL.
        me = self._api.get("/user", absent=[403]) or self._api.query("{ viewer { login } }")["viewer"]
        return me["login"]

    @property
    def starts_ci(self) -> bool:
        return self._login != _WORKFLOWS

    def is_me(self, user: User) -> bool:
        return user.name == self._login

    def can_write(self, user: User) -> bool:
        found = self._api.get(f"{self._path}/collaborators/{quote(user.name, safe='')}/permission", absent=[404])
        return bool(found) and found["permission"] in ("admin", "write")

    def issue(self, number: int) -> Issue:
        data = self._api.get(f"{self._path}/issues/{number}")
        if data.get("pull_request"):
            raise UsageError(f"#{number} is a pull request.", "Give the number of an issue.")
        labels = frozenset(label["name"] for label in data["labels"])
        return Issue(data["title"], data["body"] or "", _user(data["user"]), labels, data["state"] == "open")

    def comments(self, number: int) -> list[Comment]:
        return [
            Comment(each["id"], _user(each["user"]), each["body"], datetime.fromisoformat(each["updated_at"]))
            for each in self._api.pages(f"{self._path}/issues/{number}/comments")
        ]

    def labellings(self, number: int, label: str) -> list[Labelling]:
        return [
            Labelling(_user(event["actor"]), datetime.fromisoformat(event["created_at"]))
            for event in self._api.pages(f"{self._path}/issues/{number}/events")
            if event["event"] == "labeled" and event["label"]["name"] == label
        ]

    def add_comment(self, number: int, body: str) -> None:
        self._api.send("POST", f"{self._path}/issues/{number}/comments", body=body)

    def edit_comment(self, _number: int, comment: Comment, body: str, /) -> None:
        self._api.send("PATCH", f"{self._path}/issues/comments/{comment.id}", body=body)

    def default_branch(self) -> str:
        return self._api.get(self._path)["default_branch"]

    def protects(self, branch: str) -> bool:
        existing = self._api.get(f"{self._path}/branches/{quote(branch)}", absent=[404])
        # Private repositories on the free plan, and older servers, have no rulesets to ask about.
        rules = self._api.pages(f"{self._path}/rules/branches/{quote(branch)}", absent=[403, 404])
        return bool(existing and existing["protected"]) or any(rule["type"] in _GUARDING_RULES for rule in rules)

    def find_pull(self, branch: str) -> str | None:
        pulls = self._api.pages(f"{self._path}/pulls", head=f"{self._owner}:{branch}", state="all")
        return next((pull["html_url"] for pull in pulls), None)

    def open_pull(self, branch: str, base: str, title: str, body: str) -> str:
        try:
            pull = self._api.send("POST", f"{self._path}/pulls", head=branch, base=base, title=title, body=body)
        except UsageError as error:
            if "not permitted to create or approve pull requests" not in error.message:
                raise
            raise PullRefused(
                f"The branch {branch} is pushed, but this repository lets no workflow open a pull request.",
                "Open it by hand. For the next time, turn on “Allow GitHub Actions to create and approve pull "
                "requests” in Settings, Actions, General, or give Forge an app's token.",
            ) from error
        return pull["html_url"]
