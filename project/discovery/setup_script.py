"""The arguments of `setup()` that can be told from the text of setup.py. One that cannot is None."""

import ast
from collections import Counter
from collections.abc import Mapping
from typing import Any

from ...sandbox.guest.source import last_name

_Names = Mapping[str, ast.expr]


def setup_arguments(tree: ast.Module) -> dict[str, Any]:
    names = _constants(tree)
    calls = [node for node in ast.walk(tree) if last_name(node) == "setup" and isinstance(node, ast.Call)]
    arguments: dict[str, Any] = {}
    for keyword in (keyword for call in calls for keyword in call.keywords):
        value = _value(keyword.value, names)
        if keyword.arg:
            arguments[keyword.arg] = value
        else:
            arguments |= value if isinstance(value, dict) else {"install_requires": None}
    if arguments.get("install_requires", ()) is None:
        arguments["install_requires"] = _files_read(tree)
    return arguments | _search_folder(tree, names)


def _constants(tree: ast.Module) -> _Names:
    """The names that are assigned once, at the top level, and never changed."""
    changes = Counter(name for node in ast.walk(tree) if (name := _changed_name(node)))
    assigned = {}
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                assigned[name] = value
    return {name: value for name, value in assigned.items() if changes[name] == 1}


def _changed_name(node: ast.AST) -> str:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()):
            return name
        case ast.Attribute(value=ast.Name(id=name), attr="append" | "extend" | "insert" | "update"):
            return name
    return ""


def _value(node: ast.expr | None, names: _Names) -> Any:
    match node:
        case ast.Constant(value=str() as text):
            return text
        case ast.Name(id=name) if name in names:
            return _value(names[name], {key: value for key, value in names.items() if key != name})
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return _concatenate([[_value(item, names)] for item in items])
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _concatenate([_value(left, names), _value(right, names)])
    return _table(node, names)


def _concatenate(parts: list[Any]) -> list[str] | None:
    if all(isinstance(part, list) and all(isinstance(item, str) for item in part) for part in parts):
        return [item for part in parts for item in part]
    return None


def _table(node: ast.expr | None, names: _Names) -> dict[str, Any] | None:
    match node:
        case ast.Dict(keys=keys, values=values):
            pairs = [(_value(key, names), value) for key, value in zip(keys, values, strict=True)]
        case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords):
            pairs = [(keyword.arg, keyword.value) for keyword in keywords]
        case _:
            return None
    table = {key: _value(value, names) for key, value in pairs if isinstance(key, str)}
    return table if len(table) == len(pairs) else None


def _files_read(tree: ast.Module) -> list[str] | None:
    """The usual way to compute `install_requires` is to read it from this file."""
    texts = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}
    return ["-r requirements.txt"] if "requirements.txt" in texts else None


def _search_folder(tree: ast.Module, names: _Names) -> dict[str, Any]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and last_name(node) in {"find_packages", "find_namespace_packages"}:
            given = [*node.args[:1], *(keyword.value for keyword in node.keywords if keyword.arg == "where")]
            return {"where": _value(given[0], names)} if given else {}
    return {}
