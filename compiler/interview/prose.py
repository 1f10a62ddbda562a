"""Sentences, and the Python that people write inside them."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...rules.rewrite import NewRule
from ...sandbox.guest.source import PARSE_ERRORS, defaults, try_expression

QUOTED = r'"[^"\n]*"|(?<!\w)\'[^\'\n]*\'(?!\w)'
_PLAIN_FORMS = str.maketrans(
    {"\u201c": '"', "\u201d": '"', "\u2018": "'", "\u2019": "'", "\u2013": "-", "\u2212": "-", "\xd7": "*"}
    | {"\u2264": "<=", "\u2265": ">=", "\u2260": "!=", "\u2192": "->", "\xa0": " ", "`": "", "\ufeff": "", "\r": ""}
)
_BULLET = re.compile(r"^[ \t]*(?:[-*\u2022]|\d{1,2}[.)])[ \t]+", re.MULTILINE)
_WRAP = re.compile(r"(?<=[\w,])[ \t]*\n[ \t]*(?=[a-z])")
_SENTENCE = re.compile(rf"(?:{QUOTED}|\b(?:e\.g|i\.e|vs)\.|[.!?](?=\S)|[^.!?\n])+[.!?]?")
_CALL = re.compile(r"\b[A-Za-z_]\w*\(")
_RETURNS = re.compile(r"\s*->\s*")
_GIVES = re.compile(
    r"\s*(?:should |must |will )?(?:# *)?"
    r"(?:[-=]+>|\u279e|==?|is|be|gives?|returns?|equals?|yields?)\s*(?:an? (?=error))?",
    re.IGNORECASE,
)
_RAISES = re.compile(r"\s*(?:should |must |will )?(?:raises?|fails?|is an error)\s*(?:an? )?(\w+Error|error)?", re.I)
_LONGEST_CODE = 400
_FILLER = frozenset({"the", "and", "for", "has", "are", "can", "was", "num", "per", "not", "all", "any", "with"})


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: str = ""
    default: str = ""

    def __str__(self) -> str:
        return self.name + (self.annotation and f": {self.annotation}") + (self.default and f" = {self.default}")


@dataclass(frozen=True)
class Signature:
    name: str
    parameters: tuple[Parameter, ...]
    returns: str = ""

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})" + (self.returns and f" -> {self.returns}")


@dataclass(frozen=True)
class Example:
    call: str
    outcome: str
    """`== value` or `RAISES Error`."""

    @property
    def function(self) -> str:
        return self.call.partition("(")[0]

    def as_rule(self, because: str = "") -> NewRule:
        return NewRule(f"EXAMPLE {self.call} {self.outcome}", because)


@dataclass(frozen=True)
class Snippet:
    """A signature or an example, and the very text of it."""

    code: Signature | Example
    text: str


def plain(text: str) -> str:
    """`text` without the typography of a word processor or of Markdown."""
    return text.translate(_PLAIN_FORMS).strip()


def sentences(text: str) -> list[str]:
    unwrapped = _BULLET.sub("", _WRAP.sub(" ", plain(text)))
    return [sentence.strip() for sentence in _SENTENCE.findall(unwrapped) if re.search(r"\w", sentence)]


def stems(text: str) -> set[str]:
    """Four letters do for telling that "members" speaks of `is_member`."""
    words = re.findall(r"[a-z]{3,}", text.lower())
    return {word.removesuffix("s")[:4] for word in words if word not in _FILLER}


def snippets(text: str) -> Iterator[Snippet]:
    position = 0
    while start := _CALL.search(text, position):
        rest = text[start.start() :][:_LONGEST_CODE]
        found = _signature(rest) or _example(rest)
        position = start.start() + len(found.text) if found else start.end()
        if found:
            yield found


def examples_of(name: str, text: str) -> Iterator[Snippet]:
    for start in re.finditer(rf"\b{name}(?= ?\()", text):
        if found := _example(text[start.start() :][:_LONGEST_CODE]):
            yield found


def parse_signature(text: str) -> Signature | None:
    found = _signature(text)
    return found.code if found and isinstance(found.code, Signature) else None


def is_literal(text: str) -> bool:
    try:
        ast.literal_eval(text.strip())
    except (TypeError, *PARSE_ERRORS):
        return False
    return True


def _up_to_brackets(text: str) -> Iterator[str]:
    return (text[: bracket.end()] for bracket in re.finditer(r"\)", text))


def _prefixes(text: str) -> Iterator[str]:
    """The beginnings of a text, longest first, and never ending within a word or a number."""
    ends = [end.end() for end in re.finditer(r"\w(?!\w|\.\d)|[\])}\"']", text)]
    return (text[:end] for end in reversed(ends))


def _signature(text: str) -> Snippet | None:
    for head in _up_to_brackets(text):
        try:
            function = ast.parse(f"def {head}: ...").body[0]
        except (SyntaxError, ValueError):
            continue
        # "item(s)" is prose.
        if not isinstance(function, ast.FunctionDef) or re.fullmatch(r"[a-z]+\(e?s\) (?!->).*", text, re.DOTALL):
            return None
        arrow = _RETURNS.match(text, len(head))
        returns = next(filter(_is_annotation, _prefixes(text[arrow.end() :])), "") if arrow else ""
        end = arrow.end() + len(returns) if arrow and returns else len(head)
        return Snippet(Signature(function.name, parameters_of(function.args), returns), text[:end])
    return None


def parameters_of(arguments: ast.arguments) -> tuple[Parameter, ...]:
    given = {each: ast.unparse(value) for each, value in defaults(arguments).items()}
    return tuple(
        Parameter(each.arg, ast.unparse(each.annotation) if each.annotation else "", given.get(each, ""))
        for each in arguments.args + arguments.kwonlyargs
    )


def _is_annotation(text: str) -> bool:
    node = None if "#" in text else try_expression(text)
    return isinstance(node, ast.Name | ast.Subscript) or (
        isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr)
    )


def _example(text: str) -> Snippet | None:
    call = next((head for head in _up_to_brackets(text) if _is_constant_call(try_expression(head))), None)
    if call is None:
        return None
    if raises := _RAISES.match(text, len(call)):
        error = raises[1] if raises[1] and raises[1].lower() != "error" else "ValueError"
        return Snippet(Example(call, f"RAISES {error}"), text[: raises.end()])
    link = _GIVES.match(text, len(call))
    value = link and next(filter(_is_one_value, _prefixes(text[link.end() :])), None)
    return Snippet(Example(call, f"== {value}"), text[: link.end() + len(value)]) if link and value else None


def _is_one_value(text: str) -> bool:
    return is_literal(text) and (text.startswith("(") or not isinstance(try_expression(text), ast.Tuple))


def _is_constant_call(node: ast.expr | None) -> bool:
    if not isinstance(node, ast.Call):
        return False
    return all(is_literal(ast.unparse(value)) for value in [*node.args, *(word.value for word in node.keywords)])
