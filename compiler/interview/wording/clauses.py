"""Cuts sentences into clauses that each give one outcome, and picks out the cues that spell that outcome."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from . import vocabulary as words
from .cues import Cue, scan
from ..prose import Signature
from .roles import Phrase, assign

_FILLERS = rf"(?:\s*(?:{words.FILLER})(?!\w))*\s*"
_LEAD = re.compile(
    rf"(?:^(?:and|but|or)?|\b(?:always|for|price|{words.LEADS_TO_A_VALUE})|[:=,]|->|=>){_FILLERS}$", re.IGNORECASE
)
_WITHIN_A_FORMULA = re.compile(rf"(?:{_FILLERS}(?:cents?|dollars?|euros?|points?|days?)(?!\w))?,?{_FILLERS}", re.I)
_OPERANDS = {"value", "name"}
_JOINTS = {"break", "and", "or", "exception"}


@dataclass(frozen=True)
class Clause(Phrase):
    scope: "Clause | None" = None
    """The clause whose condition this one shares, as the second does in "members pay 5, or 3 if over 65"."""

    @cached_property
    def cues(self) -> list[Cue]:
        return assign(self)

    @cached_property
    def formula(self) -> list[Cue]:
        """The cues that spell out the result. Empty if there is none, or more than one."""
        runs = [run for run in self._runs() if self._gives_a_result(run)]
        worked_out = [run for run in runs if [cue.kind for cue in run] != ["name"]]
        candidates = worked_out or runs
        return candidates[0] if len(candidates) == 1 else []

    @property
    def has_outcome(self) -> bool:
        return bool(self.formula or self.all("value", "error", "must", "forbid"))

    @property
    def is_unconditional(self) -> bool:
        return bool(self.formula) and not (self.all("test") or self.scope)

    @property
    def announces_its_result(self) -> bool:
        """Whether the words before the formula say that it is the result, as "costs" does and "saves" does not.

        Only a number other than 0 can be a change to the result instead.
        """
        if not self.formula:
            return True
        cue = self.formula[0]
        own = "|".join(map(re.escape, [self.signature.name, *self.signature.name.split("_")]))
        return (
            any(not self.between(other, cue) for other in self.cues if other.end <= cue.start)
            or self._is_said_of_every_case(cue)
            or bool(re.fullmatch(r"0|True|False|None|['\"].*", cue.code))
            or bool(_LEAD.search(re.sub(rf"\b(?:{own})\b", "is", self.text[: cue.start], flags=re.IGNORECASE)))
        )

    def _is_said_of_every_case(self, cue: Cue) -> bool:
        """A verb that also leads to the default, as in "everyone else puts down 200", changes no other result."""
        last = re.findall(r"[a-z]+", self.text[: cue.start].lower())[-2:]
        lead = r"\W+".join(f"{word.removesuffix('s')}s?" for word in last[-1:])
        return bool(
            lead and re.search(rf"(?i)\b(?:else|others|otherwise|the rest)\b[a-z ,]*\b{lead} \W?\d", self.context)
        )

    def all(self, *kinds: str) -> list[Cue]:
        return [cue for cue in self.cues if cue.kind in kinds]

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
        if last.kind in _OPERANDS and cue.kind != "operator":
            return False
        return bool(_WITHIN_A_FORMULA.fullmatch(self.text[last.end : cue.start]))

    def _gives_a_result(self, run: list[Cue]) -> bool:
        if [cue.kind for cue in run] != ["name"]:
            return any(cue.kind in _OPERANDS for cue in run)
        before, after = self.text[: run[0].start], self.text[run[0].end :]
        verbs = rf"\b(?!takes?|has|have)(?:{words.LEADS_TO_A_VALUE})\b{_FILLERS}$"
        ends = re.match(r"\s*(?:$|[.,;]|if\b|when\b|for an?\b|otherwise|unchanged|itself|as is)", after)
        opens = re.fullmatch(rf"(?:and |or )?{_FILLERS}", before) and re.match(
            r" (?:itself )?(?:if|when|otherw)", after
        )
        return bool(opens or (ends and re.search(verbs, before, re.IGNORECASE)))


def clauses_of(sentences: Sequence[str], signature: Signature, context: str) -> list[list[Clause]]:
    """Each sentence's clauses, which know what came before them."""
    groups: list[list[Clause]] = []
    last_bounds: tuple[tuple[str, str], ...] = ()
    for sentence in sentences:
        groups.append(group := [])
        for text in _split(Clause(sentence, signature, context)):
            clause = Clause(text, signature, context, last_bounds)
            group.append(replace(clause, scope=_scope(group[-1], clause)) if group else clause)
            last_bounds = _last_bounds(clause) or last_bounds
    return groups


