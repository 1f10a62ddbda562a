"""Scripted gates and a scripted sandbox, for tests of the gates' engine that run no tool."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from forge.core.errors import UsageError
from forge.core.findings import Finding
from forge.gates import GateResult, Report
from forge.gates.protocol import Outcome
from forge.project.model import Manifest, Project
from forge.sandbox.command import Command, Completed
from forge.sandbox.environments import Environment
from support.command import write

FAULT = Finding(code="X1", message="Wrong.", path="a.py", line=1)


def seeing(summary="1 file", **fields):
    return lambda _context: Outcome(summary=summary, **fields)


def raising(error):
    def run(*_arguments):
        raise error

    return run


def result_of(report: Report, name="bandit") -> GateResult:
    return next(result for result in report.results if result.name == name)


def refusal(function, *arguments, kind=UsageError, **options) -> tuple[str, str]:
    """The message and the help of the error that the call raises."""
    with pytest.raises(kind) as raised:
        function(*arguments, **options)
    return raised.value.message, raised.value.help


def project_of(root: Path, files: dict[str, str | bytes]) -> Project:
    """A project of scripts, made without discovery."""
    write(root, files)
    scripts = tuple(path for path in files if path.endswith(".py"))
    return Project(root=root, files=tuple(files), modules={}, scripts=scripts, tests=(), manifest=Manifest())


def environment_of(site: Path, files: dict[str, str], **fields) -> Environment:
    """This Python, with `files` as its site-packages."""
    site.mkdir(parents=True, exist_ok=True)
    return Environment(Path(sys.executable), sys.version_info[:2], (write(site, files),), (), "key", **fields)


@dataclass(eq=False)
class ScriptedSandbox:
    name: str = "scripted"
    timed_out: bool = False
    commands: list[Command] = field(default_factory=list)
    cancelled: bool = False

    def run(self, command: Command) -> Completed:
        self.commands.append(command)
        return Completed(0, "done", "", self.timed_out)

    def cancel(self) -> None:
        self.cancelled = True
