"""From a model's reply to the rules of one operation. The reply is only read, never run."""

import ast
import builtins
import re
from collections.abc import Callable, Collection
from copy import deepcopy
from dataclasses import replace
from textwrap import dedent
from typing import cast

from ....rules.diagnostics import RulesError
from ....rules.format import expression_text, rule_text
from ....rules.lift import Refused, lift
from ....rules.model import Raises, Rule
from ....rules.rewrite import Draft
from ....sandbox.guest.source import PARSE_ERRORS, is_prose, parse
from ...coder.replies import FENCE
from ..prose import Signature
from .exact import exact, is_fractional

_IMPORTS = {
    r"\bmath\.": "import math",
    r"(?<![.\w])ceil\(": "from math import ceil",
    r"(?<![.\w])floor\(": "from math import floor",
    r"\bDecimal\b": "from decimal import Decimal",
    r"\bLiteral\[": "from typing import Literal",
    r"\b(?:date|datetime|timedelta)\b(?!_)": "from datetime import date, datetime, timedelta",
}
_SIGN_TEST = re.compile(r"\w+ (?:<=? 0|< 1)|not isinstance\(.*\)")


class Unliftable(Exception):
    """The message says why."""


class NoFunction(Unliftable):
    """The reply does not even hold the function."""


def function_source(reply: str, signature: Signature, *, keep_guards: bool) -> str:
    """The function under the agreed signature, with the constants and helpers above it."""
    *above, written = _up_to_function(_statements(reply), signature.name)
    (function,) = ast.parse(f"def {signature}: pass").body
    assert isinstance(written, ast.FunctionDef) and isinstance(function, ast.FunctionDef)
    body = [each for each in written.body if not is_prose(each)]
    function.body = (body if keep_guards else _without_guards(body)) or function.body
    return ast.unparse(ast.Module([*(each for each in above if not isinstance(each, ast.Expr)), function], []))


def _statements(reply: str) -> list[ast.stmt]:
    code = dedent(next((each for each in FENCE.findall(reply) if "def " in each), reply))
    code = re.sub(r"(?m)^( +)(\w+)\.sort\(\)", r"\1\2 = sorted(\2)", code)  # The lifter lets no argument be changed.
    try:
        return parse(code).body
    except PARSE_ERRORS:
        raise NoFunction("It is not Python, or it was cut off.") from None


def _up_to_function(statements: list[ast.stmt], name: str) -> list[ast.stmt]:
    for at, each in enumerate(statements):
        if isinstance(each, ast.FunctionDef) and each.name == name:
            return statements[: at + 1]
    raise NoFunction(f"It has no function `{name}`.")


def _without_guards(body: list[ast.stmt]) -> list[ast.stmt]:
    """Models refuse negative inputs out of habit."""
    match body:
        case [ast.If(test, [ast.Raise()] as refusal, orelse), *rest]:
            tests = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or) else [test]
            if kept := [each for each in tests if not _SIGN_TEST.fullmatch(ast.unparse(each))]:
                return [ast.If(ast.BoolOp(ast.Or(), kept), refusal, orelse), *_without_guards(rest)]
            return _without_guards([*orelse, *rest])
        case [first, *rest]:
            return [first, *_without_guards(rest)]
    return []


def lift_function(source: str, signature: Signature, messages: Collection[str]) -> tuple[Draft, Draft]:
    """The rules with the model's own numbers, and the same rules as they are shown, with exact arithmetic.

    An error keeps its message only if that is one of `messages`, since nothing checks the model's own.
    """
    is_whole = not re.search(r"float|Decimal", str(signature))
    try:
        draft = Draft(_lift(source, signature, may_divide=is_whole and signature.returns == "int"))
        return draft, _rewrite(draft, signature, exact if is_whole else lambda node: node, messages)
    except Refused as refusal:
        raise Unliftable(refusal.reason) from None
    except RulesError as error:
        raise Unliftable(error.problems[0].message) from None


def _lift(source: str, signature: Signature, *, may_divide: bool) -> str:
    imports = [line for pattern, line in _IMPORTS.items() if re.search(pattern, source) and line not in source]
    raised = set(re.findall(r"\braise ([A-Z]\w+)", source)) - set(vars(builtins))
    errors = [f"class {each}(Exception): pass" for each in sorted(raised) if f"class {each}" not in source]
    source = "\n".join([*imports, *errors, source])
    try:
        return lift(source, [signature.name], module="draft").text
    except Refused:
        if not may_divide:
            raise
    # Python's `x * 0.5 // 1` is a float, which `exact` makes whole.
    return lift(re.sub(r"(?m)^(def .*) -> int:$", r"\1 -> float:", source), [signature.name], module="draft").text


def _rewrite(
    draft: Draft, signature: Signature, rewrite: Callable[[ast.expr], ast.expr], messages: Collection[str]
) -> Draft:
    """A LET that holds a fraction is written out where it is used, which is where it gets rounded."""
    (operation,) = draft.module.operations
    inlined: dict[str, ast.expr] = {}

    def rewritten(node: ast.expr) -> ast.expr:
        return rewrite(cast(ast.expr, _Inlining(inlined).visit(deepcopy(node))))

    lines = [*draft.text.split("\n")[: operation.line - 1], f"OPERATION {signature}"]
    for let in operation.lets:
        if is_fractional(value := rewritten(let.value)) and rewrite is exact:
            inlined[let.name] = value
        else:
            lines.append(f"LET {let.name} = {expression_text(value)}")
    lines += [f"{rule.label}: {rule_text(_rule(rule, rewritten, messages))}" for rule in operation.rules]
    return Draft("\n".join(lines))


def _rule(rule: Rule, rewritten: Callable[[ast.expr], ast.expr], messages: Collection[str]) -> Rule:
    raises = rule.raises and (rule.raises if rule.raises.message in messages else Raises(rule.raises.error))
    condition, outcome = (part and rewritten(part) for part in (rule.condition, rule.outcome))
    return replace(rule, condition=condition, outcome=outcome, raises=raises)


class _Inlining(ast.NodeTransformer):
    def __init__(self, values: dict[str, ast.expr]) -> None:
        self._values = values

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Name) and node.id in self._values:
            return deepcopy(self._values[node.id])
        return self.generic_visit(node)
