"""Putting one expression in the place of another, so that it is still read as a whole."""

import ast
import re

from ....project.index.index import Index
from ....project.index.names import File, Use
from ....sandbox.guest.source import decorators, try_expression
from .proposal import Rewrite, Text, refusal

_ATOMS = (ast.Name, ast.Constant, ast.Attribute, ast.Subscript, ast.Call, ast.List, ast.ListComp, ast.JoinedStr)
_BRACED = (ast.Dict, ast.Set, ast.DictComp, ast.SetComp)
_LOOSE = (ast.Tuple, ast.Yield, ast.YieldFrom, ast.NamedExpr)
_WHOLE_VALUE = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Return, ast.Expr)


def substitute(index: Index, rewrite: Rewrite, node: ast.expr, text: Text) -> None:
    source, parent = rewrite.source, index.parents[node]
    written = try_expression(f"({source.text[slice(*source.span(node))]})")
    if not written or ast.dump(written) != ast.dump(node):
        raise refusal(f"The expression at {source.path}:{node.lineno} could not be located in its line.")
    if is_echoed(index, source, node):
        raise refusal(f"{source.path}:{node.lineno} prints the text of its expression, which would change.")
    if isinstance(parent, ast.pattern) and not isinstance(try_expression(text.value), ast.Constant | ast.Attribute):
        raise refusal(f"{source.path}:{node.lineno} is a pattern, in which `{text.value[:60]}` means something else.")
    text = _requote(index, source, node, text)
    bare = _fits(source, node, parent, text.value)
    rewrite.replace(source.span(node), text if bare else Text.join("(", text, ")"))


def is_echoed(index: Index, source: File, node: ast.AST) -> bool:
    """Whether it stands in an f-string's `{…=}`."""
    fields = (each for each in index.ancestors(node) if isinstance(each, ast.FormattedValue))
    return any(re.compile(r"[\s)]*=").match(source.text, source.span(each.value)[1]) for each in fields)


def is_code(index: Index, use: Use) -> bool:
    """Whether it is part of its module's own syntax tree, unlike a doctest or a quoted annotation."""
    return use.scope.top.node in index.ancestors(use.node)


def uses_within(index: Index, source: File, node: ast.stmt | ast.expr) -> list[Use]:
    """The uses in a node, with those in its decorators, its doctests and its quoted annotations."""
    first = min(source.span(each)[0] for each in (node, *decorators(node)))
    last = source.span(node)[1]
    words = dict.fromkeys(re.findall(r"\w+", source.text[first:last]))
    uses = (use for word in words for use in index.uses.get(word, ()) if use.source is source)
    return [use for use in uses if first <= source.span(use.node)[0] < last]


def _requote(index: Index, source: File, node: ast.expr, text: Text) -> Text:
    """Before Python 3.12, an f-string cannot hold its own kind of quote."""
    around = [each for each in index.ancestors(node) if isinstance(each, ast.JoinedStr)]
    if not around or (quote := source.text[source.span(around[-1])[1] - 1]) not in text.value:
        return text
    other = Text(text.value.replace(quote, "'" if quote == '"' else '"'), text.origins)
    old, new = try_expression(text.value), try_expression(other.value)
    if not (old and new and ast.dump(old) == ast.dump(new)):
        raise refusal(
            f"{source.path}:{node.lineno} is an f-string, which cannot hold the quotes of `{text.value[:60]}`."
        )
    return other


def _fits(source: File, node: ast.expr, parent: ast.AST, text: str) -> bool:
    """Within an expression, the parser is asked whether brackets would make a difference."""
    value = try_expression(text)
    if value is None or isinstance(parent, ast.FormattedValue):
        return isinstance(value, _ATOMS)
    if isinstance(parent, ast.expr):
        (start, end), (first, last) = source.span(parent), source.span(node)
        before, after = source.text[start:first], source.text[last:end]
        bare, bracketed = try_expression(f"({before}{text}{after})"), try_expression(f"({before}({text}){after})")
        return bool(bare and bracketed) and ast.dump(bare or value) == ast.dump(bracketed or value)
    if isinstance(parent, ast.stmt | ast.keyword):
        return not isinstance(value, _LOOSE) or isinstance(parent, _WHOLE_VALUE)
    return isinstance(value, (*_ATOMS, *_BRACED, ast.GeneratorExp))
