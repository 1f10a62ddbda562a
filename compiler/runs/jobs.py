"""What the user asked for, checked before a run is recorded."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from ...core.errors import UsageError
from ...core.files import read_text
from ...core.hashing import sha256

MAX_TEXT = 20_000
"""Characters in an intent, an answer or feedback."""
MAX_FILE = 200_000
"""Characters in a plan or a model's reply."""
MAX_PAGE = 20_000
"""Bytes in the page of `--from`."""

Kind = Literal["compile", "edit", "new", "plan"]


class Job(BaseModel, frozen=True):
    kind: Kind = "compile"
    intent: str = ""
    rules: str | None = None
    rules_path: str = ""
    source: str | None = None
    """The text of a ticket or a policy page."""
    source_path: str = ""
    plan: str | None = None
    """For an edit: the plan that it carries out."""
    context: tuple[Path, ...] = ()
    """For `new`: files and folders that the model is shown."""
    output: Path | None = None
    """For `plan`: where it is saved."""
    into: bool = False
    """For `compile`: the working folder holds a project, to which the module is added."""
    folder: Path
    """Where the command was given."""
    auto_approve: bool = False
    answers: tuple[str, ...] = ()

    @property
    def builds(self) -> bool:
        """Whether the working folder is a new project's, and not one that exists."""
        return self.kind in ("compile", "new") and not self.into

    @property
    def untouched(self) -> str:
        """What the user is told of their folder when the run is blocked."""
        return "Nothing was written." if self.builds else "Nothing was changed."

    @property
    def source_sha256(self) -> str:
        return "" if self.source is None else sha256(self.source)


def compile_job(
    intent: str | None, rules: str | Path | None, edit: str | None, plan: str | Path | None
) -> dict[str, Any]:
    from ...rules.load import read

    if (intent is None) == (rules is None and edit is None and plan is None) or (plan and rules):
        ways = 'forge compile "INTENT", --from FILE, --rules FILE, --edit "CHANGE" or --edit --plan FILE.'
        raise UsageError("Give either an intent or a rules file, or else an edit.", ways)
    if plan is not None:
        return _plan_job(Path(plan), edit)
    given = {} if rules is None else {"rules": read(Path(rules)), "rules_path": str(rules)}
    if edit is not None:
        return given | {"kind": "edit", "intent": require_text("intent", edit)}
    return given or {"intent": require_text("intent", str(intent))}


def page_job(path: Path, *others: object) -> dict[str, Any]:
    """`others` are the other ways to start a compile, none of which may be given."""
    if any(other is not None for other in others):
        raise UsageError("--from takes the place of an intent, --rules, --edit and --plan.", "Give only one of them.")
    return {"source": read_text(path, MAX_PAGE), "source_path": require_text("path", str(path.absolute()))}


def require_project(into: str | Path, *others: object) -> Path:
    """`others` are the options that name or change another project, none of which may be given."""
    if any(other is not None for other in others):
        raise UsageError("--into does not go with --workdir, --edit or --plan.", "Give only one of them.")
    if not Path(into).is_dir():
        raise UsageError(f"{into} is not a folder.", "Name a project that exists, or start one with --workdir.")
    return Path(into)


def require_existing(paths: Sequence[str | Path]) -> tuple[Path, ...]:
    for path in map(Path, paths):
        if not path.exists():
            raise UsageError(f"{path} does not exist.", "Correct the path.")
    return tuple(Path(path).resolve() for path in paths)


def require_text(what: str, text: str, limit: int = MAX_TEXT) -> str:
    if not text.strip():
        raise UsageError(f"The {what} is empty.", "Say in a sentence or two what you want.")
    if len(text) > limit:
        raise UsageError(f"The {what} has {len(text):,} characters; the limit is {limit:,}.", "Shorten or split it.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise UsageError(f"The {what} is not valid UTF-8.", "Check the terminal's or the file's encoding.") from error
    return text


def _plan_job(path: Path, edit: str | None) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            plan = require_text("plan", file.read(MAX_FILE + 1), MAX_FILE)
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} cannot be read: {error}.", "Name a UTF-8 file that `forge plan` wrote.") from error
    return {"kind": "edit", "intent": require_text("intent", edit or f"Carry out {path.name}"), "plan": plan}
