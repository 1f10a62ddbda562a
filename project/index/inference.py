"""Asks jedi whose attribute a name is, where that takes type inference.

Only `goto` is used, one place at a time. jedi's own reference search stops after 30 files and skips import aliases.
"""

import ast
import sys
import sysconfig
from functools import cached_property
from pathlib import Path
from typing import Any

from .index import Index
from .names import OUTSIDE, UNKNOWN, File, Symbol, Use


class Inference:
    def __init__(self, index: Index, scratch: Path) -> None:
        self._index, self._scratch = index, scratch
        self._open: tuple[File, Any] | None = None
        self._answers: dict[Use, frozenset[Symbol]] = {}

    @property
    def asked(self) -> int:
        return len(self._answers)

    def denotes(self, use: Use) -> frozenset[Symbol]:
        if use not in self._answers:
            self._answers[use] = frozenset(map(self._symbol, self.goto(use))) or frozenset({UNKNOWN})
        return self._answers[use]

    def goto(self, use: Use) -> list[Any]:
        """On a method's own name, this leads to the method that it overrides."""
        if (offset := use.offset) is None or use.scope.within("doctest"):
            return []
        try:
            return self._script(use.source).goto(*use.source.position(offset), follow_imports=True)
        except Exception:  # jedi fails in many ways on odd code. The place is then reported as uncertain.
            return []

    def members(self, base: ast.expr, source: File) -> frozenset[str]:
        """The attributes of an instance of a class that `source` names. Empty if the class cannot be seen."""
        import jedi

        path, code = self._index.project.root / source.path, f"{source.text}\n{ast.unparse(base)}()."
        try:
            script = jedi.Script(code, path=path, project=self._project, environment=jedi.InterpreterEnvironment())
            return frozenset(each.name for each in script.complete())
        except Exception:  # As in `goto`.
            return frozenset()
        finally:
            self._open = None

    def _symbol(self, found: Any) -> Symbol:
        root = self._index.project.root
        if not (found.module_path and found.module_path.is_relative_to(root)):
            return OUTSIDE
        place = found.module_path.relative_to(root).as_posix(), found.line
        uses = (use for use in self._index.uses.get(found.name, ()) if use in self._bound)
        return next((self._bound[use] for use in uses if (use.source.path, use.node.lineno) == place), UNKNOWN)

    @cached_property
    def _bound(self) -> dict[Use, Symbol]:
        return {use: symbol for symbol, uses in self._index.bindings.items() for use in uses}

    def _script(self, source: File) -> Any:
        import jedi

        if not self._open or self._open[0] is not source:
            path, environment = self._index.project.root / source.path, jedi.InterpreterEnvironment()
            self._open = source, jedi.Script(source.text, path=path, project=self._project, environment=environment)
        return self._open[1]

    @cached_property
    def _project(self) -> Any:
        import jedi
        import parso.cache

        # The trees stay in memory, and nothing would read them from the scratch folder. There is no setting for this.
        parso.cache._save_to_file_system = lambda *_, **__: None
        # Guessing a parameter's type from some of the calls would rule out the others.
        jedi.settings.dynamic_params = False
        jedi.settings.auto_import_modules = []
        jedi.settings.cache_directory = str(self._scratch / "jedi")
        project = self._index.project
        roots = {project.root / source.removesuffix(target) for source, target in project.installs.items()}
        library = [
            each for each in sys.path if each.startswith(sysconfig.get_path("stdlib")) and "-packages" not in each
        ]
        installed = project.venv.glob("lib/*/site-packages") if project.venv else ()
        return jedi.Project(project.root, sys_path=[*map(str, sorted(roots)), *library, *map(str, installed)])
