"""An intent that is Python: `def` lines with docstrings and no code."""

import ast
import doctest
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from textwrap import dedent

from ...core.errors import BlockedError
from ...sandbox.guest.source import PARSE_ERRORS, parse, try_expression
from .example_types import infer_types, modernise
from .prose import Example, Signature, examples_of, parameters_of, plain

_FENCE = re.compile(r"\A\s*```\w*\n(.*?)```\s*\Z", re.DOTALL)
_HEADING = re.compile(r"(?im)^[ \t]*(?:(?:for )?examples?(?: \d+)?|e\.g\.?|>>>)[ \t:.,]*$")
_RAISED = re.compile(r"^(\w+)(?::|$)")


@dataclass(frozen=True)
class Stub:
    signature: Signature
    """With the types that the user left out filled in, as far as the examples show them."""
    description: str
    examples: tuple[Example, ...]

    def as_prose(self) -> str:
        examples = (f"{each.call} {each.outcome.replace('RAISES', 'raises')}" for each in self.examples)
        return "\n".join([f"{self.signature}: {plain(self.description)}", *examples])

    def with_examples(self, text: str) -> "Stub":
        found = (each.code for each in examples_of(self.signature.name, text))
        examples = tuple(dict.fromkeys([*self.examples, *(each for each in found if isinstance(each, Example))]))
        return replace(self, signature=infer_types(self.signature, examples), examples=examples)


def read_stubs(intent: str) -> list[Stub]:
    """Empty unless the whole intent is imports and functions with docstrings."""
    text = intent.removeprefix("\ufeff").replace("\r\n", "\n")
    try:
        statements = parse(dedent(_FENCE.sub(r"\1", text))).body
    except PARSE_ERRORS:
        return []
    rest = [each for each in statements if not isinstance(each, ast.Import | ast.ImportFrom)]
    functions = [each for each in rest if isinstance(each, ast.FunctionDef)]
    if len(functions) < len(rest) or not any(map(ast.get_docstring, functions)):
        return []
    return list(map(_stub, functions))


def _stub(function: ast.FunctionDef) -> Stub:
    doc = ast.get_docstring(function)
    if not doc or not all(map(_is_placeholder, function.body[1:])):
        raise BlockedError(
            f"`{function.name}` already has code, and a compile starts from none.",
            "Give only `def` lines and docstrings. `forge compile --edit` changes code that exists.",
        )
    parameters = tuple(replace(each, annotation=modernise(each.annotation)) for each in parameters_of(function.args))
    signature = Signature(
        function.name, parameters, modernise(ast.unparse(function.returns) if function.returns else "")
    )
    lines = "\n".join(_without_doctests(doc))
    description = lines
    for found in examples_of(function.name, lines):
        description = re.sub(rf"(?m)^\W*{re.escape(found.text)}[.,;]?[ \t]*$\n?", "", description)
    return Stub(signature, re.sub(r"\n{3,}", "\n\n", _HEADING.sub("", description)).strip(), ()).with_examples(lines)


def _is_placeholder(statement: ast.stmt) -> bool:
    return ast.unparse(statement).partition("(")[0] in ("...", "pass", "raise NotImplementedError")


def _without_doctests(doc: str) -> Iterator[str]:
    """Each doctest becomes one line, `call == value`."""
    parts: list[str | doctest.Example] = [doc]
    with suppress(ValueError):  # Uneven indentation.
        parts = doctest.DocTestParser().parse(doc)
    for part in parts:
        if isinstance(part, str):
            yield from filter(None, [part.rstrip("\n")])
        elif raised := _RAISED.match(part.exc_msg or ""):
            yield f"{part.source.strip()} raises {raised[1]}"
        else:
            yield _as_equation(" ".join(part.source.strip().splitlines()), " ".join(part.want.strip().splitlines()))


def _as_equation(source: str, want: str) -> str:
    if (node := try_expression(source)) is None:
        return f"{source} {want}".strip()
    if isinstance(node, ast.Call):
        return f"{ast.unparse(node)} == {want or None}"
    return source if want in ("", "True") else f"({source}) gives {want}"
