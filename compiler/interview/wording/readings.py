"""What a clause's words allow it to mean. Where they establish nothing there is no reading, and the user is asked."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from . import vocabulary as words
from .clauses import Clause
from .conditions import conditions, measure
from .cues import Cue, is_predicate, scan
from ..prose import Signature, parse_expression

_SHAPE = re.compile(r"f?v(?:of?v)*")
_RATE = re.compile(r"\b(?:per|each|every|apiece)\b", re.IGNORECASE)
_LETTERS = {"value": "v", "name": "v", "operator": "o", "function": "f"}
_BINDS_TIGHTER_THAN_EQUALS = (ast.Constant, ast.Name, ast.BinOp, ast.Call, ast.Subscript, ast.List)


@dataclass(frozen=True)
class Reading:
    condition: str
    """Empty for the default."""
    outcome: str
    """`return` and an expression, or `raise` and an error."""

    def __str__(self) -> str:
        return f"if {self.condition}: {self.outcome}" if self.condition else self.outcome

    def rule(self) -> str:
        verb, _, subject = self.outcome.partition(" ")
        is_tight = isinstance(parse_expression(subject.lstrip("-")), _BINDS_TIGHTER_THAN_EQUALS)
        returned = "result is None" if subject == "None" else f"result == {subject if is_tight else f'({subject})'}"
        then = f"RAISES {subject}" if verb == "raise" else returned
        return f"IF {self.condition} THEN {then}" if self.condition else f"OTHERWISE {then}"


def readings(clause: Clause) -> list[Reading]:
    if clause.all("warning", "each", "follow-up") or not clause.announces_its_result:
        return []
    found = (Reading(*pair) for pair in product(conditions(clause), _outcomes(clause)))
    # A bound on a text or a list is one on its length only if a length is spoken of.
    speaks_of_length = re.search(words.LENGTH, f"{clause.context} {clause.signature}", re.IGNORECASE)
    return [each for each in found if _uses_every_name(clause, each) and (speaks_of_length or "len(" not in str(each))]


def rival_defaults(clauses: Sequence[Clause]) -> set[Clause]:
    """Of two outcomes with no condition, one has a condition that was not understood."""
    defaults = {clause for clause in clauses if clause.is_unconditional}
    marked = {clause for clause in defaults if clause.all("default")}
    return defaults - (marked if len(marked) == 1 else set()) if len(defaults) > 1 else set()


def unsure_rates(group: Sequence[Clause]) -> set[Clause]:
    """In "5 per page, or 20 in colour" the 20 may be for each page, or for all."""
    rates = (at for at, clause in enumerate(group) if _RATE.search(clause.text))
    later = group[next(rates, len(group)) + 1 :]
    return {each for each in later if _is_a_bare_number(each) and not (_RATE.search(each.text) or "flat" in each.text)}


def _is_a_bare_number(clause: Clause) -> bool:
    return len(clause.formula) == 1 and bool(re.fullmatch(r"(?!0$)[\d.]+", clause.formula[0].code))


def mixes_units(signature: Signature, text: str) -> bool:
    """Whether the inputs, or the results, come in two units of one measure."""
    of_inputs, of_results = text, text
    for cue in reversed(scan(text, signature)):
        if cue.kind == "value":
            of_inputs = of_inputs[: cue.start] + re.sub(r"^ ?[a-z]+", "", of_inputs[cue.end :])
        elif cue.bounds:
            of_results = of_results[: cue.start] + re.sub(r"^ ?[a-z]+", "", of_results[cue.end :])
    inputs = " ".join(each.name for each in signature.parameters)
    for word in re.findall("[a-z]+", inputs):
        of_results = re.sub(rf"\b{word.removesuffix('s')}s?\b", "", of_results)
    of_inputs = re.sub(r"\breturns [^.\d]*(?:\.|$)", "", of_inputs.replace(signature.name, ""))
    of_results = re.sub(r"\btakes [^.\d]*? and (?=returns)", "", of_results)
    return _has_two_units(f"{inputs} {of_inputs}") or _has_two_units(f"{signature.name} {of_results}")


def _has_two_units(text: str) -> bool:
    spaced = text.replace("_", " ")
    return any(
        sum(bool(re.search(rf"(?<![a-z.])(?:{unit})(?![a-z.]\w|[a-z])", spaced, re.IGNORECASE)) for unit in units) > 1
        for units in words.MEASURES.values()
    )


def _uses_every_name(clause: Clause, reading: Reading) -> bool:
    return {cue.code for cue in clause.all("name") if not cue.about} <= set(re.findall(r"\w+", str(reading)))


def _outcomes(clause: Clause) -> list[str]:
    if any(cue not in clause.formula for cue in clause.all("value", "operator", "function")):
        return []
    if clause.all("error", "must", "forbid"):
        return _errors(clause)
    if not _SHAPE.fullmatch("".join(_LETTERS[cue.kind] for cue in clause.formula)) or _has_trailing_bound(clause):
        return []
    node = parse_expression(_limited(clause, _spelt(clause, clause.formula)))
    return [f"return {ast.unparse(node)}"] if node else []


def _limited(clause: Clause, code: str) -> str:
    """Empty where a limit is on something else, as "capped at 30 days" is on the input."""
    for limit in clause.all("limit"):
        has_unit = re.match(r" (?!if|when|and|but)\w", clause.text[limit.end :])
        if [cue.kind for cue in clause.formula] == ["value"] or limit.start < clause.formula[-1].start or has_unit:
            return ""
        code = limit.code.replace("{0}", code)
    return code


def _errors(clause: Clause) -> list[str]:
    named = re.search(r"\b[A-Z]\w+Error\b", clause.text)
    is_clear = all(cue.kind == "name" for cue in clause.formula) and clause.all("test", "default")
    outcome = "return False" if _is_a_criterion(clause) else f"raise {named[0] if named else 'ValueError'}"
    return [outcome] if is_clear and not clause.all("limit") else []


def _is_a_criterion(clause: Clause) -> bool:
    """For a yes-or-no function, "donors must be 18" says when it is no. "Age cannot be negative" is an error."""
    operands = {operand for test in clause.all("test") for _, operand in test.bounds}
    return is_predicate(clause.signature) and not clause.all("error") and "0" not in operands


def _has_trailing_bound(clause: Clause) -> bool:
    """In "2 per day, up to 20" and "2 per kg over 3 kg" the bound may be part of the sum, not a condition."""
    last = clause.formula[-1]
    trailing = [cue for cue in clause.all("test") if cue.start > last.start and cue.bounds]
    trailing = [cue for cue in trailing if not re.search("that|this|thereafter", clause.words_of(cue))]
    is_a_sum = len(clause.formula) > 1 or (" " in last.code and last.code[0] not in "'\"")
    return bool(trailing and is_a_sum) and not re.search(
        r"\b(?:if|when|for|once|unless|on)\b", clause.between(last, trailing[0])
    )


def _spelt(clause: Clause, run: list[Cue]) -> str:
    pieces, template = [], "{0}"
    for cue in run:
        if cue.kind == "function":
            template = f"({cue.code})"
        elif cue.kind == "operator":
            pieces.append({"per": "*", "%": "*"}.get(cue.code, cue.code))
            template = "{0} / 100" if cue.code == "%" else "{0}"
        else:
            is_counted = cue.kind == "name" and len(run) > 1
            pieces.append(template.format(measure(clause.parameter(cue.code)) if is_counted else cue.code))
    return " ".join(pieces)
