"""The jobs of a repository's GitHub and GitLab pipelines, as far as they can be read without running anything."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml

_COMPOSE_FILES = ("compose.yml", "compose.yaml", "docker-compose.yml", "docker-compose.yaml")
_LARGEST = 1 << 20


class Step(NamedTuple):
    script: str
    folder: str
    """From the top of the repository."""
    variables: Mapping[str, str]


class Container(NamedTuple):
    image: str
    variables: Mapping[str, str]


class Job(NamedTuple):
    source: str
    steps: list[Step]
    containers: list[Container]


def read_text(top: Path, path: str) -> str:
    """Nothing for a file that is missing or huge, or that a link leads to, which may be one of the user's own."""
    file = top.resolve() / posixpath.normpath(path)
    is_plain = file.is_file() and file.resolve() == file and file.is_relative_to(top.resolve())
    return file.read_text("utf-8-sig", "replace") if is_plain and file.stat().st_size < _LARGEST else ""


def read_jobs(top: Path) -> Iterator[Job]:
    for file in sorted(top.glob(".github/workflows/*.y*ml")):
        yield from _github_jobs(top, file.relative_to(top).as_posix())
    yield from _gitlab_jobs(top, ".gitlab-ci.yml")


def compose_containers(top: Path, folder: str, names: list[str]) -> list[Container]:
    """Those that `docker compose up NAMES` starts."""
    documents = (_load(top, posixpath.join(folder, name)) for name in _COMPOSE_FILES)
    services = _table(next(filter(None, documents), {}), "services")
    chosen = [_table(services, name) for name in services if name in names or not names]
    return [Container(str(each.get("image")), _variables(each, "environment")) for each in chosen]


def _github_jobs(top: Path, source: str) -> Iterator[Job]:
    workflow = _load(top, source)
    for job in (_table(workflow, "jobs", name) for name in _table(workflow, "jobs")):
        shared = _variables(workflow, "env") | _variables(job, "env")
        defaults = _table(workflow, "defaults", "run") | _table(job, "defaults", "run")
        steps = [
            Step(step["run"], str((defaults | step).get("working-directory", ".")), shared | _variables(step, "env"))
            for step in _list(job.get("steps"))
            if isinstance(step, dict) and isinstance(step.get("run"), str)
        ]
        services = (_table(job, "services", name) for name in _table(job, "services"))
        yield Job(source, steps, [Container(str(each.get("image")), _variables(each, "env")) for each in services])


def _gitlab_jobs(top: Path, source: str) -> Iterator[Job]:
    pipeline = _load(top, source)
    for name in (name for name in pipeline if not str(name).startswith(".")):
        parents = map(str, _list(_table(pipeline, name).get("extends")))
        yield _gitlab_job(source, [pipeline, *(_table(pipeline, each) for each in ("default", *parents, name))])


def _gitlab_job(source: str, layers: list[dict[Any, Any]]) -> Job:
    job = {key: value for layer in layers for key, value in layer.items()}
    variables = {key: value for layer in layers for key, value in _variables(layer, "variables").items()}
    script = "\n".join(map(str, _list(job.get("before_script")) + _list(job.get("script"))))
    images = [each.get("name") if isinstance(each, dict) else each for each in _list(job.get("services"))]
    return Job(source, [Step(script, ".", variables)], [Container(str(each), variables) for each in images])


def _load(top: Path, path: str) -> dict[Any, Any]:
    """A file that is not valid runs no job either."""
    with suppress(yaml.YAMLError, RecursionError):
        # GitLab's tags, such as `!reference`, stand for text that is not followed here.
        return _table(yaml.safe_load(re.sub(r"!reference\s*\[[^]]*\]", '""', read_text(top, path))))
    return {}


def _table(value: object, *keys: object) -> dict[Any, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    """With one level of lists within it opened, as YAML's anchors leave them."""
    items = value if isinstance(value, list) else [value]
    return [each for item in items for each in (item if isinstance(item, list) else [item]) if _is_item(each)]


def _is_item(value: object) -> bool:
    return isinstance(value, str | dict)


def _variables(owner: Mapping[str, Any], key: str) -> dict[str, str]:
    pairs = (each.partition("=") for each in _list(owner.get(key)) if isinstance(each, str))
    return {name: value for name, equals, value in pairs if equals} | {
        str(name): str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in _table(owner, key).items()
        if isinstance(value, str | int | float)
    }
