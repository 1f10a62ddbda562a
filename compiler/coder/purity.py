"""What a model's code may not do. The sandbox confines it; this keeps it from fooling the checks that run beside it."""

import ast
from collections.abc import Iterator

from ...project.state import Entry, Program, State, reach_of
from ...rules import emit
from ...rules.model import Operation
from ...sandbox.guest.effects import IMPURE_BUILTINS, VALUE_MODULES
from ...sandbox.guest.source import module_name
from ..build import Build

_FUNCTIONS = IMPURE_BUILTINS | {"BaseException", "KeyboardInterrupt", "SystemExit"}
_ESCAPES = {"bltns", "builtins", "codecs", "enum", "inspect", "operator", "os", "sys", "types"}
"""Attributes of an allowed module that are modules which are not allowed."""
_ATTRIBUTES = _ESCAPES | {"Formatter", "get_type_hints", "ForwardRef", "no_type_check", "TYPE_CHECKING"}
_ATTRIBUTES |= {"getcontext", "setcontext"}
"""Ways to other code, past the type checker, or to shared state."""
_INTERNAL = ("_", "gi_", "cr_", "ag_", "tb_", "f_back", "f_globals", "f_builtins", "f_locals")


def state_in(build: Build, operation: Operation, source: str) -> State | None:
    """What the crosshair gate would find, once `source` is the operation's code."""
    module = build.module
    files = emit.package(module, {**build.functions, operation.name: source})
    paths = (path for path in files if path.startswith("src/") and path.endswith(".py"))
    names = {path: module_name(path.removeprefix("src/")) for path in paths}
    front = next(path for path, name in names.items() if name == module.name)
    entry = Entry(front, operation.name, tuple(record.name for record in module.records))
    return reach_of(Program(names, files.__getitem__), entry).state


def impurities(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Import() | ast.ImportFrom():
                yield from _imports(node)
            case ast.Global(names):
                yield f"writes outside its function, to `{names[0]}`"
            case ast.Attribute(ctx=ast.Store() | ast.Del()):
                yield f"writes outside its function, to `{ast.unparse(node)}`"
            case ast.Attribute(attr=name) if _hidden(name):
                yield f"uses `.{name}`, which a pure function has no need of"
            case ast.Name(name, ast.Load()) if _forbidden(name, tree):
                yield f"uses `{name}`, which a pure function has no need of"


def _imports(node: ast.Import | ast.ImportFrom) -> Iterator[str]:
    origin = "." * node.level + f"{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
    for alias in node.names:
        top, *rest = (origin + alias.name).split(".")
        if top not in VALUE_MODULES or any(_hidden(part) or part == "*" for part in rest):
            yield f"imports `{origin}{alias.name}`, which is not allowed"


def _hidden(name: str) -> bool:
    return name in _ATTRIBUTES or name.startswith(_INTERNAL)


def _forbidden(name: str, tree: ast.AST) -> bool:
    """A parameter may be called `input`."""
    if name.startswith("__"):
        return True
    return name in _FUNCTIONS and not any(isinstance(node, ast.arg) and node.arg == name for node in ast.walk(tree))
