"""Services from one sentence each: python benchmarks/sentences.py CASES.toml FOLDER [--advisories EXPORT] [--no-gates]

    [[service]]
    name = "plants"
    sentence = "A plant diary where gardeners note each watering."
    stores = ["plant", "watering|care"]  # Each must be in the name of a route or of a field that keeps its value.
    answers = ["leave it out"]           # Optional, for the questions that --auto-approve would stop at.

FOLDER keeps the runs, so the same command goes on where it stopped, and takes answers that were added since. The
checks know a service only by its OpenAPI description and its SQLite file.
"""

import argparse
import json
import os
import re
import sqlite3
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import httpx2

from forge.compiler import Run, RunReport
from forge.rules.load import load

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import services  # deptry: ignore[DEP001]

MOST_ANSWERS = 3
PASSWORD = "tulips in may"
NUMBERS = (3, 1, 10, 50, 500, 2000)
"""Tried in turn, since a description does not give a rule's bounds."""

Json = dict[str, Any]


@dataclass
class Result:
    run: str
    answers: int = 0
    seconds: float = 0
    outcome: str = ""
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def advance(case: Json, result: Result, *, is_gated: bool) -> RunReport:
    """Takes suggestions and approves as --auto-approve does, and gives the case's answers where that would stop."""
    run, answers = Run(result.run), case.get("answers", [])[:MOST_ANSWERS]
    while True:
        report = run.advance()
        if report.question and report.question.suggested is not None:
            run.answer(report.question.suggested)
        elif report.question and result.answers < len(answers):
            run.answer(answers[result.answers])
            result.answers += 1
        elif is_gated and report.waiting_for in ("rules", "release"):
            run.approve(automatic=True)
        else:
            return report


@dataclass
class Route:
    method: str
    path: str
    body: Json
    """The schema of each field."""
    statuses: list[str]


def routes_of(description: Json) -> Iterator[Route]:
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            schema = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            schema = description["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2], schema)
            yield Route(method.upper(), path, schema.get("properties", {}), list(operation["responses"]))


def sample(name: str, schema: Json, number: int, user: str, day: int) -> object:
    schema = schema.get("anyOf", [schema])[0]
    date = f"{2900 + len(user)}-01-{day:02}"
    text = f"https://example.org/{user}/{name}"
    by_type = {"integer": number, "number": number, "boolean": user != "ann", "array": [text]}
    by_format = {"date": date, "date-time": f"{date}T00:00:00"}
    return schema.get("enum", [None])[-1] or by_format.get(schema.get("format", ""), by_type.get(schema["type"], text))


@dataclass
class Trial:
    client: httpx2.Client
    database: Path
    routes: list[Route]
    tokens: dict[str, str] = field(default_factory=dict)
    keys: dict[str, object] = field(default_factory=dict)
    """Of what the first user has added, by the route's first segment."""
    stored: set[str] = field(default_factory=set)

    def call(self, user: str, route: Route) -> tuple[Json, httpx2.Response]:
        """With the keys of the first user's things, and with the first numbers that are taken."""
        path = re.sub(r"\{\w+\}", str(self.keys.get(route.path.split("/")[1], self._code)), route.path)
        headers = {"Authorization": f"Bearer {self.tokens[user]}"} if self.tokens else {}
        for number in NUMBERS:
            body = {
                name: self._key_for(name) or sample(name, schema, number, user, day)
                for day, (name, schema) in enumerate(route.body.items(), 1)
            }
            answer = self.client.request(route.method, path, json=body or None, headers=headers)
            if answer.status_code != 422:
                return body, answer
        return {}, self.client.request(route.method, path, json={}, headers=headers)

    @property
    def _code(self) -> object:
        return next((each for each in self.keys.values() if isinstance(each, str)), 1)

    def _key_for(self, name: str) -> object:
        thing, _, kind = name.rpartition("_")
        tables = sorted(self.keys, key=len) if kind in ("id", "code") else []
        return next((self.keys[each] for each in tables if each.startswith(thing[:-1])), None)

    def rows(self) -> set[str]:
        with closing(sqlite3.connect(self.database)) as database:
            return {line for line in database.iterdump() if re.match(r'INSERT INTO "(?!_|sqlite_)', line)}

    def register(self) -> None:
        for route in (each for each in self.routes if "password" in each.body and "201" in each.statuses):
            for user in ("ann", "bo"):
                body = {"name": user, "password": PASSWORD}
                self.tokens[user] = self.client.post(route.path, json=body).raise_for_status().json()
            self.stored.add(route.path)

    def add(self, route: Route) -> Iterator[str]:
        before, (body, answer) = self.rows(), self.call("ann", route)
        if not answer.is_success:
            yield f"POST {route.path} answered {answer.status_code}: {answer.text[:200]}"
            return
        added, written = answer.json(), str(self.rows() - before)
        self.keys[route.path[1:]] = added["id"] if isinstance(added, dict) else added
        lost = [
            name for name, value in body.items() if isinstance(value, str) and value.partition("T")[0] not in written
        ]
        yield from (f"POST {route.path} did not store `{name}`" for name in lost)
        self.stored |= {route.path, *(added if isinstance(added, dict) else body)} - set(lost)

    @property
    def changes(self) -> list[Route]:
        return [each for each in self.routes if each.method != "GET" and "password" not in each.body]

    def read_all(self) -> Iterator[str]:
        """Notes on what each GET answers to the owner and to a stranger. A redirect comes before any count."""
        for route in sorted(self.routes, key=lambda each: "302" not in each.statuses):
            if route.method == "GET" and route.path != "/health":
                (_, own), (_, other) = self.call("ann", route), self.call("bo", route)
                self.stored |= {route.path} if own.status_code < 400 else set()
                seen = "the same" if other.text == own.text else f"{other.status_code} {other.text[:20]}"
                shown = own.headers.get("location", own.text[:60])
                yield f"GET {route.path}: {own.status_code} {shown}; a stranger gets {seen}"

    def meddle(self) -> Iterator[str]:
        """The second user tries every change on the first's things. Then the first deletes all that they can."""
        hers, changes = self.rows(), self.changes
        for route in sorted(changes, key=lambda each: each.method == "DELETE"):
            status = self.call("bo", route)[1].status_code
            if status >= 500 or not hers <= self.rows():
                yield f"{route.method} {route.path} by a second user answered {status}, or changed the first's rows"
                return
        his = self.rows() - hers
        for route in (each for each in reversed(changes) if each.method == "DELETE"):
            self.call("ann", route)
            if not his <= self.rows():
                yield f"DELETE {route.path} by its owner changed a second user's rows"
                return


def check(case: Json, project: Path, module: str, result: Result) -> None:
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder, "service.db")
        services.python(project, "-m", "alembic", "upgrade", "head", DATABASE_URL=f"sqlite:///{database}")
        with services.serving(project, f"{module}.app:app", f"sqlite:///{database}") as client:
            trial = Trial(client, database, list(routes_of(client.get("/openapi.json").json())))
            trial.register()
            result.faults = [fault for each in trial.changes if "201" in each.statuses for fault in trial.add(each)]
            result.notes = list(trial.read_all())
            result.faults += trial.meddle()
    names = " ".join(trial.stored).replace("_", " ")
    result.faults += [f"nothing stores `{each}`" for each in case["stores"] if not re.search(each, names)]


