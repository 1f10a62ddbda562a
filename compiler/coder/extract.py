"""From a model's reply to one function's source. Forge supplies the `def` line, the docstring and the path."""

import ast
import builtins
import re
import textwrap

from ...core.errors import ServiceError
from ...models.protocol import Reply
from ...project.outline import imported_names
from ...rules import emit
from ...rules.model import Operation
from ...sandbox.guest.effects import VALUE_MODULES
from ...sandbox.guest.source import first_line
from ..build import Build
from ..formatters import modernised
from .purity import impurities, state_in
from .replies import MAX_CODE, code_blocks, require_python
from .retry import Unusable
from .suppressions import require_no_suppression

_SUPPLIED = frozenset({"Decimal", "date", "datetime", "timedelta"})
"""Imported for any function that names them."""


def function_from(reply: Reply, build: Build, operation: Operation) -> str:
    code = _tidied(_code_in(code_blocks(reply), operation))
    tree = ast.parse(code)
    function = _the_function(tree, operation)
    support = _support(tree, function)
    _require_own_names(support, build, operation)
    kept = ast.Module([*support, function], [])
    if reason := next(impurities(kept), None):
        raise Unusable(f"the code {reason}")
    imports, helpers = [], []
    for statement in support:
        (imports if imported_names(statement) else helpers).append(_text(code, statement))
    definition = f"{emit.header(build.module, operation).rstrip()}\n{_body(code, function)}"
    source = "\n\n".join([*_missing_imports(kept), *imports, *helpers, definition]) + "\n"
    require_no_suppression("\n".join([_body(code, function), *helpers]))
    if state := state_in(build, operation, source):
        raise Unusable(f"the code {state.phrase}; its result must depend on its arguments alone")
    return source


def defined_names(source: str) -> set[str]:
    return {name for statement in ast.parse(source).body for name in _defines(statement)}


def _code_in(blocks: list[str], operation: Operation) -> str:
    """The fenced block with the function, or a bare body under the `def` line that was asked for."""
    defining = [block for block in blocks if re.search(rf"^def {operation.name}\(", block, re.MULTILINE)]
    if defining or re.search(r"^(async )?def ", blocks[0], re.MULTILINE):
        return (defining or blocks)[0]
    return f"def {operation.signature}:\n{textwrap.indent(blocks[0], '    ')}"


def _tidied(code: str) -> str:
    if len(code) > MAX_CODE:
        raise Unusable(f"the code is longer than {MAX_CODE:,} characters")
    require_python(code)
    try:
        return modernised(code)
    except ServiceError as error:
        raise Unusable(f"the reply is not valid Python ({error})") from error


def _the_function(tree: ast.Module, operation: Operation) -> ast.FunctionDef:
    found = [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == operation.name]
    if len(found) != 1:
        raise Unusable(f"the reply must define `{operation.name}` exactly once")
    if found[0].decorator_list or _parameters(found[0].args) != [parameter.name for parameter in operation.parameters]:
        raise Unusable(f"the function must start with `def {operation.signature}:` and have no decorator")
    if not any(isinstance(node, ast.Return | ast.Raise) for node in ast.walk(found[0])):
        raise Unusable("the reply has no code that returns a result")
    return found[0]


def _support(tree: ast.Module, function: ast.FunctionDef) -> list[ast.stmt]:
    """The imports, constants and helpers that the function uses. A demonstration is dropped; all else is refused."""
    rest = [statement for statement in tree.body if statement is not function]
    needed = _reached(function, rest)
    kept = [statement for statement in rest if imported_names(statement) or needed & _defines(statement)]
    for statement in rest:
        if statement not in kept and not _is_demonstration(statement, function.name):
            raise Unusable(f"the code writes outside its function: `{ast.unparse(statement).splitlines()[0][:80]}`")
    return kept


def _reached(function: ast.FunctionDef, rest: list[ast.stmt]) -> set[str]:
    needed, size = _loads(function), 0
    while size != len(needed):
        size = len(needed)
        needed.update(*[_loads(statement) for statement in rest if needed & _defines(statement)])
    return needed


def _is_demonstration(statement: ast.stmt, name: str) -> bool:
    match statement:
        case ast.Expr(ast.Constant() | ast.Call(func=ast.Name("print"))) | ast.Assert():
            return True
        case ast.If(test):
            return "__name__" in _loads(test)
        case ast.FunctionDef(name=defined):
            return defined == "main" or defined.startswith("test")
        case ast.Expr(ast.Call(func=ast.Name(called))) | ast.Assign(value=ast.Call(func=ast.Name(called))):
            return called in (name, "main") or called.startswith("test")
    return False


def _require_own_names(support: list[ast.stmt], build: Build, operation: Operation) -> None:
    """All functions share one file, where a helper or an import could replace what another relies on."""
    module = build.module
    declared = {*module.aliases, *(each.name for each in (*module.records, *module.errors, *module.operations))}
    others = {
        name for key, source in build.functions.items() if key != operation.name for name in defined_names(source)
    }
    taken = declared | others | set(vars(builtins))
    for statement in support:
        names = {*imported_names(statement), *_defines(statement)}
        if clash := names & (taken if imported_names(statement) else taken | VALUE_MODULES | _SUPPLIED):
            raise Unusable(f"the code writes outside its function: `{min(clash)}` is already defined")


def _missing_imports(tree: ast.Module) -> list[str]:
    """A reply that starts at the `def` line has had no place for them."""
    bound = {name for node in ast.walk(tree) for name in imported_names(node)}
    bound.update(_parameters(tree))
    owners = (node.value for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    used = {owner.id for owner in owners if isinstance(owner, ast.Name)}
    return [f"import {name}" for name in sorted(used & VALUE_MODULES - bound - _SUPPLIED)]


def _body(code: str, function: ast.FunctionDef) -> str:
    """Its lines as they were, comments included, less the model's docstring."""
    lines = code.split("\n")
    first = function.body[0]
    if ast.get_docstring(function) is not None:
        start = first.end_lineno or first.lineno
    else:
        start = first_line(first) - 1
        while lines[start - 1].lstrip().startswith("#"):
            start -= 1
    return "\n".join(lines[start : function.end_lineno])


def _text(code: str, statement: ast.stmt) -> str:
    return "\n".join(code.split("\n")[first_line(statement) - 1 : statement.end_lineno])


def _defines(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return {name}
    return set()


def _parameters(tree: ast.AST) -> list[str]:
    return [node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)]


def _loads(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
