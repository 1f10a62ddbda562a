"""Loopback stand-ins for GitHub and GitLab, written from their API references. Both show one `World`."""

import json
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode

TOKEN = "-".join(["loopback", "only"])
PAGE = 2
LONGEST = 65_536
LEVELS = {"bot": 30, "maintainer": 40, "triager": 20, "author": 0, "stranger": 0}
LEVELS |= {"forge[bot]": 0, "github-actions[bot]": 0}
IDS = {name: number for number, name in enumerate(LEVELS, 1)}


@dataclass
class World:
    """The repository team/shop, with the one issue 7."""

    title: str = "Fees"
    body: str = ""
    me: str = "bot"
    """Whose the token is. On GitHub, that of an app ends in `[bot]`."""
    workflows_open_pulls: bool = True
    url: str = ""
    comments: list[dict] = field(default_factory=list)
    events: list[dict] = field(default_factory=list)
    labels: set[str] = field(default_factory=set)
    pulls: list[dict] = field(default_factory=list)
    protected: list[str] = field(default_factory=lambda: ["main"])
    faults: list[tuple[str, int, dict]] = field(default_factory=list)
    """Each is the answer to the next request whose method and path match: (pattern, status, headers)."""
    requests: list[str] = field(default_factory=list)
    clock: datetime = datetime(2030, 1, 1, tzinfo=UTC)

    def now(self):
        self.clock += timedelta(seconds=1)
        return f"{self.clock:%Y-%m-%dT%H:%M:%S}Z"

    def say(self, by, body, **more):
        self.comments.append({"id": len(self.comments) + 100, "by": by, "body": body, "updated_at": self.now(), **more})
        return self.comments[-1]

    def edit(self, comment, body):
        comment.update(body=body, updated_at=self.now())
        return comment

    def label(self, by, name="forge:approved"):
        if name in self.labels:
            self.events.append({"by": by, "label": {"name": name}, "created_at": self.now(), "adds": False})
        self.labels.add(name)
        self.events.append({"by": by, "label": {"name": name}, "created_at": self.now(), "adds": True})

    def open_pull(self, branch, base, title, body):
        self.pulls.append({"branch": branch, "base": base, "title": title, "body": body})
        self.pulls[-1]["url"] = f"{self.url}/pull/{len(self.pulls)}"
        return self.pulls[-1]

    def comment(self, number):
        return next(comment for comment in self.comments if comment["id"] == int(number))

    @property
    def written(self):
        return [request for request in self.requests if not re.match("GET|POST /api/graphql", request)]

    def environment(self):
        return {
            "GITHUB_API_URL": f"{self.url}/api/v3",
            "CI_API_V4_URL": f"{self.url}/api/v4",
            **dict.fromkeys(["GH_TOKEN", "GITLAB_TOKEN"], TOKEN),
        }


class Refusal(Exception):
    """With the status and the message."""


def github(world, query, body):
    def me():
        if world.me.endswith("[bot]"):
            raise Refusal(403, "Resource not accessible by integration")
        return user(world.me)

    def open_pull():
        if world.me == "github-actions[bot]" and not world.workflows_open_pulls:
            raise Refusal(403, "GitHub Actions is not permitted to create or approve pull requests.")
        return {"html_url": world.open_pull(body["head"], body["base"], body["title"], body["body"])["url"]}

    if len(body.get("body", "")) > LONGEST:
        raise Refusal(422, "Body is too long (maximum is 65536 characters)")

    def user(name):
        return {"id": IDS[name], "login": name}

    def permission(name):
        return {"permission": "admin" if LEVELS[name] >= 40 else "write" if LEVELS[name] >= 30 else "read"}

    def event(each):
        return {**each, "actor": user(each["by"]), "event": "labeled" if each["adds"] else "unlabeled"}

    repo = "/api/v3/repos/team/shop"
    issue = {"title": world.title, "body": world.body or None, "user": user("author"), "state": "open"}
    return {
        "GET /api/v3/user": me,
        "POST /api/graphql": lambda: {"data": {"viewer": {"login": world.me}}},
        f"GET {repo}": lambda: {"default_branch": "main"},
        f"GET {repo}/collaborators/(.+)/permission": permission,
        f"GET {repo}/issues/7": lambda: issue | {"labels": [{"name": name} for name in world.labels]},
        f"GET {repo}/issues/7/comments": lambda: [each | {"user": user(each["by"])} for each in world.comments],
        f"GET {repo}/issues/7/events": lambda: [{"event": "subscribed"}, *map(event, world.events)],
        f"POST {repo}/issues/7/comments": lambda: world.say(world.me, body["body"]),
        f"PATCH {repo}/issues/comments/(.+)": lambda number: world.edit(world.comment(number), body["body"]),
        f"GET {repo}/rules/branches/(.+)": lambda name: [
            {"type": "update"} for pattern in world.protected if re.fullmatch(pattern.replace("*", ".*"), name)
        ],
        f"GET {repo}/pulls": lambda: [
            {"html_url": pull["url"]}
            for pull in world.pulls
            if query["head"] == f"{pull.get('fork', 'team')}:{pull['branch']}" and query.get("state") == "all"
        ],
        f"POST {repo}/pulls": open_pull,
    }


