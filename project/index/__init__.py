"""What a change to one symbol can reach. The project is read and never run."""

import tempfile
from pathlib import Path

from ...core.errors import UsageError
from ...core.masking import Mask
from ..discovery import discover
from ..secrets import learn_project
from .codebase import Codebase
from .lookup import find_symbol
from .results import Impact


def impact(symbol: str, folder: str | Path = ".") -> Impact:
    """The references, transitive callers and covering tests of `symbol` in the working tree."""
    if not Path(folder).is_dir():
        raise UsageError(f"{folder} is not a folder.", "Name the project's folder with --workdir.")
    with tempfile.TemporaryDirectory(prefix="forge-impact-") as name:
        scratch = Path(name).resolve()
        project = discover(Path(folder).resolve(), scratch / "project")
        codebase = Codebase(project, scratch)
        return learn_project(Mask(), project).hide(codebase.impact(find_symbol(codebase.index, symbol)))
