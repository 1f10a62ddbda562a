"""Planning a refactoring with no tests and no gates behind it, and running a small program in this process."""

import contextlib
import importlib
import io
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

from forge.compiler.modes.refactor.plan import extracted_from, plan
from forge.compiler.stages.request.name_clashes import new_name
from forge.compiler.stages.request.parse import read_refactoring
from forge.compiler.workspace import Workspace
from forge.core.errors import BlockedError
from forge.core.events import ignore
from forge.core.masking import Mask
from forge.core.settings import Settings
from forge.project.index.lookup import find_symbol
from support.command import write

PACKAGE = {"pyproject.toml": "[project]\nname = 'app'\nversion = '1'\n", "app/__init__.py": ""}


@dataclass
class Attempt:
    verdict: str
    """`applied`, `waits` or `refused`."""
    why: str
    files: dict[str, str]
    """The files as they are afterwards, or would be if the doubts were accepted."""


class Program:
    def __init__(self, folder: Path, files: dict[str, str]) -> None:
        self.files, self._scratch = PACKAGE | files, Path(tempfile.mkdtemp(dir=folder))
        session = SimpleNamespace(scratch=self._scratch, listener=ignore, remember=lambda _, __, make: make())
        session.journal = SimpleNamespace(mask=Mask())
        session.job, session.settings = SimpleNamespace(into=False), Settings()
        self.work = Workspace(session, write(self._scratch / "project", self.files))

    def attempt(self, words: str) -> Attempt:
        work, request = self.work, read_refactoring(words)
        if request.kind == "extract":
            symbol, sites = extracted_from(work, request)[0], []
        else:
            sites = work.codebase.sites(symbol := find_symbol(work.codebase.index, request.symbol))
        try:
            if request.kind == "rename":
                request = replace(request, to=new_name(work, symbol, request.to))
            changes, doubts = plan(work, request, symbol, sites)
        except BlockedError as error:
            return Attempt("refused", error.message, self.files)
        why = "; ".join(site.why for site in (*sites, *doubts) if site.why)
        changed = {path: None if data is None else data.decode() for path, data in changes.items()}
        files = {path: text for path, text in (self.files | changed).items() if text is not None}
        return Attempt("waits" if why else "applied", why, files)

    def run(self, files: dict[str, str] | None = None, first: str = "app.main") -> str:
        """What importing `first`, and then `app.main.main()`, print and return. Any module may be the first."""
        root = write(Path(tempfile.mkdtemp(dir=self._scratch)), files or self.files)
        sys.path.insert(0, str(root))
        try:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                importlib.import_module(first)
                print(importlib.import_module("app.main").main())
        finally:
            sys.path.remove(str(root))
            for name in [name for name in sys.modules if name.partition(".")[0] == "app"]:
                del sys.modules[name]
        return printed.getvalue()
