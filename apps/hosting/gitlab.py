"""GitLab's REST API."""

import re
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any
from urllib.parse import quote

from ...core.errors import UsageError
from .api import Api
from .host import Comment, Issue, Labelling, User

_DEVELOPER = 30


def _user(data: Any) -> User:
    return User(data["id"], data["username"]) if data else User(0, "ghost")


def _without_commands(body: str) -> str:
    """GitLab obeys a line such as `/merge` or `/label` with the rights of whoever posts it."""
    return re.sub(r"(?m)^/", "\u200b/", body)


class GitLab:
    name = "GitLab"
    starts_ci = True

    def __init__(self, api: Api, repository: str) -> None:
        self._api = api
        self._path = f"/projects/{quote(repository, safe='')}"
        self.address = api.root + self._path

    @cached_property
    def _me(self) -> User:
        return _user(self._api.get("/user"))

    def is_me(self, user: User) -> bool:
        return user.id == self._me.id

    def can_write(self, user: User) -> bool:
        member = self._api.get(f"{self._path}/members/all/{user.id}", absent=[404])
        return bool(member) and member["access_level"] >= _DEVELOPER

    def issue(self, number: int) -> Issue:
        data = self._api.get(f"{self._path}/issues/{number}")
        if data["confidential"]:
            raise UsageError(f"#{number} is confidential, and a merge request would not be.", "Use `forge compile`.")
        labels, is_open = frozenset(data["labels"]), data["state"] == "opened"
        return Issue(data["title"], data["description"] or "", _user(data["author"]), labels, is_open)

    def comments(self, number: int) -> list[Comment]:
        return [
            Comment(note["id"], _user(note["author"]), note["body"], datetime.fromisoformat(note["updated_at"]))
            for note in self._api.pages(f"{self._path}/issues/{number}/notes", order_by="created_at", sort="asc")
            if not (note["system"] or note.get("internal") or note.get("confidential"))
        ]

    def labellings(self, number: int, label: str) -> list[Labelling]:
        return [
            Labelling(_user(event["user"]), datetime.fromisoformat(event["created_at"]))
            for event in self._api.pages(f"{self._path}/issues/{number}/resource_label_events")
            if event["action"] == "add" and event["label"] and event["label"]["name"] == label
        ]

    def add_comment(self, number: int, body: str) -> None:
        self._api.send("POST", f"{self._path}/issues/{number}/notes", body=_without_commands(body))

    def edit_comment(self, number: int, comment: Comment, body: str, /) -> None:
        self._api.send("PUT", f"{self._path}/issues/{number}/notes/{comment.id}", body=_without_commands(body))

    def default_branch(self) -> str:
        return self._api.get(self._path)["default_branch"]

    def protects(self, branch: str) -> bool:
        return any(fnmatchcase(branch, each["name"]) for each in self._api.pages(f"{self._path}/protected_branches"))

    def find_pull(self, branch: str) -> str | None:
        requests = self._api.pages(f"{self._path}/merge_requests", source_branch=branch)
        return next((each["web_url"] for each in requests if each["source_project_id"] == each["project_id"]), None)

    def open_pull(self, branch: str, base: str, title: str, body: str) -> str:
        fields = {"source_branch": branch, "target_branch": base, "title": title}
        return self._api.send("POST", f"{self._path}/merge_requests", description=_without_commands(body), **fields)[
            "web_url"
        ]
