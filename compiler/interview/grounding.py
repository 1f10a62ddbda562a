"""Holds a draft against the user's words. A model's mistakes are well-formed rules, which no later stage can catch."""

import ast
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import chain, pairwise

from ...rules.format import rule_text
from ...rules.model import Operation, Rule
from ...rules.names import free_names
from ...rules.outcomes import fixed_value
from ...rules.rewrite import Draft
from ...rules.syntax.tokens import tokenize
from ...rules.types import Field
from .pages import Page
from .prose import QUOTED, Parameter, Signature, plain, sentences, snippets
from .quantities import cut, implied_numbers, quantities

_OPERATORS: dict[type, str] = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_STRUCTURAL = {0, 1, 2}
"""Numbers that mere wording such as "empty", "last" or "even" brings into an expression."""
_DESIGNATION = re.compile(r"\b[A-Z]{2,}[- ]?\d+\b|\bR\d+\b")
"""As in ISO 8601, or a rule's label."""


@dataclass(frozen=True)
class UserWords:
    words: str
    """What the draft must account for."""
    background: str = ""
    """What else the user has said, on which the draft may draw."""
    earlier: Draft | None = None
    """The draft that is being changed. What it holds has been accounted for already."""
    answers: str = ""
    """The draft must use the numbers and quoted texts in these too."""
    page: Page | None = None
    """A page says much that is no rule, so only the sections that the draft quotes are held against it."""

    @cached_property
    def everything(self) -> str:
        return plain(f"{self.words}\n{self.background}\n{self.earlier.text if self.earlier else ''}")


def doubts(draft: Draft, evidence: UserWords) -> list[str]:
    evidence = _narrow(evidence, draft)
    settled = {rule_text(rule) for _, rule in evidence.earlier.rules()} if evidence.earlier else set()
    found = [*_unused_values(draft, evidence)]
    for _, rule in draft.rules():
        if rule_text(rule) not in settled:
            found += [*_unquoted(rule, evidence), *_invented(rule, evidence), *_misplaced_bounds(rule)]
    if evidence.earlier is None:
        found += _invented_elsewhere(draft, evidence)
        found += [] if evidence.page else _uncovered(draft, evidence)
        found += [*_unused_names(draft, evidence), *_unused_inputs(draft), *_unshown(draft)]
    return list(dict.fromkeys(found))


def _narrow(evidence: UserWords, draft: Draft) -> UserWords:
    if evidence.page is None:
        return evidence
    used = (each for each in evidence.page.sections if any(is_used(sentence, draft) for sentence in each.sentences))
    words = "\n".join(sentence for each in used for sentence in each.sentences)
    return replace(evidence, words=words, background=evidence.everything)


def departures(draft: Draft, intent: str) -> Iterator[str]:
    """Where the draft differs from a signature that the user wrote. These are faults, not doubts."""
    operations = {operation.name: operation for operation in draft.module.operations}
    for code in (each.code for each in snippets(plain(intent))):
        if not (isinstance(code, Signature) and _is_declared(code, operations, intent)):
            continue
        if code.name not in operations or not _matches(operations[code.name], code):
            yield f"The signature must be as the user wrote it: {code}"


def _is_declared(code: Signature, operations: dict[str, Operation], intent: str) -> bool:
    """Prose also holds calls, such as `len(name)` or `net(x)` within a formula, which declare nothing."""
    first = next(each.code for each in snippets(plain(intent)) if getattr(each.code, "name", "") == code.name)
    is_typed = bool(code.returns) or any(each.annotation for each in code.parameters)
    return is_typed or (code == first and code.name in operations and bool(code.parameters))


def _matches(operation: Operation, code: Signature) -> bool:
    if [each.name for each in operation.parameters] != [each.name for each in code.parameters]:
        return False
    same_inputs = all(map(_same_input, operation.parameters, code.parameters))
    return same_inputs and _same_type(code.returns, str(operation.returns), operation.returns.spelt_out())


def _same_input(field: Field, own: Parameter) -> bool:
    default = ast.unparse(field.default) if field.default else ""
    return own.default in {"", default} and _same_type(own.annotation, str(field.type), field.type.spelt_out())


def _same_type(annotation: str, *spellings: str) -> bool:
    """A bare `list` leaves its items to the draft."""
    wanted = re.sub(r"^Optional\[(.*)\]$", r"\1 | None", annotation).replace('"', "'").replace(" ", "").lower()
    return any(wanted in {"", each, each.partition("[")[0]} for each in (s.replace(" ", "").lower() for s in spellings))


