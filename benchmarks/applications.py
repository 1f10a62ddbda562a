"""Real applications, adopted with `forge init` alone: python benchmarks/applications.py FOLDER --advisories ZIP

FOLDER holds clones of the repositories in APPLICATIONS, under their own names. Each gets a planted regression, which
must be blocked by a named test, and then a harmless change to the same function, which must pass.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from forge.compiler.shell import run_line
from forge.core.events import ignore
from forge.core.settings import load_settings
from forge.project.discovery import discover
from forge.project.toolchain import Toolchain
from forge.sandbox.choose import open_sandbox

TARGET = 3
RUN_CODE = ("tests", "mutmut", "behaviour")
"""The checks that are not static."""
FORGE = Path(sys.executable).with_name("forge")


class Application(NamedTuple):
    folder: str
    command: str
    """How its own documents run its tests."""
    path: str
    original: str
    regression: str
    harmless: str
    test: str
    """One that the regression breaks."""
    comment: str = "# Again."


APPLICATIONS = {
    "django-locallibrary-tutorial": Application(
        ".",
        "python manage.py test",
        "catalog/forms.py",
        "if data < datetime.date.today():",
        "if data <= datetime.date.today():",
        "if datetime.date.today() > data:",
        "test_renew_form_date_today",
    ),
    "microblog": Application(
        ".",
        "python tests.py",
        "app/models.py",
        "return db.session.scalar(query) is not None",
        "return db.session.scalar(query) is None",
        "followed = db.session.scalar(query)\n        return followed is not None",
        "test_follow",
    ),
    "full-stack-fastapi-template": Application(
        "backend",
        "pytest tests",
        "app/api/routes/items.py",
        "if not current_user.is_superuser and (item.owner_id != current_user.id):",
        "if not current_user.is_superuser and (item.owner_id == current_user.id):",
        "if item.owner_id != current_user.id and not current_user.is_superuser:",
        "test_read_item_not_enough_permissions",
    ),
    "Django-Styleguide-Example": Application(
        ".",
        "pytest",
        "styleguide_example/common/services.py",
        "if getattr(instance, field) != data[field]:",
        "if getattr(instance, field) == data[field]:",
        "if data[field] != getattr(instance, field):",
        "test_model_update_updates_only_passed_fields_from_data",
    ),
    "Watson": Application(
        ".",
        "pytest tests",
        "watson/utils.py",
        "return start_time.shift(days=offset)",
        "return start_time.shift(days=-offset)",
        "shifted = start_time.shift(days=offset)\n    return shifted",
        "test_apply_weekday_offset",
    ),
    "markupsafe": Application(
        ".",
        "pytest",
        "src/markupsafe/_speedups.c",
        "*outp++ = '9';",
        "*outp++ = '8';",
        "*outp++ = 0x39;",
        "test_escape",
        "/* Again. */",
    ),
    "postmodern-mono": Application(
        ".",
        "pytest",
        "libs/greeter/postmodern/greeter/__init__.py",
        'msg = say("Hello!")',
        'msg = say("Hello!").split("\\t")[1]',
        'greeting = "Hello!"\n    msg = say(greeting)',
        "test_main",
    ),
}


@contextmanager
def timed(seconds: dict[str, tuple[float, float]], name: str) -> Iterator[None]:
    def now() -> tuple[float, float]:
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    wall, cpu = now()
    yield
    seconds[name] = now()[0] - wall, now()[1] - cpu
    print(f"  {name}: {seconds[name][0]:.1f} s, {seconds[name][1]:.1f} s of CPU", flush=True)


def commit(root: Path) -> None:
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@localhost"]
    subprocess.run(["git", "add", "--all"], cwd=root, check=True)
    subprocess.run(["git", *identity, "commit", "--quiet", "--message=Adopt Forge"], cwd=root, check=True)


def check(root: Path, *options: str) -> tuple[int, dict[str, Any]]:
    done = subprocess.run([FORGE, "check", root, "--base", "HEAD", "--json", *options], capture_output=True)
    report = json.loads(done.stdout)
    for result in (*report["gates"], report["tests"]):
        blocking = [each["message"] for each in result["findings"] if each["blocking"]]
        if blocking or result["status"] == "error":
            print(f"    {result['name']}: {blocking[:3] or result['reason']}")
    reasons = {each["name"]: each["reason"] for each in (*report["gates"], report["tests"], report["behaviour_check"])}
    print(f"    exit {done.returncode}", *(f"{name}: {reasons[name]}" for name in RUN_CODE), sep="\n    ")
    return done.returncode, report


def time_own_tests(root: Path, command: str, seconds: dict[str, tuple[float, float]]) -> bool:
    """In the sandbox, so that the time includes the server's start and the preparation."""
    settings = load_settings(root)
    with tempfile.TemporaryDirectory() as scratch:
        project = discover(root, Path(scratch))
        environment, sandbox = Toolchain(project, ignore).environment(), open_sandbox(settings)
        with timed(seconds, "own tests"):
            return run_line(command, project, environment, sandbox, settings)[0]


def judge(root: Path, application: Application, options: list[str]) -> bool:
    seconds: dict[str, tuple[float, float]] = {}
    with timed(seconds, "init"):
        subprocess.run([FORGE, "init", root, "--ci", "none"], check=True)
    commit(root)
    file = root / application.path
    text = file.read_text()

    def check_with(name: str, replacement: str, *more: str) -> tuple[int, dict[str, Any]]:
        file.write_text(text.replace(application.original, replacement, 1))
        with timed(seconds, name):
            return check(root, *options, *more)

    blocked, report = check_with("regression", application.regression)
    is_named = any(each["blocking"] and application.test in each["message"] for each in report["tests"]["findings"])
    passed, _ = check_with("harmless", application.harmless)
    # The comment keeps the results of the last check from being reused.
    commented = f"{application.harmless}  {application.comment}"
    check_with("static gates", commented, *(f"--skip={name}" for name in RUN_CODE))
    is_green = time_own_tests(root, application.command, seconds)
    wall, cpu = (seconds["harmless"][at] / max(seconds["own tests"][at], seconds["static gates"][at]) for at in (0, 1))
    print(f"  test named: {is_named}; own tests pass: {is_green}; ratio {wall:.2f}, by CPU {cpu:.2f}", flush=True)
    return (blocked, is_named, passed, is_green) == (1, True, 0, True) and wall <= TARGET


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--advisories", required=True)
    parser.add_argument("--only", action="append", choices=list(APPLICATIONS))
    arguments, results = parser.parse_args(), []
    for name in arguments.only or APPLICATIONS:
        print(name, flush=True)
        with tempfile.TemporaryDirectory(prefix="forge-application-") as scratch:
            subprocess.run(["git", "clone", "--quiet", arguments.folder / name, scratch], check=True)
            root = Path(scratch, APPLICATIONS[name].folder).resolve()
            results.append(judge(root, APPLICATIONS[name], ["--advisories", arguments.advisories]))
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
