"""What the model is shown of the user's files: a file's text, and a folder's outline."""

import ast
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ....core.errors import UsageError
from ....core.masking import Mask
from ....core.secrets import redacted
from ....project.discovery import discover
from ....project.model import Project
from ....project.secrets import learn_project
from ....sandbox.guest.source import FUNCTIONS

MOST = 40_000
"""Characters in all."""


def read_context(paths: Sequence[Path], scratch: Path, mask: Mask) -> dict[str, str]:
    """By the file's or the folder's name. Their secrets get no placeholders, so none can reach the new project."""
    found = {
        path.name: redacted(mask.erase(_outline(path, scratch, mask) if path.is_dir() else _text(path)))
        for path in paths
    }
    if (size := sum(map(len, found.values()))) > MOST:
        raise UsageError(
            f"The context has over {size:,} characters; the limit is {MOST:,}.", "Give a part, or a sample."
        )
    return found


def _text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MOST + 1)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"{path} cannot be read as UTF-8 text: {error}.", "Save it as UTF-8, or leave it out."
        ) from error


def _outline(folder: Path, scratch: Path, mask: Mask) -> str:
    with tempfile.TemporaryDirectory(dir=scratch) as copy:
        project = discover(folder, Path(copy))
        learn_project(mask, project)
        lines = [line for path in project.files for line in (path, *_definitions(project, path))]
    text = "\n".join(lines)
    return text if len(text) <= MOST // 2 else f"{text[: MOST // 2]}\n(The rest is left out.)"


def _definitions(project: Project, path: str) -> Iterator[str]:
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.parse(project.source(path)).body if path in project.modules else ():
            if isinstance(node, FUNCTIONS):
                yield f"  def {node.name}({ast.unparse(node.args)})"
            elif isinstance(node, ast.ClassDef):
                yield f"  class {node.name}"