def _unused_inputs(draft: Draft) -> Iterator[str]:
    for operation in (each for each in draft.module.operations if not each.described):
        used = set().union(*map(free_names, _expressions(operation)))
        for parameter in operation.parameters:
            if parameter.name not in used:
                yield f"No rule of {operation.name} uses its input `{parameter.name}`."


def _expressions(operation: Operation) -> Iterator[ast.expr]:
    yield from (*operation.assumptions, *(let.value for let in operation.lets))
    for rule in operation.rules:
        yield from _parts(rule)


def _parts(rule: Rule) -> list[ast.expr]:
    effects = [part for effect in rule.effects for part in (effect.loop, effect.key, effect.value)]
    return [part for part in (rule.condition, rule.call, rule.outcome, *effects) if part]


def _key(text: str) -> str:
    return " " + " ".join(re.findall(r"\w+", plain(text).lower())) + " "


def is_quote_of(quote: str, text: str) -> bool:
    """A quotation may leave words out, but add none."""
    key = _key(quote)
    shortened = any(set(key.split()) <= set(_key(each).split()) for each in sentences(text))
    return bool(key.strip()) and (shortened or key in _key(text))


def is_used(sentence: str, draft: Draft) -> bool:
    """Whether a rule quotes the sentence, or a part of it."""
    quotes = [rule.because for _, rule in draft.rules() if rule.because]
    return any(_key(sentence) in _key(quote) or is_quote_of(quote, sentence) for quote in quotes)


def _unquoted(rule: Rule, evidence: UserWords) -> Iterator[str]:
    if not is_quote_of(rule.because, evidence.everything):
        yield f"{rule.label} ({rule_text(rule)}) quotes nothing from the request."


def _unshown(draft: Draft) -> Iterator[str]:
    """A flow is what shows the reviewer how a service is used, and what tests it from end to end."""
    shown = {step.operation for flow in draft.module.flows for path in flow.paths for step in path}
    for operation in draft.module.operations:
        if operation.route and operation.name not in shown:
            yield f"No FLOW has a step for {operation.name}."


def _uncovered(draft: Draft, evidence: UserWords) -> Iterator[str]:
    """A sentence that only describes is accounted for by a description or a comment that repeats it."""
    quotes = [_key(rule.because).split() for _, rule in draft.rules() if rule.because]
    names = [f" {operation.name.lower()} " for operation in draft.module.operations]
    for sentence in sentences(evidence.words):
        key = _key(sentence)
        is_quoted = key in _key(draft.text) or any(map(set(key.split()).issuperset, quotes))
        if not is_quoted and not any(name in key for name in names) and not any(snippets(sentence)):
            yield f'No rule comes from "{sentence}"'


def _unused_names(draft: Draft, evidence: UserWords) -> Iterator[str]:
    for name in re.findall(r"\b[a-z]\w*_\w+", re.sub(QUOTED, "", evidence.words)):
        if name not in _code_of(draft):
            yield f"The rules do not use the name `{name}`."


def _code_of(draft: Draft) -> str:
    """The text without its comments, descriptions and quotations, which could mention anything."""
    tokens = [token for token in tokenize(draft.text) if token.kind != "comment"]
    ruled = [each for each in draft.module.operations if not each.described]  # Another's description is its rule.
    prose = {draft.module.doc, *(each.doc for each in (*ruled, *draft.module.records))} - {""}
    kept = (
        token.text
        for before, token in zip([tokens[0], *tokens], tokens, strict=False)
        if before.word != "BECAUSE" and token.text[1:-1] not in prose
    )
    return " ".join(kept)


