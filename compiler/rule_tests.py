"""Tests for hand-written code, compiled from its project's rules. No model is asked and no project code is run."""

import ast
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import BlockedError, UsageError
from ..project.discovery import discover
from ..rules import emit
from ..rules.diagnostics import RulesError
from ..rules.load import load, read
from ..rules.model import Module, Operation
from ..rules.solver import analyse
from .formatters import formatted
from .runs import tree


@dataclass(frozen=True)
class CompiledTests:
    path: str
    rules: int
    text: str | None
    """None if the file on disk already checks what the rules say."""


def write_tests(folder: Path) -> list[CompiledTests]:
    """One file for each operation of rules/*.rules. If any cannot be made, none is written."""
    if not any(folder.glob("rules/*.rules")):
        raise UsageError(f"There is no rules/*.rules in {folder}.", "Name the project's folder, or write the rules.")
    with tempfile.TemporaryDirectory(prefix="forge-") as scratch:
        project = discover(folder.resolve(), Path(scratch, "project"))
        texts = {path: (project.root / path).read_text("utf-8-sig", "replace") for path in project.tests}
        files: list[CompiledTests] = []
        for path in project.rules:
            files += _compiled(_sound(folder, path), folder, texts, Path(scratch))
    tree.write(folder, {file.path: file.text for file in files if file.text})
    return files


def _sound(folder: Path, path: str) -> Module:
    help = f"Run `forge rules check {folder / path}`."
    try:
        module = load(read(folder / path))
    except RulesError as error:
        raise BlockedError(f"{path}, {error.message}", help) from error
    for problem in analyse(module).problems:
        if problem.blocking:
            raise BlockedError(f"{path}, line {problem.line}: {problem.message}", help)
    if module.is_service:
        raise UsageError(f"{path} describes a service, and tests are compiled for functions only.")
    return module


def _compiled(module: Module, folder: Path, texts: dict[str, str], scratch: Path) -> Iterator[CompiledTests]:
    """Adds each new file to `texts`, so that another module's operation of the same name gets another."""
    guarded = emit.is_guarded(module, texts.values(), is_built=False)
    made = formatted(emit.tests(module, guarded=guarded), module.name, scratch)
    drifted = {finding.path for finding in emit.test_drift(module, texts)}
    for operation in module.operations:
        (usual,) = _holding(module, operation, made)
        kept = _holding(module, operation, texts)
        for path in kept or [_free_name(usual, module, operation, folder, texts)]:
            if kept and path not in drifted:
                yield CompiledTests(path, len(operation.rules), None)
            else:
                _require_no_own_tests(path, texts.get(path, ""))
                texts[path] = made[usual]
                yield CompiledTests(path, len(operation.rules), made[usual])


def _holding(module: Module, operation: Operation, texts: Mapping[str, str]) -> list[str]:
    return [path for path, text in texts.items() if emit.is_compiled(module, operation, text)]


def _free_name(usual: str, module: Module, operation: Operation, folder: Path, texts: Mapping[str, str]) -> str:
    """pytest cannot collect two files of one name, even from different folders."""
    taken = {Path(path).name for path in texts}
    for path in (usual, f"tests/test_{module.name.replace('.', '_')}_{operation.name}_rules.py"):
        if Path(path).name not in taken and not (folder / path).exists():
            return path
    raise UsageError(f"The tests of `{operation.name}` would replace {path}.", "Rename that file.")


def _require_no_own_tests(path: str, text: str) -> None:
    try:
        statements = ast.parse(text).body
    except (SyntaxError, ValueError) as error:
        raise UsageError(f"{path} is not valid Python.", "Remove it, once you have what is yours of it.") from error
    for node in statements:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name.lower().startswith("test"):
            label = (ast.get_docstring(node) or "").partition(":")[0]
            if node.name != f"test_{label.lower()}":
                raise UsageError(f"`{node.name}` in {path} is no rule's test.", "Move it to a file of your own.")
