"""A story's tests: written first, seen to fail for want of code, and then locked."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from ....core.findings import Finding
from ....core.text import tail
from ....models.protocol import Reply
from ...coder.attempt import Attempt
from ...formatters import formatted
from ...testing import Verdict
from .node import ModelNode
from .replies import files_in, show_files
from .spec import Story
from .state import ProjectState

_STAND_IN = """

class _Unwritten(type):
    def __getattr__(cls, name):
        if name.startswith("_"):
            raise AttributeError(name)
        raise NotImplementedError(name)

    def __call__(cls, *arguments, **named):
        raise NotImplementedError(cls.__name__)


def __getattr__(name):
    if name.startswith("__") or name in {modules!r}:
        raise AttributeError(name)
    return _Unwritten(name, (Exception,), {{}})
"""
"""Lets tests import what is not written yet, so that each is run, and one that checks nothing is seen to pass."""
_FOR_WANT_OF_CODE = re.compile(r"assert |AssertionError|NotImplementedError|Failed: DID NOT RAISE")
_OLD_INTERFACE = re.compile(r"TypeError|AttributeError|SystemExit")
"""Right too, where the story extends code that is there."""


def write_tests(work: ProjectState, number: int, story: Story) -> list[str]:
    """Locks them, and returns their names."""
    path = f"tests/test_story_{number}.py"

    def values(best: Attempt | None) -> dict[str, object]:
        earlier = best.source if best else ""
        return {"story": story, "number": number, "path": path, "code": show_files(work.code), "earlier": earlier}

    def check(reply: Reply, _best: Attempt | None) -> Attempt:
        files = files_in(reply, path.__eq__, work.locked).files
        faults = [*_gaps(work, story, files[path])] or [
            *_wrong_failures(work, story, files, names_in(path, files[path]))
        ]
        return Attempt(
            show_files(files), tuple(Finding(code="test-unfit", message=each) for each in faults), files=files
        )

    return lock(work, ModelNode(work, f"S{number} tests", "tests", values, check).run().files)


def lock(work: ProjectState, files: Mapping[str, str]) -> list[str]:
    names = [name for path, text in files.items() for name in names_in(path, text)]
    work.locked |= work.session.remember(
        "laid out", files, lambda: formatted(files, work.spec.package, work.session.scratch)
    )
    work.tests += names
    return names


def names_in(path: str, text: str) -> list[str]:
    functions = (node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef))
    return [f"{path}::{node.name}" for node in functions if node.name.startswith("test_")]


def cases_of(name: str, verdicts: Mapping[str, Verdict], missing: Verdict) -> list[Verdict]:
    """A parametrised test has several. One that was skipped or never collected has only `missing`."""
    return [verdict for case, verdict in verdicts.items() if case.partition("[")[0] == name] or [missing]


def _gaps(work: ProjectState, story: Story, text: str) -> Iterator[str]:
    tree = ast.parse(text)
    if any(isinstance(node, ast.ClassDef) and node.name.startswith("Test") for node in tree.body):
        yield "the tests must be plain functions, not methods"
    if not re.search(rf"\b{work.spec.package}\b", text):
        yield f"the tests do not use `{work.spec.package}`"
    for number, criterion in enumerate(story.acceptance, 1):
        if not any(name.startswith(f"::test_{number}_") for name in names_in("", text)):
            yield f"no test is named `test_{number}_…`, for criterion {number}: {criterion}"


def _wrong_failures(work: ProjectState, story: Story, files: Mapping[str, str], names: Sequence[str]) -> Iterator[str]:
    verdicts, missing = work.run({**_stand_ins(work, story), **files}, list(files))
    extends = any(path in work.code for path in story.files)
    for name in names:
        cases, short = cases_of(name, verdicts, missing), name.partition("::")[2]
        if any(each.status == "passed" for each in cases):
            yield f"{short} passes before the story's code is written, so it does not test the story"
        elif wrong := next((each for each in cases if not _is_right_failure(each, extends)), None):
            yield f"{short} fails for another reason than missing code: {wrong.message or tail(wrong.text, 6)}"


def _is_right_failure(verdict: Verdict, extends: bool) -> bool:
    if verdict.status == "not_run":  # In a fixture.
        return "NotImplementedError" in verdict.result.errors and verdict.result.phase != "collect"
    patterns = [_FOR_WANT_OF_CODE, _OLD_INTERFACE] if extends else [_FOR_WANT_OF_CODE]
    return verdict.status == "failed" and any(each.match(verdict.message) for each in patterns)


def _stand_ins(work: ProjectState, story: Story) -> dict[str, str]:
    files = work.files({path: work.code.get(path, "") for path in story.files})
    modules = sorted({part for path in files for part in PurePosixPath(path).with_suffix("").parts})
    return {path: files[path] + _STAND_IN.format(modules=modules) for path in story.files}
