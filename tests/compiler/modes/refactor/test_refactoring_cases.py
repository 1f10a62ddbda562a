"""Each way in which a refactoring can change a result, beside a harmless twin. The cases are in refactorings.txt."""

import re
from pathlib import Path

import pytest

from support.refactorings import Program

CASES = re.findall(
    r"(?ms)^=== ([^\n]*)\n(.*?)(?=^===|\Z)", Path(__file__).with_name("refactorings.txt").read_text("utf-8")
)


def files_of(code):
    first, *rest = re.split(r"(?m)^--- (\w+)\n", code)
    return {"app/main.py": first} | {f"app/{name}.py": text for name, text in zip(rest[::2], rest[1::2], strict=True)}


@pytest.mark.parametrize(("heading", "code"), CASES, ids=[heading for heading, _ in CASES])
def test_a_refactoring_keeps_the_result_or_is_not_applied(tmp_path, heading, code):
    request, verdict, words = heading.split(" | ", 2)
    program = Program(tmp_path, files_of(code))
    before, attempt = program.run(), program.attempt(request)
    code = "".join(attempt.files.values())
    assert attempt.verdict == verdict, attempt.why or code
    assert words in (attempt.why or code)
    if verdict == "applied":
        assert program.run(attempt.files) == before