def try_case(case: Json, result: Result, folder: Path, *, is_gated: bool) -> None:
    started = time.monotonic()
    report = advance(case, result, is_gated=is_gated)
    result.seconds += time.monotonic() - started
    result.outcome = report.question.text if report.question else report.message
    if report.status == "done":
        check(case, Path(str(report.workdir)), str(report.module), result)
        result.outcome = "built"
    elif report.waiting_for == "rules":
        project = services.build(folder / "ungated" / case["name"], load(report.rules_text))
        check(case, project, str(report.module), result)
        result.outcome = "ungated"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("folder", type=lambda each: Path(each).resolve())
    parser.add_argument("--advisories", help="An OSV export, in place of the service.")
    parser.add_argument(
        "--no-gates", action="store_true", help="Stop at the checked rules, and serve their code ungated."
    )
    parser.add_argument("--only", nargs="+", default=[])
    options = parser.parse_args()
    folder, goal = options.folder, "ungated" if options.no_gates else "built"
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["FORGE_HOME"] = str(folder / "home")
    cases = tomllib.loads(options.cases.read_text(encoding="utf-8-sig"))["service"]
    results = [_resume(each, options, goal) for each in cases if each["name"] in (options.only or [each["name"]])]
    return summarise(results, goal)


def summarise(results: list[Result], goal: str) -> int:
    reached = [each for each in results if each.outcome in (goal, "built")]
    unattended, faulty = sum(not each.answers for each in reached), sum(bool(each.faults) for each in reached)
    print(f"Of {len(results)}, {goal}: {unattended} unattended, {len(reached)} in all; {faulty} fail a check.")
    return int(bool(faulty) or unattended < 0.6 * len(results) or len(reached) < 0.8 * len(results))


def _resume(case: Json, options: argparse.Namespace, goal: str) -> Result:
    folder, name = options.folder, case["name"]
    file = folder / f"{name}.json"
    if file.exists():
        result = Result(**json.loads(file.read_text(encoding="utf-8")))
    else:
        result = Result(Run.start(case["sentence"], workdir=folder / name, advisories=options.advisories).name)
    try:
        file.write_text(json.dumps(asdict(result)), encoding="utf-8")
        if result.outcome not in (goal, "built"):
            try_case(case, result, folder, is_gated=not options.no_gates)
    finally:
        file.write_text(json.dumps(asdict(result), indent=1), encoding="utf-8")
    print(f"{name}: {result.outcome} ({result.seconds:.0f} s, {result.answers} answers)")
    print(
        "".join(f"  {each}\n" for each in [*result.notes, *(f"FAULT: {each}" for each in result.faults)]),
        end="",
        flush=True,
    )
    return result


if __name__ == "__main__":
    sys.exit(main())