def gitlab(world, query, body):
    def user(name):
        return {"id": IDS[name], "username": name}

    def member(number):
        level = list(LEVELS.values())[int(number) - 1]
        return {"access_level": level} if level else None

    def notes():
        found = [{"system": False, **each, "author": user(each["by"])} for each in world.comments]
        found.append({"id": 1, "system": True, "author": user("maintainer"), "body": "changed the description"})
        return found if query.get("sort") == "asc" else found[::-1]

    def event(each):
        return {**each, "user": user(each["by"]), "action": "add" if each["adds"] else "remove"}

    project = "/api/v4/projects/team%2Fshop"
    issue = {"title": world.title, "description": world.body or None, "author": user("author"), "confidential": False}
    return {
        "GET /api/v4/user": lambda: user("bot"),
        f"GET {project}": lambda: {"default_branch": "main"},
        f"GET {project}/members/all/(.+)": member,
        f"GET {project}/issues/7": lambda: issue | {"state": "opened", "labels": list(world.labels)},
        f"GET {project}/issues/7/notes": notes,
        f"GET {project}/issues/7/resource_label_events": lambda: [
            {"action": "add", "label": None},
            *map(event, world.events),
        ],
        f"POST {project}/issues/7/notes": lambda: world.say("bot", body["body"]),
        f"PUT {project}/issues/7/notes/(.+)": lambda number: world.edit(world.comment(number), body["body"]),
        f"GET {project}/protected_branches": lambda: [{"name": name} for name in world.protected],
        f"GET {project}/merge_requests": lambda: [
            {"web_url": pull["url"], "project_id": 1, "source_project_id": 1 + ("fork" in pull)}
            for pull in world.pulls
            if query["source_branch"] == pull["branch"]
        ],
        f"POST {project}/merge_requests": lambda: {
            "web_url": world.open_pull(
                body["source_branch"], body["target_branch"], body["title"], body["description"]
            )["url"]
        },
    }


def primary_limit(seconds):
    return {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + seconds)}


def respond(world, method, target, body):
    path, _, parameters = target.partition("?")
    line, query = f"{method} {path}", dict(parse_qsl(parameters))
    world.requests.append(line)
    for fault in world.faults:
        if re.search(fault[0], line):
            world.faults.remove(fault)
            return fault[1], fault[2], [] if fault[1] == 200 else {"message": "refused"}
    for pattern, route in (github(world, query, body) | gitlab(world, query, body)).items():
        if (match := re.fullmatch(pattern, line)) and (data := route(*map(unquote, match.groups()))) is not None:
            return paginate(world.url + path, query, data) if isinstance(data, list) else (200, {}, data)
    return 404, {}, {"message": "Not Found"}


def paginate(url, query, items):
    page = int(query.get("page", 1))
    link = f'<{url}?{urlencode(query | {"page": page + 1})}>; rel="next"'
    return 200, {"Link": link} if len(items) > page * PAGE else {}, items[(page - 1) * PAGE : page * PAGE]


@contextmanager
def hosting(world: World) -> Iterator[World]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            status, headers, data = 401, {}, {"message": "Bad credentials"}
            if self.headers["Authorization"] == f"Bearer {TOKEN}":
                try:
                    status, headers, data = respond(world, self.command, self.path, body)
                except Refusal as refusal:
                    status, data = refusal.args[0], {"message": refusal.args[1]}
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps(data).encode())

        do_POST = do_PUT = do_PATCH = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        world.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield world
        finally:
            server.shutdown()