def _last_bounds(clause: Clause) -> tuple[tuple[str, str], ...]:
    """As they hold where the clause applies: "no more than 4" is `<= 4`."""
    last = next((cue for cue in reversed(clause.cues) if cue.bounds), None)
    if last is None:
        return ()
    is_turned = sum(cue.start < last.start for cue in clause.all("not", "unless")) % 2
    return tuple((words.OPPOSITE[operator] if is_turned else operator, operand) for operator, operand in last.bounds)


def _scope(earlier: Clause, later: Clause) -> Clause | None:
    """A clause that has no subject of its own keeps that of the clause before."""
    if later.all("exception"):
        return earlier if earlier.all("test") else earlier.scope
    subject = earlier.scope or (earlier if _begins_with_condition(earlier) else None)
    # One more bound on a number is the next step of a scale.
    is_a_group = subject and not all(test.about in {"measure", "number"} for test in subject.all("test"))
    return subject if is_a_group and _lacks_a_subject(later) else None


def _lacks_a_subject(clause: Clause) -> bool:
    if not (clause.formula and clause.all("test")) or clause.all("default") or _begins_with_condition(clause):
        return False
    return not re.search(r"\b(?!(?:and|or|but|only|just|pays?|gets?)\b)[a-z]+", clause.text[: clause.formula[0].start])


def _begins_with_condition(clause: Clause) -> bool:
    tests = clause.all("test")
    return bool(clause.formula and tests) and tests[0].start < clause.formula[0].start


def _split(sentence: Clause) -> list[str]:
    """A part with no outcome of its own is a condition, and stays with the outcome that it belongs to."""
    spans: list[tuple[int, int]] = []
    is_open = False
    for first, last in _parts(sentence):
        part = replace(sentence, text=sentence.text[first:last].strip())
        continues = bool(spans) and not is_open and _continues(sentence, spans[-1], first, part)
        spans.append((spans.pop()[0] if is_open or continues else first, last))
        is_open = not (continues or _states_an_outcome(part))
    if is_open:
        spans[-2:] = [(spans[-2:][0][0], len(sentence.text))]
    return [sentence.text[first:last].strip(" ,;:") for first, last in spans]


def _states_an_outcome(part: Clause) -> bool:
    """In "if zone is 2" the number is no outcome, whatever else it is."""
    opens_with_if = bool(part.cues) and part.cues[0].kind == "if"
    return part.has_outcome and not (opens_with_if and not part.all("test"))


def _parts(sentence: Clause) -> Iterator[tuple[int, int]]:
    start, text = 0, sentence.text
    for cue in scan(text, sentence.signature):
        opens_a_default = sentence.words_of(cue) in {"otherwise", "else"} and re.match(r" \S", text[cue.end :])
        is_joint = cue.kind in _JOINTS and not re.match(r" (?:plus|minus)\b", text[cue.end :])
        if (is_joint or opens_a_default) and re.search(
            r"\w", re.sub(r"^\W*(?:and|or|but|while|whereas)\b", "", text[start : cue.start])
        ):
            yield start, cue.start
            start = cue.end if cue.kind == "break" else cue.start
    if re.search(r"\w", text[start:]):
        yield start, len(text)


def _continues(sentence: Clause, earlier: tuple[int, int], first: int, part: Clause) -> bool:
    """As "and b > 2" does in "5 if a > 1 and b > 2, else 7", but not in "5 if a > 1 and if b > 2, 7"."""
    before = replace(sentence, text=sentence.text[earlier[0] : earlier[1]])
    if part.has_outcome:
        is_bare_error = part.all("error") and not part.all("test", "value")
        return bool(is_bare_error and before.all("must", "forbid", *([] if part.all("default") else ["error"])))
    if part.cues and {cue.kind for cue in part.cues} <= {"concession", "limit", "and"} != {"and"}:
        return bool(part.all("concession", "limit"))
    return _goes_on(part.text, sentence.text[first:], is_adjacent=earlier[1] == first) and not _begins_with_condition(
        before
    )


def _goes_on(part: str, rest: str, *, is_adjacent: bool) -> bool:
    """An "or if" belongs to the clause before it where no outcome of its own follows."""
    if part.startswith("or ") and re.match(r"\W*(?:$|and\b|otherwise|else)", rest.partition(part)[2]):
        return True
    return is_adjacent and not re.match(
        r"(?:and|or|but) (?:if|when|for)\b|(?:and )?(?:otherwise|else)|unless|except", part
    )
