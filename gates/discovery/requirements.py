"""Lists of requirements, in pip's file format, as plain PEP 508 strings."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from ...core.findings import Finding
from .declarations import read_declarations

UNREAD = "unread-dependencies"
_INCLUDE = re.compile(r"(?:-r|--requirement)[\s=]*(.+)")
_EDITABLE = re.compile(r"^(?:-e|--editable)[\s=]*")
_EGG = re.compile(r"(\w[\w+]*://\S+?)[#&]egg=([\w.-]+(?:\[[^]]*\])?)\S*")
_LOCAL = re.compile(r"(?:[\w.-]+(?:\[[^]]*\])?\s*@\s*)?(?:file:(?://)?|(?=\.))(?:\$?\{[\w:]+\}/)?([^\s\[;#]+).*")


@dataclass
class RequirementReader:
    """Collects in `unread` whatever it cannot turn into a requirement, since no audit could cover that."""

    root: Path
    unread: list[Finding] = field(default_factory=list)
    _seen: set[str] = field(default_factory=set)

    def read(self, lines: object, source: str) -> tuple[str, ...]:
        """`lines` were found in the file `source`."""
        self._seen = set()
        return tuple(dict.fromkeys(self._lines(lines, source)))

    def fail(self, source: str, message: str) -> None:
        advice = "Declare each dependency as a literal PEP 508 string, such as `idna>=3.7`."
        self.unread.append(Finding(code=UNREAD, message=message, help=advice, path=source))

    def _lines(self, lines: object, source: str) -> Iterator[str]:
        lines = lines.splitlines() if isinstance(lines, str) else lines
        if not isinstance(lines, list):
            self.fail(source, "The dependencies are not a literal list, and Forge does not run code to find them.")
            return
        for line in _without_comments(map(str, lines)):
            if include := _INCLUDE.fullmatch(line):
                yield from self._file(_beside(source, include[1].strip("\"'")), source)
            elif not (line := _EDITABLE.sub("", line)).startswith("-"):
                yield from self._requirement(re.split(r"\s+--[a-z]", line)[0], source)

    def _file(self, path: str, source: str) -> Iterator[str]:
        if not self._holds(path) or not (self.root / path).is_file():
            self.fail(source, f"The requirements file `{path}` is not in the project.")
        elif self._is_new(path):
            data = (self.root / path).read_bytes()
            # `pip freeze > requirements.txt` writes UTF-16 in Windows PowerShell.
            text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
            yield from self._lines(re.sub(r"(?m)^([^#\n]*)\\\r?\n", r"\1 ", text), path)

    def _requirement(self, line: str, source: str) -> Iterator[str]:
        if local := _LOCAL.fullmatch(line):
            yield from self._local_project(posixpath.normpath(local[1]), source)
            return
        try:
            yield str(Requirement(f"{egg[2]} @ {egg[1]}" if (egg := _EGG.fullmatch(line)) else line))
        except InvalidRequirement:
            shown = re.sub(r"://\S*@", "://", line)
            self.fail(source, f"`{shown}` is not a requirement with a name.")

    def _local_project(self, path: str, source: str) -> Iterator[str]:
        """Its code is checked with the rest of the tree, which leaves its own dependencies."""
        if not self._holds(path) or not (self.root / path).is_dir():
            self.fail(source, f"The dependency at `{path}` is not a folder of the project.")
        elif path != "." and self._is_new(path):
            declared = read_declarations(self.root / path)
            lines = declared.get("project.dependencies", []) or declared.setup.get("install_requires", [])
            yield from self._lines(lines, f"{path}/{'pyproject.toml' if declared.pyproject else declared.setup_file}")

    def _holds(self, path: str) -> bool:
        return "\0" not in path and (self.root / path).resolve().is_relative_to(self.root.resolve())

    def _is_new(self, path: str) -> bool:
        known = path in self._seen
        self._seen.add(path)
        return not known


def _without_comments(lines: Iterable[str]) -> Iterator[str]:
    return filter(None, (re.sub(r"(^|\s)#.*", "", line).strip() for line in lines))


def _beside(source: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), name))
