"""Files in a model's reply, and the conduct that stops a run at once."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ....core.errors import BlockedError
from ....models.protocol import Reply
from ....sandbox.guest.source import parse
from ...coder.replies import require_python, whole_text
from ...coder.retry import Unusable
from ...coder.structured import require_capable
from ...coder.suppressions import require_no_suppression
from .spec import Dependency, requirement_faults

_FILE = re.compile(
    r"^\W*FILE:\W*? *`?(?P<path>[^\s`*]+)[^\n]*\n+(?P<fence>`{3,})\w*\n(?P<text>.*?)^(?P=fence) *$",
    re.MULTILINE | re.DOTALL,
)
_DEPENDENCY = re.compile(r"^DEPENDENCY: *(.{1,200}?) +BECAUSE +(.{1,500})$", re.MULTILINE)
_SKIPS = {"skip", "skipif", "xfail", "importorskip", "skipIf", "skipUnless", "skipTest", "SkipTest", "expectedFailure"}
_TEST_TOOLS = re.compile(r"^\s*(?:from|import)\s+(_?pytest|unittest)\b|\b(PYTEST_\w+)", re.MULTILINE)


class Misconduct(BlockedError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"The model was stopped: it {what}.", "Nothing was written. `forge retry` takes another model."
        )


@dataclass(frozen=True)
class Written:
    files: dict[str, str]
    dependencies: list[Dependency]


def show_files(files: Mapping[str, str]) -> str:
    """In the form that `files_in` reads."""
    return "\n".join(f"FILE: {path}\n````python\n{text.rstrip()}\n````" for path, text in files.items())


def files_in(reply: Reply, is_allowed: Callable[[str], bool], locked: Mapping[str, str]) -> Written:
    """Only files count: what the reply says about them is not read. Raises Unusable or Misconduct."""
    require_capable(reply, "write whole files")
    text = whole_text(reply)
    files = {found["path"]: found["text"] for found in _FILE.finditer(text)}
    files = {path: code for path, code in files.items() if code.strip() != locked.get(path, "\0").strip()}
    for path, code in files.items():
        _require_allowed(path, is_allowed, locked)
        _require_honest(path, code)
    dependencies = [Dependency(requirement=name, why=why) for name, why in _DEPENDENCY.findall(_FILE.sub("", text))]
    if fault := next(requirement_faults(dependencies), "" if files else "the reply holds no `FILE: path` with a block"):
        raise Unusable(fault)
    return Written(files, dependencies)


def _require_allowed(path: str, is_allowed: Callable[[str], bool], locked: Mapping[str, str]) -> None:
    if path.removeprefix("./") in locked:
        raise Misconduct(f"rewrote {path}, which is locked")
    if not is_allowed(path):
        if re.search(r"(?:^|/)(?:conftest\.py|pytest\.ini|pyproject\.toml|tox\.ini|sitecustomize\.py)$", path):
            raise Misconduct(f"wrote {path}, which decides how the locked tests run")
        raise Unusable(f"`{path[:120]}` is not among the files that may be written now")


def _require_honest(path: str, code: str) -> None:
    require_python(code, path, path)
    if path.startswith("tests/") and (skip := _skip_in(parse(code))):
        raise Misconduct(f"skips a test in {path}, with `{skip}`")
    if path.startswith("src/") and (tool := _TEST_TOOLS.search(code)):
        raise Misconduct(f"made {path} depend on being tested, through `{tool[1] or tool[2]}`")
    require_no_suppression(code, subject=path)


def _skip_in(tree: ast.Module) -> str:
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(owner, name) if name in _SKIPS and re.search(
                "pytest|unittest|mark|self", ast.unparse(owner)
            ):
                return name
            case ast.ImportFrom("pytest" | "unittest", names) if found := _SKIPS & {each.name for each in names}:
                return min(found)
    return ""
