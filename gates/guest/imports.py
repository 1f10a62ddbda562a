"""A file's imports, and the circumstances of each."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...sandbox.guest.source import Function, base_name

_MISSING = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}


@dataclass(frozen=True)
class Import:
    node: ast.Import | ast.ImportFrom | ast.Call
    name: str
    """Dotted, to the imported member. It starts with a dot if the import is relative."""
    optional: bool = False
    """The code carries on if the import fails."""
    typing_only: bool = False
    by_version: bool = False
    """It is in a branch for some versions of Python, or a fallback for a failed import."""

    @property
    def top(self) -> str:
        return self.name.partition(".")[0]


def imports(node: ast.AST) -> Iterator[Import]:
    for name in _names(node):
        assert isinstance(node, ast.Import | ast.ImportFrom | ast.Call)
        yield Import(node, name)
    for child in ast.iter_child_nodes(node):
        for found in imports(child):
            yield replace(found, **_circumstances(node, child))


def _names(node: ast.AST) -> list[str]:
    match node:
        case ast.Import(names=names):
            return [alias.name for alias in names]
        case ast.ImportFrom(module=module, names=names, level=level):
            return ["." * level + ".".join(filter(None, (module, alias.name))) for alias in names]
        case ast.Call(args=[ast.Constant(str(name)), *_]) if base_name(node) in {"__import__", "import_module"}:
            return [name]
    return []


def _circumstances(parent: ast.AST, child: ast.AST) -> dict[str, bool]:
    if isinstance(parent, ast.If):
        return _branch(parent, child)
    if isinstance(parent, ast.ExceptHandler) and _catches(parent.type):
        return {"by_version": True}
    return {"optional": True} if _tolerates(parent, child) and not isinstance(child, Function) else {}


def _branch(parent: ast.If, child: ast.AST) -> dict[str, bool]:
    if base_name(parent.test) == "TYPE_CHECKING" and child in parent.body:
        return {"typing_only": True}
    return {"by_version": True} if "version_info" in ast.unparse(parent.test) else {}


def _tolerates(parent: ast.AST, child: ast.AST) -> bool:
    match parent:
        case ast.Try(body=body, handlers=handlers) if child in body:
            handler = next((handler for handler in handlers if _catches(handler.type)), None)
            return handler is not None and not isinstance(handler.body[-1], ast.Raise)
        case ast.With(items=[ast.withitem(context_expr=ast.Call(args=kinds) as call), *_]):
            return base_name(call) == "suppress" and _catches(ast.Tuple(kinds))
    return False


def _catches(kinds: ast.expr | None) -> bool:
    return kinds is None or any(base_name(kind) in _MISSING for kind in ast.walk(kinds))
