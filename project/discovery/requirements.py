"""Lists of requirements, in pip's file format, as plain PEP 508 strings."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ...core.findings import Finding

UNREAD = "unread-dependencies"
_INCLUDE = re.compile(r"(?:-r|--requirement)[\s=]*(.+)")
_EDITABLE = re.compile(r"^(?:-e|--editable)[\s=]*")
_EGG = re.compile(r"(\w[\w+]*://\S+?)[#&]egg=([\w.-]+(?:\[[^]]*\])?)\S*")
_BY_PATH = re.compile(
    r"(?:(?P<name>[\w.-]+)\s*(?P<extras>\[[^]]*\])?\s*@\s*)?(?P<path>[^\[;#@]+?)(?P<more>\[[^]]*\])?"
    r"(?:#egg=(?P<egg>[\w.-]+)(?P<last>\[[^]]*\])?[^\s;]*)?\s*(?P<marker>;.*)?"
)
_PATH = re.compile(r"file:.*|[./$\{].*|[^:<>=!~]*(/[^:]*|\.whl|\.zip|\.tar\.gz)")
_ROOT = re.compile(r"^(?:file:(?://)?)?(?:/?\$?\{(?:PROJECT_ROOT|PWD|root((?::parent)*)(?::\w+)?)\}/?)?")
"""A URL's scheme, and the words of PDM, Rye, pip and Hatch for the project's folder."""


@dataclass
class RequirementReader:
    """Collects in `unread` whatever it cannot turn into a requirement, since no audit could cover that."""

    root: Path
    name_at: Callable[[str], str] = lambda _path: ""
    """The name of the project at a path from `root`, or nothing if it is to be left out."""
    unread: list[Finding] = field(default_factory=list)
    paths: dict[str, str] = field(default_factory=dict)
    """For each requirement that was given by a path: its canonical name, and that path from `root`."""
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
            elif not (bare := _EDITABLE.sub("", line)).startswith("-"):
                yield from self._requirement(re.split(r"\s+--[a-z]", bare)[0], source, editable=bare != line)

    def _file(self, path: str, source: str) -> Iterator[str]:
        if not self._holds(path) or not (self.root / path).is_file():
            self.fail(source, f"The requirements file `{path}` is not in the project.")
        elif path not in self._seen:
            self._seen.add(path)
            data = (self.root / path).read_bytes()
            # `pip freeze > requirements.txt` writes UTF-16 in Windows PowerShell.
            text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
            yield from self._lines(re.sub(r"(?m)^([^#\n]*)\\\r?\n", r"\1 ", text), path)

    def _requirement(self, line: str, source: str, *, editable: bool) -> Iterator[str]:
        parts = _BY_PATH.fullmatch(re.sub(r"""^["'](.*?)["']""", r"\1", line))
        if parts and (_PATH.fullmatch(parts["path"]) or (editable and ":" not in parts["path"])):
            named = self._by_name(parts, source)
        else:
            named = f"{egg[2]} @ {egg[1]}" if (egg := _EGG.fullmatch(line)) else line
        try:
            if named:
                yield str(Requirement(named))
        except InvalidRequirement:
            shown = re.sub(r"://\S*@", "://", line)
            self.fail(source, f"`{shown}` is not a requirement with a name.")

    def _by_name(self, parts: re.Match[str], source: str) -> str:
        path = self._path(parts["path"], source)
        if not (found := self.name_at(path)):
            return ""
        name = parts["name"] or parts["egg"] or found
        self.paths |= {found: path, canonicalize_name(name): path}
        return name + (parts["extras"] or parts["more"] or parts["last"] or "") + (parts["marker"] or "")

    def _path(self, written: str, source: str) -> str:
        """pip starts a path from where it is run: nearly always the root, and else the file's folder."""
        written = unquote(written) if written.startswith("file:") else written
        path = posixpath.normpath(_ROOT.sub(lambda root: "../" * (root[1] or "").count(":"), written, count=1))
        present = (each for each in (path, _beside(source, path)) if self._holds(each) and (self.root / each).exists())
        return next(present, path)

    def _holds(self, path: str) -> bool:
        return "\0" not in path and (self.root / path).resolve().is_relative_to(self.root.resolve())


def _without_comments(lines: Iterable[str]) -> Iterator[str]:
    return filter(None, (re.sub(r"(^|\s)#.*", "", line).strip() for line in lines))


def _beside(source: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), name))
