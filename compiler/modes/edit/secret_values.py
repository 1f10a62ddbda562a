"""Writing what was observed as a test, without copying a secret into the test's file."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ....core.masking import Mask
from ....project.differential import Trial
from ....sandbox.guest.source import parse_expression

ANY = "mock.ANY"


@dataclass
class _Naming(ast.NodeTransformer):
    names: Mapping[str, str]
    """By the dump of their values."""

    def visit(self, node: ast.AST) -> ast.AST:
        return ast.Name(name, ast.Load()) if (name := self.names.get(ast.dump(node))) else self.generic_visit(node)


@dataclass(frozen=True)
class Spelling:
    mask: Mask
    constants: Mapping[str, ast.expr]
    """Those of the function's module, which a test can import."""

    def trial(self, trial: Trial) -> Trial:
        """An argument is left out if it is the default, and empty if it cannot be written."""
        if not self._tells(" ".join([*trial.arguments.values(), *(each.source for each in trial.outcomes.values())])):
            return trial
        given = {
            name: "" if self._tells(written := self._named(value)) else written
            for name, value in trial.arguments.items()
            if not (self._tells(value) and value == trial.defaults.get(name))
        }
        outcomes = {
            version: replace(outcome, source=self._expected(outcome.source))
            for version, outcome in trial.outcomes.items()
        }
        return replace(trial, arguments=given, outcomes=outcomes)

    def check(self, lines: Sequence[str]) -> tuple[str, ...]:
        """Nothing, if it cannot do without a secret."""
        code = self._named("\n".join(lines))
        return () if self._tells(code) else tuple(code.splitlines())

    def _tells(self, code: str) -> bool:
        return bool(self.mask.secrets_in(code))

    def _named(self, code: str) -> str:
        """With a constant's name in place of the secret that it holds."""
        if not self._tells(code):
            return code
        names = {ast.dump(value): name for name, value in self.constants.items() if self._tells(ast.unparse(value))}
        return ast.unparse(_Naming(names).visit(ast.parse(code)))

    def _expected(self, source: str) -> str:
        if not self._tells(source := self._named(source)):
            return source
        return ast.unparse(self._loosened(parse_expression(source)))

    def _loosened(self, node: ast.expr) -> ast.expr:
        """The smallest parts that hold a secret equal anything."""
        match node:
            case _ if not self._tells(ast.unparse(node)):
                return node
            case ast.List() | ast.Tuple():
                return type(node)(list(map(self._loosened, node.elts)), ast.Load())
            case ast.Dict() if not any(self._tells(ast.unparse(key)) for key in node.keys if key):
                return ast.Dict(node.keys, list(map(self._loosened, node.values)))
        return parse_expression(ANY)
