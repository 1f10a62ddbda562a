"""Put a mutant in place: as cached bytecode for whatever imports its file later, and in the functions that exist.

Replacing a function's code, and not the function, leaves its signature, its decorators and every reference to it
as they were.
"""

from __future__ import annotations
import __future__

import ast
import copy
import gc
import os
import warnings
from collections import defaultdict
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, Iterator

from ....project.guest.coverage import plant_bytecode
from ....project.guest.syntax import outermost, parse_function, read_lines
from .records import Function, Mutant


class Source:
    """One function in its file, read before any mutant is written there."""

    def __init__(self, function: Function, file: Path) -> None:
        self.function, self.file = function, file
        self._lines, tree = _read(file)
        self._node, around = next(found for found in outermost(tree) if found[0].lineno == function.line)
        self._classes = [each for each in around if isinstance(each, ast.ClassDef)]
        lazy = any(
            getattr(each, "module", "") == "__future__" and "annotations" in ast.dump(each) for each in tree.body
        )
        self._flags = __future__.annotations.compiler_flag if lazy else 0

    def write(self, mutant: Mutant) -> None:
        """The source stays, so a test that reads it catches nothing. Only an import pays for compiling the mutant."""
        text = "\n".join(mutant.applied(self._lines))
        loader = f"exec(compile({text!a}, {str(self.file)!a}, 'exec', dont_inherit=True))"
        plant_bytecode(self.file, compile(loader, str(self.file), "exec", dont_inherit=True))

    def swap(self, live: FunctionType, mutant: Mutant) -> None:
        node = self.tree(mutant)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            live.__code__ = self.compile(node, live.__code__)
        self._set_defaults(live, node.args)

    @contextmanager
    def swapped(self, functions: list[FunctionType], mutant: Mutant) -> Iterator[None]:
        kept = [(each.__code__, each.__defaults__, copy.copy(each.__kwdefaults__)) for each in functions]
        for live in functions:
            self.swap(live, mutant)
        yield
        for live, state in zip(functions, kept):
            live.__code__, live.__defaults__, live.__kwdefaults__ = state

    def tree(self, mutant: Mutant | None) -> Any:
        """A new syntax tree of the function, without its decorators."""
        lines = mutant.applied(self._lines) if mutant else self._lines
        node = parse_function(lines[self.function.line - 1 : self.function.end + len(lines) - len(self._lines)])
        return ast.increment_lineno(node, self.function.line - node.lineno)

    def compile(self, node: Any, old: CodeType) -> CodeType:
        """Code for the `tree` that can take the place of `old`."""
        # The closure stays, so the new code must name the same cells even if the mutant dropped its `super()`.
        keeper = ast.parse(f"if 0: ({''.join(name + ',' for name in old.co_freevars)})")
        node.body += ast.increment_lineno(keeper, node.end_lineno - 1).body
        for outer in reversed(self._classes):
            outer = copy.copy(outer)
            outer.body, outer.bases, outer.keywords, outer.decorator_list = [node], [], [], []
            node = outer
        module = compile(ast.Module([node], []), old.co_filename, "exec", self._flags, dont_inherit=True)
        return _find_code(module, old.co_name, self.function.line)[0]

    def _set_defaults(self, live: FunctionType, new: ast.arguments) -> None:
        """Only a default that the mutant changed is evaluated again: another may be a sentinel."""
        old = self._node.args

        def value(before: ast.expr, after: ast.expr, current: object) -> object:
            if ast.dump(before) == ast.dump(after):
                return current
            return FunctionType(compile(ast.Expression(after), "<default>", "eval"), live.__globals__)()

        if live.__defaults__:
            live.__defaults__ = tuple(map(value, old.defaults, new.defaults, live.__defaults__))
        for index, after in enumerate(new.kw_defaults):
            name = new.kwonlyargs[index].arg
            if after and live.__kwdefaults__ and name in live.__kwdefaults__:
                live.__kwdefaults__[name] = value(old.kw_defaults[index], after, live.__kwdefaults__[name])


class LiveFunctions:
    """Every function object of this process, however many decorators hide it."""

    def __init__(self) -> None:
        self._at: dict[tuple[str, int, str], list[FunctionType]] = defaultdict(list)
        real: Any = lru_cache(maxsize=None)(os.path.realpath)
        for each in gc.get_objects():
            if type(each) is FunctionType:
                code = each.__code__
                self._at[real(code.co_filename), code.co_firstlineno, code.co_name].append(each)

    def of(self, function: Function, file: Path) -> list[FunctionType]:
        return self._at[os.path.realpath(file), function.start, function.name]


@lru_cache(maxsize=None)
def _read(file: Path) -> tuple[list[str], ast.Module]:
    return read_lines(file), ast.parse(file.read_bytes())


def _find_code(code: CodeType, name: str, line: int) -> list[CodeType]:
    if (code.co_name, code.co_firstlineno) == (name, line):
        return [code]
    return [found for each in code.co_consts if isinstance(each, CodeType) for found in _find_code(each, name, line)]
