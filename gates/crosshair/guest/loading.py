"""Import a project's file, and be sure that it is that file and not another of its name."""

from __future__ import annotations

import importlib
import inspect
import os
import sys
from collections.abc import Sequence
from functools import reduce
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

from ....sandbox.guest.fork import limit_cpu
from .forks import Report
from .records import Request, RuleItem

_IMPORT_SECONDS = 30


def enter(request: Request) -> None:
    """Only now, in the fork, does the project come onto the path: its `json.py` must not be the tools' `json`."""
    limit_cpu(max(_IMPORT_SECONDS, request.limit))
    os.chdir(request.tree.root)
    sys.argv[:] = ["forge"]
    sys.path[:0] = request.tree.import_roots


def forget(request: Request) -> None:
    """Make the next import of the project start from nothing."""
    for name, module in list(sys.modules.items()):
        if _file_of(module).startswith(request.tree.root):
            del sys.modules[name]


def names_of(path: str) -> dict[str, Any]:
    """The globals of a file, if it has been imported."""
    return next((vars(module) for module in list(sys.modules.values()) if _file_of(module) == path), {})


def _file_of(module: object) -> str:
    # Not by `getattr`, which a lazy module would answer by importing more.
    return str(inspect.getattr_static(module, "__file__", ""))


def import_shipped(name: str, roots: Sequence[str]) -> ModuleType | None:
    """None if the project has no such module, whatever else is installed under that name."""
    if not _is_shipped(name, roots):
        return None
    top = name.partition(".")[0]
    for loaded in [loaded for loaded in sys.modules if loaded.partition(".")[0] == top]:
        del sys.modules[loaded]
    module = importlib.import_module(name)
    return module if any(Path(getattr(module, "__file__", "") or "/").is_relative_to(root) for root in roots) else None


def _is_shipped(name: str, roots: Sequence[str]) -> bool:
    places = [Path(root, *name.split(".")) for root in roots]
    return any((place / "__init__.py").is_file() or place.with_suffix(".py").is_file() for place in places)


def load(path: str, name: str, roots: Sequence[str]) -> ModuleType:
    """`name` is empty for a script, whose neighbours are importable as when it is run."""
    module = import_shipped(name, roots) if name else None
    if module and module.__file__ == path:
        return module
    sys.path.insert(0, str(Path(path).parent))
    loader = SourceFileLoader("_forge_script", path)
    spec = spec_from_loader(loader.name, loader)
    assert spec
    module = sys.modules[loader.name] = module_from_spec(spec)
    loader.exec_module(module)
    return module


def locate(request: Request, rule: RuleItem, report: Report) -> Any:
    """The rule's function, if there is one. Reports its `definition`, or what is `missing`."""
    enter(request)
    module = import_shipped(rule.module, request.tree.import_roots)
    if missing := [name for name in rule.names if _member(module, name) is None]:
        report(missing=missing)
        return None
    operation = _member(module, rule.operation)
    code = getattr(inspect.unwrap(operation), "__code__", None)
    report(definition=(code.co_filename, code.co_firstlineno) if code else ("", 0))
    return operation


def _member(module: object, dotted: str) -> Any:
    return reduce(lambda owner, name: getattr(owner, name, None), dotted.split("."), module)
