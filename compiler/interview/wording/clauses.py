"""Cuts a sentence into clauses that each give one outcome, and sorts a clause's cues into condition and outcome."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from . import vocabulary as words
from .cues import Cue, comparison, kind_of, scan
from .prose import Parameter, Signature

_LEAD = re.compile(rf"(?:^|\b(?:{words.LEADS_TO_A_VALUE})|[:=,]|->|=>)(?:\s*(?:{words.FILLER}))*\s*$", re.IGNORECASE)
_WITHIN_A_FORMULA = re.compile(rf"(?:\s*(?:{words.FILLER}|cents?|dollars?|euros?|points?)(?!\w))*\s*", re.IGNORECASE)
_OPERANDS = {"value", "name"}
_JOINTS = {"break", "and", "or"}


@dataclass(frozen=True)
class Clause:
    text: str
    signature: Signature

    @cached_property
    def cues(self) -> list[Cue]:
        cues = scan(self.text, self.signature)
        cues = _with_choices(self, cues)
        cues = _with_flags(self, cues)
        return _with_bare_word(self, _with_equalities(self, cues))

    @cached_property
    def formula(self) -> list[Cue]:
        """The cues that spell out the result. Empty if there is none, or more than one."""
        runs = [run for run in self._runs() if self._gives_a_result(run)]
        worked_out = [run for run in runs if [cue.kind for cue in run] != ["name"]]
        candidates = worked_out or runs
        return candidates[0] if len(candidates) == 1 else []

    @property
    def has_outcome(self) -> bool:
        return bool(self.formula or self.all("value", "error", "must"))

    def all(self, *kinds: str) -> list[Cue]:
        return [cue for cue in self.cues if cue.kind in kinds]

    def parameter(self, name: str) -> Parameter:
        return next(each for each in self.signature.parameters if each.name == name)

    def leads_to(self, cue: Cue) -> bool:
        """Whether the words before `cue` announce a result, as "costs" does and "saves" does not."""
        before = self.text[: cue.start]
        own = "|".join(map(re.escape, [self.signature.name, *self.signature.name.split("_")]))
        follows_a_cue = any(
            not self.text[other.end : cue.start].strip() for other in self.cues if other.end <= cue.start
        )
        speaks_for_itself = self.text[cue.start : cue.end].lower().startswith("free")
        return (
            follows_a_cue
            or speaks_for_itself
            or bool(_LEAD.search(re.sub(rf"\b(?:{own})\b", "is", before, flags=re.IGNORECASE)))
        )

    def _runs(self) -> Iterator[list[Cue]]:
        run: list[Cue] = []
        for cue in self.all("value", "name", "operator", "function"):
            if run and not self._continues(run[-1], cue):
                yield run
                run = []
            run.append(cue)
        if run:
            yield run

    def _continues(self, last: Cue, cue: Cue) -> bool:
        between = self.text[last.end : cue.start]
        if last.kind in _OPERANDS and cue.kind != "operator":
            return False
        return bool(_WITHIN_A_FORMULA.fullmatch(between)) or (last.code == "per" and between.strip().isalpha())

    def _gives_a_result(self, run: list[Cue]) -> bool:
        if [cue.kind for cue in run] != ["name"]:
            return any(cue.kind in _OPERANDS for cue in run)
        verbs = rf"\b(?!takes?|has|have)(?:{words.LEADS_TO_A_VALUE})(?:\s+(?:{words.FILLER}))*\s+$"
        ends = re.match(r"\s*(?:$|[.,;]|if\b|when\b|otherwise|unchanged|itself|as is)", self.text[run[0].end :])
        before = self.text[: run[0].start]
        opens = not before.strip() and re.match(r" (?:if|when)\b", self.text[run[0].end :])
        return bool(opens or (ends and re.search(verbs, before, re.IGNORECASE)))


def split(sentence: str, signature: Signature) -> list[Clause]:
    """A part with no outcome of its own is a condition, and stays with the outcome that it belongs to."""
    clauses: list[tuple[int, int]] = []
    start = None
    parts = list(_parts(sentence, signature))
    for index, (first, last) in enumerate(parts):
        if _states_an_outcome(Clause(sentence[first:last], signature)):
            clauses.append((first if start is None else start, last))
            start = None
        elif start is None and clauses and _continues_a_condition(sentence, parts, index):
            clauses[-1] = (clauses[-1][0], last)
        elif start is None:
            start = first
    if start is not None:
        clauses[-1:] = [(clauses[-1][0] if clauses else start, len(sentence))]
    return [Clause(sentence[first:last].strip(" ,;:"), signature) for first, last in clauses]


def _states_an_outcome(part: Clause) -> bool:
    """In "if zone is 2" the number is no outcome, whatever else it is."""
    opens_with_if = bool(part.cues) and part.cues[0].kind == "if"
    return part.has_outcome and not (opens_with_if and not part.all("test"))


def _parts(sentence: str, signature: Signature) -> Iterator[tuple[int, int]]:
    start = 0
    for cue in scan(sentence, signature):
        before = sentence[start : cue.start]
        if cue.kind in _JOINTS or _opens_a_default(cue, sentence):
            if re.search(r"\w", re.sub(r"^\W*(?:and|or|but)\b", "", before)):
                yield start, cue.start
                start = cue.end if cue.kind == "break" else cue.start
    if re.search(r"\w", sentence[start:]):
        yield start, len(sentence)


def _opens_a_default(cue: Cue, sentence: str) -> bool:
    is_adverb = sentence[cue.start : cue.end].lower() in {"otherwise", "else"}
    return is_adverb and bool(re.match(r" \w", sentence[cue.end :]))


def _continues_a_condition(sentence: str, parts: list[tuple[int, int]], index: int) -> bool:
    """As "and b > 2" does in "5 if a > 1 and b > 2, else 7", but not in "5 if a > 1 and if b > 2, 7"."""
    first, last = parts[index]
    no_comma = parts[index - 1][1] == first
    return no_comma and not re.match(r"(?:and|or|but) (?:if|when|for)\b|otherwise|else", sentence[first:last])


def _with_flags(clause: Clause, cues: list[Cue]) -> list[Cue]:
    """To name a boolean input is to test it. A "true" or "false" right after it is part of that test."""
    result: list[Cue] = []
    for cue in cues:
        last = result[-1] if result else None
        if cue.kind == "name" and kind_of(clause.parameter(cue.code)) == "flag":
            result.append(replace(cue, kind="test"))
        elif last and _completes_a_flag(clause, last, cue):
            result[-1] = replace(last, end=cue.end, code=last.code if cue.code == "True" else f"not {last.code}")
        else:
            result.append(cue)
    return result


def _completes_a_flag(clause: Clause, last: Cue, cue: Cue) -> bool:
    is_flag = last.kind == "test" and last.code.isidentifier()
    linked = clause.text[last.end : cue.start].strip() in {"is", "=", "=="}
    return is_flag and linked and cue.code in {"True", "False"}


def _with_choices(clause: Clause, cues: list[Cue]) -> list[Cue]:
    """To name one of the values of a `Literal` input, quoted or not, is to test for it."""
    for each in clause.signature.parameters:
        for choice in re.findall(r"'([^']+)'", each.annotation):
            for match in re.finditer(rf"""["']?(?<!\w){re.escape(choice)}s?(?!\w)["']?""", clause.text, re.IGNORECASE):
                cues = [cue for cue in cues if not match.start() <= cue.start < match.end()]
                cues.append(Cue("test", *match.span(), f"{each.name} == {choice!r}"))
    return sorted(cues, key=lambda cue: cue.start)


def _with_equalities(clause: Clause, cues: list[Cue]) -> list[Cue]:
    """A value beside an input's name is a test, as in "zone 2 costs 5", where it cannot be the outcome."""
    for index, cue in enumerate(cues):
        if cue.kind == "value" and _is_compared(clause, cues, index):
            test = comparison(cue.start, cue.end, ("==", cue.code))
            cues = [
                *cues[:index],
                replace(test, about="text" if cue.code[0] in "'\"" else "measure"),
                *cues[index + 1 :],
            ]
    return cues


def _is_compared(clause: Clause, cues: list[Cue], index: int) -> bool:
    cue = cues[index]
    others = [other for other in cues if other is not cue]
    if cue.code in {"True", "False", "None"} or any(
        _adjoin(clause, cue, other, "") for other in others if other.kind == "operator"
    ):
        return False
    if cue.code[0] in "'\"" and _has_other_type_of_outcome(clause, others):
        return True
    return _is_beside_a_name(clause, cue, others) and _cannot_be_the_outcome(cue, others)


def _has_other_type_of_outcome(clause: Clause, others: list[Cue]) -> bool:
    takes_text = any(kind_of(each) == "text" for each in clause.signature.parameters)
    return takes_text and any(other.kind == "value" and other.code[0] not in "'\"" for other in others)


def _is_beside_a_name(clause: Clause, cue: Cue, others: list[Cue]) -> bool:
    names = [other for other in others if other.kind == "name"]
    return any(_adjoin(clause, cue, name, "", "is", "of", "=", "is not") for name in names)


def _cannot_be_the_outcome(cue: Cue, others: list[Cue]) -> bool:
    before = [other.kind for other in others if other.start < cue.start]
    follows_if = "if" in before and "test" not in before[before.index("if") :]
    return follows_if or any(
        other.kind == "error" or (other.kind == "value" and other.start > cue.start) for other in others
    )


def _adjoin(clause: Clause, one: Cue, other: Cue, *links: str) -> bool:
    first, second = sorted((one, other), key=lambda cue: cue.start)
    link = clause.text[first.end : second.start].strip()
    return link in links and (not link or second is one)


def _with_bare_word(clause: Clause, cues: list[Cue]) -> list[Cue]:
    """A text result may lack its quotes, as in "90 or more is an A"."""
    word = "[A-Za-z]+" if clause.signature.returns.startswith(("str", "Literal")) else "[A-Z][A-Z]*"
    found = re.search(rf"\b(?i:(?:{words.LEADS_TO_A_VALUE})(?: an?)?|an?(?= [A-Z])) ({word}[+-]?)\.?$", clause.text)
    if not found or any(cue.kind == "value" or cue.end > found.start(1) for cue in cues):
        return cues
    return [*cues, Cue("value", *found.span(1), repr(found[1]))]


def leans_on_another(clauses: list[Clause]) -> set[Clause]:
    """Clauses that may silently share an earlier one's condition, as in "members pay 5, or 3 if over 65"."""
    leaning: set[Clause] = set()
    for earlier, later in pairwise(clauses):
        tests, own = earlier.all("test"), later.all("test")
        if not (tests and own) or later.all("default", "error"):
            continue
        lacks_subject = _condition_comes_first(earlier) and not _condition_comes_first(later)
        if earlier in leaning or lacks_subject or _flags(earlier) - _flags(later) and len(tests) > len(own):
            leaning.add(later)
    return leaning


def _condition_comes_first(clause: Clause) -> bool:
    return bool(clause.formula) and clause.all("test")[0].start < clause.formula[0].start


def _flags(clause: Clause) -> set[str]:
    """Tests that already name their input, and so are not one more step of a scale."""
    return {cue.code.split()[0] for cue in clause.all("test") if cue.about in {"", "text"}}
