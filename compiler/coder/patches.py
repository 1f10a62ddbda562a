"""A model's search-and-replace patches, laid over the project."""

import re
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import BaseModel, StringConstraints

from ..workspace import Changes, Workspace
from .replies import MAX_CODE, require_python
from .retry import Unusable
from .secrets import require_secrets_kept
from .structured import Line
from .suppressions import require_no_suppression

_PLAIN_PATH = re.compile(r"(?:\w[\w.-]*/)*\w[\w.-]*\.(?:pyi?|md|rst)", re.ASCII)
_STEERING = {"setup.py", "sitecustomize.py", "usercustomize.py", "pytest.py"}
"""These decide how the project is installed, or how its tests run."""

_Text = Annotated[str, StringConstraints(max_length=MAX_CODE)]


class Patch(BaseModel, extra="forbid"):
    path: Line
    old: _Text = ""
    """Text that the file holds exactly once. Without it, `new` goes at the end of the file, which may be new."""
    new: _Text


def apply_patches(work: Workspace, patches: Sequence[Patch], require_allowed: Callable[[str], None]) -> Changes:
    """Each patch sees the result of those before it. Raises Unusable, as `require_allowed` does for a path."""
    texts: dict[str, str] = {}
    for patch in patches:
        require_writable(work, patch.path)
        require_allowed(patch.path)
        texts[patch.path] = _patched(texts.get(patch.path, work.text(patch.path)), patch)
    for path, text in texts.items():
        if is_python(path):
            require_python(text, path, path)
            require_no_suppression(text, work.text(path), path)
    require_secrets_kept(work, texts)
    return work.written(texts, work.project.sources[0])


def is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi"))


def require_writable(work: Workspace, path: str) -> None:
    """Raises Unusable unless `path` is a file of code or prose that lies in the project, or could."""
    if not _PLAIN_PATH.fullmatch(path):
        raise Unusable(f"`{path[:120]}` is not the plain, relative path of a .py, .pyi, .md or .rst file")
    place = work.folder / path
    if PurePosixPath(path).name in _STEERING:
        raise Unusable(f"{path} decides how the project is installed or tested, so a model may not write it")
    if place.resolve() != place:
        raise Unusable(f"{path} goes through a link")
    if path not in work.project.files and (place.exists() or any(each.is_file() for each in place.parents)):
        raise Unusable(f"{path} is taken by something that is no file of the project")


def _patched(text: str, patch: Patch) -> str:
    old, new = (each.replace("\r\n", "\n") for each in (patch.old, patch.new))
    if not old:
        gap = "\n\n\n" if is_python(patch.path) and not new.strip("\n")[:1].isspace() else "\n\n"
        return gap.join(filter(None, (text.rstrip("\n"), new.strip("\n")))) + "\n"
    if (found := text.count(old)) != 1:
        how = f"{found} times: give more of the lines around it" if found else "nowhere: copy it exactly"
        raise Unusable(f"{patch.path} holds the text `{old.strip()[:80]}` {how}")
    return text.replace(old, new)
