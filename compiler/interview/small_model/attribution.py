"""Puts each rule beside the sentences that it comes from, as told by the numbers, texts and inputs that they share."""

import re
from collections.abc import Collection, Sequence

from ....rules.model import Rule
from ....rules.names import free_names
from ....rules.rewrite import Draft
from ..prose import QUOTED, stems
from ..quantities import HALF, quantities
from .brief import Brief, joined
from .candidates import Candidate, Contents
from .error_checks import is_about_errors

_REST = re.compile(r"\b(?:otherwise|else|the rest|others?|smaller|standard)\b", re.IGNORECASE)
_WEAK = 0.1


def sentences_of(candidate: Candidate, label: str, sentences: Sequence[str]) -> list[str]:
    """The fewest sentences that together hold what the rule does, in the user's order."""
    rule = candidate.as_written.module.operations[0].rule(label)
    shared = {each: _shared(candidate, rule, each) for each in sentences}
    chosen: list[str] = []
    while shared:
        best = max(shared, key=lambda each: sum(shared[each].values()))
        taken = shared.pop(best)
        if chosen and max(taken.values(), default=0) <= _WEAK:
            break
        chosen.append(best)
        shared = {each: {key: n for key, n in found.items() if key not in taken} for each, found in shared.items()}
    return [each for each in sentences if each in chosen]


def _shared(candidate: Candidate, rule: Rule, sentence: str) -> dict[object, float]:
    """What a rule and a sentence both hold, each with its weight."""
    held = Contents.of(candidate.as_written.module, [rule])
    found: dict[object, float] = {each[1:-1]: 1 for each in re.findall(QUOTED, sentence) if each[1:-1] in held.texts}
    for each in quantities(sentence):
        if each.forms & held.numbers or -each.value in held.numbers:
            found[each.value] = 1 if each.is_significant else _WEAK
        elif {each.value - HALF, each.value + HALF} & held.cuts:
            found[each.value] = _WEAK
    return found | _shared_inputs(candidate, rule, held, sentence) | _shared_role(rule, sentence)


def _shared_inputs(candidate: Candidate, rule: Rule, held: Contents, sentence: str) -> dict[object, float]:
    found: dict[object, float] = {}
    for each in candidate.operation.parameters:
        if each.name in held.names and stems(each.name) & stems(sentence):
            is_tested = str(each.type) == "bool" and rule.condition and each.name in free_names(rule.condition)
            found[each.name] = 1 if is_tested else _WEAK
    return found


def _shared_role(rule: Rule, sentence: str) -> dict[object, float]:
    if is_about_errors(sentence):
        return {"error": 2 if rule.raises else -_WEAK}
    return {"rest": _WEAK} if rule.kind == "otherwise" and _REST.search(sentence) else {}


def attribute_rules(candidate: Candidate, brief: Brief, remarks: Collection[str]) -> Draft:
    """The sentences that no rule comes from become the operation's description."""
    sentences = [each for each in brief.sentences if each not in remarks]
    draft, used = candidate.draft, set()
    for rule in candidate.operation.rules:
        sources = sentences_of(candidate, rule.label, sentences)
        draft, used = draft.explain(rule.label, joined(sources)), used.union(sources)
    rest = joined(each for each in brief.sentences if each not in used)
    return draft.describe(candidate.operation.name, rest) if rest else draft
