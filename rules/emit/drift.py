"""Whether the compiled tests on disk still check what the rules say."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from ...core.findings import Finding
from ..model import Module, Operation, Rule
from ..state import is_stateful
from .ast_utils import callee, free_names
from .checks.suite import is_compiled, test_file, test_name
from .docstrings import docstring, rule_line
from .literal_tests import literal_test, literal_test_name, tests_literals

_HELP = "Run `forge rules tests`. Tests of your own belong in another file."
_WAYS = ((True, True), (True, False), (False, True), (False, False))
"""Of drawing inputs. A test that is not cautious, or sees no LETs, draws from more of them, so any will do."""


def test_drift(module: Module, files: Mapping[str, str]) -> list[Finding]:
    """`files` are the project's tests by path. Layout, prose and the fixed inputs may differ."""
    findings = []
    for operation in module.operations:
        paths = [path for path, text in files.items() if is_compiled(module, operation, text)]
        findings += [finding for path in paths for finding in _drift(module, operation, path, files[path])]
        if not paths:
            message = f"`{module.name}.{operation.name}` has rules, but no tests compiled from them."
            findings.append(Finding(code="rule-tests-missing", message=message, help=_HELP, blocking=False))
    return findings


def _drift(module: Module, operation: Operation, path: str, text: str) -> Iterator[Finding]:
    stateful, found = is_stateful(module, operation), _definitions(text)
    wanted = cache(lambda way: _definitions(test_file(module, operation, {}, cautious=way[0], sees_lets=way[1])))
    for rule in operation.rules:
        name = test_name(rule)
        if not (_still_states(found.get(name), rule) if stateful else _is_same(name, found, map(wanted, _WAYS))):
            state = "no longer checks what the rule says" if name in found else "is missing"
            yield Finding(
                code="rule-test-drift",
                message=f"The test of rule {rule.label} {state}.",
                help=_HELP,
                path=path,
                line=found[name].lineno if name in found else 0,
                identity=f"{module.name}.{rule.label}",
            )
    if tests_literals(text) and not _tests_literals(module, operation, found):
        yield Finding(
            code="rule-test-drift",
            message=f"The test of the Literals of `{operation.name}` no longer checks what the rules declare.",
            help=_HELP,
            path=path,
            identity=f"{module.name}.{operation.name} Literals",
        )


def _tests_literals(module: Module, operation: Operation, found: Mapping[str, ast.stmt]) -> bool:
    name = literal_test_name(operation)
    return _meaning(name, found) == _meaning(name, _definitions(literal_test(module, operation)))


def _is_same(name: str, found: Mapping[str, ast.stmt], wanted: Iterable[Mapping[str, ast.stmt]]) -> bool:
    return any(_meaning(name, found) == _meaning(name, each) for each in wanted) and not _lost_examples(found[name])


def _still_states(test: ast.stmt | None, rule: Rule) -> bool:
    """A stateful rule's test is all the solver's choice, so only its outline can be held to the rule."""
    if not isinstance(test, ast.FunctionDef) or test.decorator_list:
        return False
    stated = ast.literal_eval(docstring([rule_line(rule)])).split()
    first = (ast.get_docstring(test) or "").partition("\n\n")[0].split()
    return first == stated and any(isinstance(statement, ast.Assert) for statement in test.body)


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
    body = statement.body if ast.get_docstring(statement) is None else statement.body[1:]
    assumed = {name for each in body if _called(getattr(each, "value", each)) == "assume" for name in free_names(each)}
    return [*(part for each in statement.decorator_list for part in _decorator(each, assumed)), *body]


def _called(node: ast.AST) -> str:
    return callee(node).rstrip("_")


def _decorator(node: ast.expr, assumed: set[str]) -> list[ast.AST]:
    """Without the inputs that the solver chose, which another release of it may choose differently."""
    if not isinstance(node, ast.Call) or _called(node) != "given":
        return [] if _called(node) == "example" else [node]
    return [part for each in node.keywords for part in _alternatives(each.value, each.arg in assumed)]


def _alternatives(strategy: ast.expr, seeded: bool) -> list[ast.AST]:
    match strategy:
        case ast.BinOp(left, ast.BitOr(), right):
            return [*_alternatives(left, seeded), *_alternatives(right, seeded)]
        case ast.Call(ast.Attribute(_, "just" | "none" | "booleans" | "sampled_from")) if seeded:
            return []
    return [strategy]


def _lost_examples(test: ast.stmt) -> bool:
    names = {_called(each) for each in getattr(test, "decorator_list", ())}
    return "given" in names and "example" not in names
