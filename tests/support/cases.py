"""Data files of inputs, each with its exact output.

A file has a head that all its cases share, and then cases: `=== title`, the input, a line `---`, and the output.
`UPDATE_CASES=1 pytest FILE` writes what the code gives now. Read the diff before you commit it.
"""

import difflib
import os
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

_CASE = re.compile(r"^=== ([^\n]+)\n(.*?)^---\n(.*?)(?=^=== |\Z)", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Case:
    path: Path
    title: str
    head: str
    given: str
    expected: str

    @property
    def text(self):
        return self.head + self.given

    def check(self, lines):
        found = "\n".join(line.rstrip() for line in "\n".join(lines).strip().split("\n"))
        if os.environ.get("UPDATE_CASES"):
            self._update(found)
        elif found != self.expected:
            changes = difflib.unified_diff(self.expected.split("\n"), found.split("\n"), self.path.name, lineterm="")
            pytest.fail("\n".join(changes), pytrace=False)

    def _update(self, found):
        def replace(case):
            return f"=== {case[1]}\n{case[2]}---\n{found}\n\n" if case[1] == self.title else case[0]

        self.path.write_text(_CASE.sub(replace, self.path.read_text("utf-8")).rstrip() + "\n", "utf-8")


def each_case(beside, name):
    """Runs a test on each case of `cases/NAME.cases`, in the folder of the file `beside`."""
    path = Path(beside).parent / "cases" / f"{name}.cases"
    text = path.read_text("utf-8")
    head = text[: text.index("=== ")]
    found = [Case(path, title, head, given, expected.strip()) for title, given, expected in _CASE.findall(text)]
    titles = {case.title for case in found}
    assert len(titles) == len(re.findall("^=== ", text, re.MULTILINE)), (
        f"{path}: a title repeats, or a `---` is missing"
    )
    return pytest.mark.parametrize("case", found, ids=[case.title for case in found])


def without_docstring(source, function):
    """An operation's docstring only repeats the rules of the case."""
    return re.sub(rf'(?ms)^(def {function}\([^\n]*\n)    """.*?"""\n', r"\1", source)
