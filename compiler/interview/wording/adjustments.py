"""Words that change the result of the other cases: "add 30 on weekends", "10% off for members", "capped at 45"."""

import re
from dataclasses import dataclass

from . import vocabulary as words
from .clauses import Clause, clauses_of
from ..prose import Signature
from .readings import readings

_N = r"[$\u20ac\xa3]?(?P<n>\d+(?:\.\d+)?)(?P<share> ?%| per ?cent)?(?: (?:cents?|dollars?|euros?|points?))?"
_VERB = r"(?:(?:there is|is|are|it is|it's|pays?|costs?|gets?|receives?|has|have|carr(?:y|ies)|incurs?|charged?) )?"
_NOUN = r"(?:the |its |their )?(?:price|fee|cost|fare|result|total|rate|charge|fine|amount|bill|pay|it)"
_RESULT = rf"(?:{_NOUN} )"
_FORMS = (
    ("+", rf"{_VERB}(?:an? )?(?:extra|additional|further|surcharge of|supplement of) {_N}"),
    ("+", rf"{_VERB}(?:an? )?{_N} (?:more|extra|dearer|on top|surcharge|supplement|(?:is|are) added)"),
    ("+", rf"adds? (?:an extra |another |a surcharge of )?{_N}(?: to {_NOUN})?"),
    ("+", rf"{_RESULT}?(?:goes up|rises|increases|is increased) by {_N}"),
    ("-", rf"(?:{_VERB}|takes? )(?:an? )?{_N} (?:less|cheaper|off|discount|(?:is|are) (?:deducted|subtracted))"),
    ("-", rf"{_VERB}a (?:discount|reduction|rebate) of {_N}"),
    ("-", rf"(?:subtracts?|deducts?|saves?) {_N}"),
    ("-", rf"{_RESULT}?(?:goes down|drops|falls|decreases|is reduced) by {_N}"),
    ("* 2", rf"{_RESULT}?{_VERB}(?:twice as much|doubled?|doubles)(?: {_NOUN})?"),
)
_ENDS = r"(?=\W*$| (?:if|when|for|on|at|in)\b)"
_LIMIT = rf"(?:but )?{_RESULT}(?:is |can |may |must |should )?(?:{{0}}) {_N}\W*"
_LIMITS = {
    "min": r"capped at|limited to|(?:never|not|cannot|can't|does not) (?:be |go )?(?:more than|above|over|exceeds?)",
    "max": r"(?:never|not|cannot|can't|does not) (?:be |go |drops? |falls? )?(?:less than|below|under)",
}
_STAND_IN = "987654"


@dataclass(frozen=True)
class Adjustment:
    operator: str
    """`+`, `-`, `*`, `min` or `max`."""
    amount: str
    condition: str
    sentence: str

    def applied(self, result: str) -> str:
        if self.operator in _LIMITS:
            return f"{self.operator}({result}, {self.amount})"
        return f"({result}) {self.operator} ({self.amount} if {self.condition} else {int(self.operator == '*')})"


def adjustment_in(sentence: str, signature: Signature, context: str) -> Adjustment | None:
    """Only where all the rest of the sentence reads as one condition."""
    return _limit(sentence, signature) or next(
        (
            found
            for operator, form in _FORMS
            if (match := re.search(rf"\b(?:{form}){_ENDS}", sentence, re.IGNORECASE))
            and (found := _conditional(operator, match, signature, context))
        ),
        None,
    )


def _limit(sentence: str, signature: Signature) -> Adjustment | None:
    """A limit on something that is also an input may be a requirement of that input."""
    for operator, form in _LIMITS.items():
        match = re.fullmatch(_LIMIT.replace("{0}", form), sentence, re.IGNORECASE)
        if match and not match["share"] and not Clause(sentence, signature).all("name"):
            return Adjustment(operator, match["n"], "", sentence)
    return None


def _conditional(operator: str, match: re.Match[str], signature: Signature, context: str) -> Adjustment | None:
    sentence = match.string
    text = f"{sentence[: match.start()]}costs {_STAND_IN}{sentence[match.end() :]}"
    (group,) = clauses_of([text], signature, context)
    found = readings(group[0]) if len(group) == 1 else []
    is_its_own = re.search(rf"\b(?:{words.ADJUSTMENTS}|savings?)\b", signature.name.replace("_", " "))
    if len(found) != 1 or not found[0].condition or found[0].outcome != f"return {_STAND_IN}" or is_its_own:
        return None
    sign, _, amount = operator.partition(" ")
    if amount or not match["share"]:
        return Adjustment(sign, amount or match["n"], found[0].condition, sentence)
    factor = f"{(100 + float(sign + match['n'])) / 100:g}"
    return None if signature.returns == "int" else Adjustment("*", factor, found[0].condition, sentence)
