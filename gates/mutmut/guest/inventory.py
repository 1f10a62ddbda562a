"""Step: list the functions of `modules`."""

from __future__ import annotations

import ast
import re
from collections import Counter
from pathlib import Path
from typing import Iterator

from ....project.guest.syntax import fingerprint, identifiers_in, outermost, statements
from ....sandbox.guest.protocol import Guest
from ....sandbox.guest.source import PARSE_ERRORS, first_line, is_prose, last_name
from .records import FileFunctions, Function, InventoryJob

_DEFERRING = {"FunctionDef", "AsyncFunctionDef", "Lambda", "GeneratorExp", "Yield", "YieldFrom"}
_LOGIC = {
    *("If", "IfExp", "Match", "Try", "TryStar", "Assert", "For", "AsyncFor", "While", "comprehension"),
    *("Compare", "BoolOp", "Not", "BinOp", "AugAssign"),
}
_TAKING = ("setdefault", "pop", "popleft", "popitem")
"""Methods that change their receiver and are called for their result."""


def run(job: InventoryJob, guest: Guest[FileFunctions]) -> None:
    for path, module in job.modules.items():
        try:
            guest.emit(FileFunctions(path, list(_functions(Path(guest.tree.root), path, module))))
        except PARSE_ERRORS as error:
            cause = getattr(error, "msg", str(error)) or type(error).__name__
            guest.emit(FileFunctions(path, error=cause, line=getattr(error, "lineno", 0) or 0))


def _functions(root: Path, path: str, module: str) -> Iterator[Function]:
    seen: Counter[str] = Counter()
    for node, around in outermost(ast.parse((root / path).read_bytes())):
        if _only_declares(node, around):
            continue
        names = [*(outer.name for outer in around if isinstance(outer, ast.ClassDef)), node.name]
        mangled = "\u01c1".join(["x", *names]) if names[1:] else f"x_{node.name}"
        seen[mangled] += 1
        yield Function(
            # A property's setter, or the `def` under `else`, shares its name with an earlier function.
            key=f"{module}.{mangled}" + (f"__{seen[mangled]}" if seen[mangled] > 1 else ""),
            module=module,
            path=path,
            symbol=".".join(names),
            start=first_line(node),
            line=node.lineno,
            end=node.end_lineno,
            fingerprint=fingerprint(node),
            memoised=_is_memoised(node),
            typed=_is_typed(node),
            uses=sorted(identifiers_in(node)),
            statements=list(statements(node)),
            raises=[last_name(each.exc) for each in ast.walk(node) if isinstance(each, ast.Raise)],
            has_logic=_has_logic(node.body),
            stores=any(map(_stores, ast.walk(node))),
            defers=_defers(node),
        )


def _has_logic(body: list[ast.stmt]) -> bool:
    return any(type(each).__name__ in _LOGIC for statement in body for each in ast.walk(statement))


def _stores(node: ast.AST) -> bool:
    """A call whose result is dropped is made for its effect."""
    if isinstance(node, (ast.Attribute, ast.Subscript)):
        return not isinstance(node.ctx, ast.Load) or getattr(node, "attr", "") in _TAKING
    if isinstance(node, ast.Expr):
        return isinstance(node.value, (ast.Call, ast.Await))
    return isinstance(node, (ast.Global, ast.Nonlocal, ast.AugAssign))


def _defers(function: ast.FunctionDef) -> bool:
    inner = (each for each in ast.walk(function) if each is not function)
    return isinstance(function, ast.AsyncFunctionDef) or any(type(each).__name__ in _DEFERRING for each in inner)


def _only_declares(node: ast.FunctionDef, around: tuple[ast.AST, ...]) -> bool:
    """An overload, an abstract or protocol method, or a stub for type checkers: its defaults are never used."""
    if not all(is_prose(statement) or isinstance(statement, ast.Pass) for statement in node.body):
        return False
    bases = [base for outer in around for base in getattr(outer, "bases", ())]
    marks = {name for mark in [*node.decorator_list, *bases] for name in identifiers_in(mark)}
    return bool(marks & {"overload", "abstractmethod", "Protocol"}) or ast.If in map(type, around)


def _is_memoised(node: ast.FunctionDef) -> bool:
    return any(re.search("cache|memo", name) for mark in node.decorator_list for name in identifiers_in(mark))


def _is_typed(node: ast.FunctionDef) -> bool:
    return all(each.annotation or each.arg == "self" for each in ast.walk(node.args) if isinstance(each, ast.arg))
