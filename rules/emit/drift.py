"""Whether the compiled tests on disk still check what the rules say."""

import ast
from collections.abc import Iterator, Mapping

from ...core.findings import Finding
from ..model import Module, Operation
from .suite import test_file, test_name, title

_HELP = "Run `forge rules tests`. Tests of your own belong in another file."


def is_compiled(module: Module, operation: Operation, text: str) -> bool:
    """Whether `text` is the operation's compiled tests, of today's rules or of earlier ones."""
    return title(module, operation) in text


def test_drift(module: Module, files: Mapping[str, str]) -> list[Finding]:
    """`files` are the project's tests by path. Layout, prose and the choice of inputs may differ."""
    findings = []
    for operation in module.operations:
        paths = [path for path, text in files.items() if is_compiled(module, operation, text)]
        findings += [finding for path in paths for finding in _drift(module, operation, path, files[path])]
        if not paths:
            message = f"`{module.name}.{operation.name}` has rules, but no tests compiled from them."
            findings.append(Finding(code="rule-tests-missing", message=message, help=_HELP, blocking=False))
    return findings


def _drift(module: Module, operation: Operation, path: str, text: str) -> Iterator[Finding]:
    found, wanted = _definitions(text), _definitions(test_file(module, operation, {}))
    for rule in operation.rules:
        name = test_name(rule)
        if _meaning(name, found) != _meaning(name, wanted):
            state = "no longer checks what the rule says" if name in found else "is missing"
            yield Finding(
                code="rule-test-drift",
                message=f"The test of rule {rule.label} {state}.",
                help=_HELP,
                path=path,
                line=found[name].lineno if name in found else 0,
                identity=f"{module.name}.{rule.label}",
            )


def _definitions(text: str) -> dict[str, ast.stmt]:
    """By name. Of two with one name the later counts, as in Python."""
    try:
        statements = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError):
        return {}
    found: dict[str, ast.stmt] = {}
    for statement in statements:
        match statement:
            case ast.FunctionDef(name) | ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                found[name] = statement
    return found


def _meaning(name: str, definitions: Mapping[str, ast.stmt]) -> dict[str, list[str]]:
    """The statements of a test, and of all that it uses in its file."""
    meaning, pending = {}, [name]
    for each in pending:
        if each in definitions and each not in meaning:
            parts = _parts(definitions[each])
            meaning[each] = list(map(ast.dump, parts))
            pending += [node.id for part in parts for node in ast.walk(part) if isinstance(node, ast.Name)]
    return meaning


def _parts(statement: ast.stmt) -> list[ast.AST]:
    if not isinstance(statement, ast.FunctionDef):
        return [statement]
    decorators = [each for each in statement.decorator_list if not _chooses_inputs(each)]
    return [*decorators, *statement.body[ast.get_docstring(statement) is not None :]]


def _chooses_inputs(decorator: ast.expr) -> bool:
    name = ast.unparse(decorator.func if isinstance(decorator, ast.Call) else decorator)
    return name.strip("_") in ("example", "given", "SETTINGS")