def _numbers(text: str) -> set[float]:
    found = re.findall(r"(?<![A-Za-z\d.])\d[\d_]*(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text))
    return {float(number.replace("_", "")) for number in found}


def _said_numbers(text: str) -> set[float]:
    spelt = [*(abs(each.value) for each in quantities(text)), *implied_numbers(text)]
    return _numbers(text) | set(map(float, spelt))


def _forms(number: float, text: str) -> list[float]:
    """The ways in which a rule may write `number`: as it is, as a share, or in cents."""
    is_share = re.search(r"%|percent|per cent", text)
    shares = [number / 100, 1 - number / 100, 1 + number / 100, 100 - number, 100 + number] if is_share else []
    return [number, *shares, *([number * 100] if re.search(r"cents?\b", text) else [])]


def _among(numbers: list[float], others: set[float] | list[float]) -> bool:
    return any(math.isclose(number, other) for number in numbers for other in others)


def _unused_values(draft: Draft, evidence: UserWords) -> Iterator[str]:
    code = _code_of(draft) + (_code_of(evidence.earlier) if evidence.earlier else "")
    said = _DESIGNATION.sub("", "\n".join(sentences(f"{evidence.words}\n{evidence.answers}")))
    for number in sorted(_numbers(said) - {0, 1}):
        if not _among(_forms(number, evidence.everything), _numbers(code)):
            yield f"No rule uses the number {number:g}."
    for text in re.findall(QUOTED, said):
        if text[1:-1] not in code:
            yield f"No rule uses the text {text}."


def _invented(rule: Rule, evidence: UserWords) -> Iterator[str]:
    result = fixed_value(rule.outcome)
    for part in _parts(rule):
        for constant in _constants_from_nowhere(part, evidence, whole_result=result):
            yield f"{rule.label} ({rule_text(rule)}) uses {constant!r}, which is not in the request."


def _invented_elsewhere(draft: Draft, evidence: UserWords) -> Iterator[str]:
    operations = draft.module.operations
    for let in (*draft.module.lets, *(let for operation in operations for let in operation.lets)):
        for constant in _constants_from_nowhere(let.value, evidence):
            yield f"`{let.name}` uses {constant!r}, which is not in the request."
    for assumption in (each for operation in operations for each in operation.assumptions):
        if not re.search(r"\b(?:assum|always|never|guarantee|caller|will be)", evidence.everything, re.IGNORECASE):
            yield f"The rules assume `{ast.unparse(assumption)}`, which the request does not promise."


def _constants_from_nowhere(
    node: ast.expr, evidence: UserWords, whole_result: ast.expr | None = None
) -> Iterator[object]:
    text = evidence.everything
    known = [form for number in _said_numbers(text) for form in _forms(number, text)]
    for constant in _constants(node):
        is_structural = constant.value in _STRUCTURAL and constant is not whole_result
        if not (is_structural or _is_said(constant.value, text, known)):
            yield constant.value


def _is_said(value: object, text: str, numbers: list[float]) -> bool:
    if isinstance(value, str) and not re.fullmatch(r"\d+(?:\.\d+)?", value):
        return _key(value.replace("_", " ")).strip() in _key(text.replace("_", " "))
    is_number = isinstance(value, str | int | float) and not isinstance(value, bool)
    return not is_number or _among([float(str(value))], numbers)


def _constants(node: ast.AST) -> Iterator[ast.Constant]:
    """A regular expression or a format is the model's own wording of something said in prose."""
    match node:
        case ast.Constant():
            yield node
        case ast.Call(ast.Name("matches" | "format"), [subject, *_]) | ast.FormattedValue(subject):
            yield from _constants(subject)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _constants(child)


def _misplaced_bounds(rule: Rule) -> Iterator[str]:
    """The number itself must fall on the side where the words put it: `< 18` fits "at least 18", `> 18` does not."""
    said = [each for each in quantities(plain(rule.because)) if each.operator]
    for operator, operand in chain.from_iterable(map(comparisons, _parts(rule))):
        worded = {each.operator for each in said if each.value == operand}
        if worded and cut(operator, operand) not in {cut(each, operand) for each in worded}:
            number = f"{float(operand):g}"
            yield f'{rule.label} has `{operator} {number}`, but "{rule.because}" reads as `{min(worded)} {number}`.'


def comparisons(node: ast.expr) -> Iterator[tuple[str, Fraction]]:
    """Each comparison with a number, as if the number stood on the right."""
    for compare in (each for each in ast.walk(node) if isinstance(each, ast.Compare)):
        for (left, right), operator in zip(pairwise([compare.left, *compare.comparators]), compare.ops, strict=True):
            if symbol := _OPERATORS.get(type(operator)):
                for side, facing in ((right, symbol), (left, _MIRRORED[symbol])):
                    if number := re.fullmatch(r"(-?[\d.]+)|Decimal\('?(-?\d+\.?\d*)'?\)", ast.unparse(side)):
                        yield facing, Fraction(number[1] or number[2])
