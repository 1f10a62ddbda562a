"""A name for the test of an example: the function, what it raises, and the branch that it takes."""

import ast
import re
import unicodedata
from collections.abc import Iterator

from ....sandbox.guest.source import definitions, line_range
from ..guest.pinning.records import Example, readable

_WORDS = 7
_SIGNS = {
    **{">=": "at_least", "<=": "at_most", "==": "is", "!=": "is_not", ">": "above", "<": "below"},
    **{" + ": "plus", " - ": "minus", " * ": "times", " / ": "over", " // ": "over", " % ": "mod", "-": "minus"},
    **{"''": "empty", "' '": "space", "[]": "empty", "{}": "empty", "self.": "", "Decimal(": ""},
}
_SIGN = re.compile("|".join(map(re.escape, _SIGNS)))


def name_test(example: Example, module: ast.Module) -> str:
    """Examples that take the same branch get the same name."""
    *classes, function = example.symbol.split(".")
    subject = [*classes[-1:], {"__init__": "creation", "__post_init__": "creation"}.get(function, function)]
    raises = f"raises {readable(example.error)}" if example.error else ""
    found = [node for name, node in definitions(module) if name == example.symbol]
    when = _when([each for node in found for each in _branches(node, set(example.lines))])
    return _words(" ".join([*subject, raises, when])) or "function"


def distinguish(name: str, example: Example) -> str:
    """For a further test of the same branch: with the step before the call, or its last argument if that is short."""
    steps = [_words(f"after {match[1]}") for each in example.setup if (match := re.match(r"\w+\.(\w+)\(", each))]
    given = [f"{parameter} {source}" for parameter, source in example.arguments.items()]
    fields = re.findall(r"(\w+=[\w.']+)\)$", "".join(example.setup[:1]))
    last = _words("with " + "".join((given or fields)[-1:]))
    detail = steps[-1:] or ([last] if 1 < last.count("_") < 4 else [])
    return "_".join([name.removesuffix("_otherwise"), *detail]) if detail else name


def _when(branches: list[tuple[str, bool]]) -> str:
    taken = [condition for condition, is_taken in branches if is_taken]
    if taken:
        return "" if _is_long(taken[-1]) else f"when {taken[-1]}"
    return "otherwise" if branches else ""


def _branches(function: ast.AST, lines: set[int]) -> Iterator[tuple[str, bool]]:
    """Each condition in the order of the text, and whether it held."""
    branches = [node for node in ast.walk(function) if isinstance(node, ast.If | ast.ExceptHandler | ast.match_case)]
    for node in sorted(branches, key=lambda node: node.body[0].lineno):
        condition = node.test if isinstance(node, ast.If) else getattr(node, "type", getattr(node, "pattern", None))
        if condition and node.body[0].lineno > (condition.end_lineno or 0):
            is_long = isinstance(getattr(condition, "op", None), ast.And) and _is_long(ast.unparse(condition))
            part = getattr(condition, "values", [condition])[-1] if is_long else condition
            yield ast.unparse(part), not lines.isdisjoint(line_range(node.body[0]))


def _is_long(condition: str) -> bool:
    return _words(condition).count("_") >= _WORDS


def _words(text: str) -> str:
    spelt = _SIGN.sub(lambda match: f" {_SIGNS[match[0]]} ", text)
    plain = unicodedata.normalize("NFKD", spelt).encode("ascii", "ignore").decode()
    return "_".join(re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+", plain)).lower()
