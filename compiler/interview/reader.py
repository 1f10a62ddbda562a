"""Reads sentences into rules with a small model, one clause a call, and asks the user about those in doubt.

Each clause is drafted twice, independently: from its words alone, and by the model.
"""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.errors import BlockedError
from ...rules.problems import RulesError
from ..dialogue import Dialogue, Question
from . import answers
from .adjusting import adjusted
from .asking import ask_step
from .assemble import assemble
from .differences import difference
from .draft import Draft, Statement
from .grammars import ANY_RETURN, clause_grammar, one_of
from .wording import vocabulary
from .wording.adjustments import Adjustment, adjustment_in
from .wording.clauses import Clause, clauses_of
from .prose import Signature, parse_signature, sentences
from .wording.readings import Reading, mixes_units, readings, rival_defaults, unsure_rates
from .wording.tiers import tiered

_MOST_ANSWERS = 6
_MOST_SENTENCES = 40
_LONGEST_SENTENCE = 600


def short_sentences(text: str) -> list[str]:
    """Raises BlockedError for more than a small model can work through."""
    found = sentences(text)
    if len(found) > _MOST_SENTENCES or any(len(each) > _LONGEST_SENTENCE for each in found):
        raise BlockedError(
            f"A small model reads up to {_MOST_SENTENCES} sentences, of up to {_LONGEST_SENTENCE} characters each.",
            "Split the text up, use a larger model, or pass --rules FILE.",
        )
    return found


class NewSignature(Exception):
    """The user answered with a signature, under which everything must be read again."""

    def __init__(self, signature: Signature) -> None:
        self.signature = signature


@dataclass(frozen=True)
class Reader:
    signature: Signature
    context: str
    """All that was said about this operation."""
    dialogue: Dialogue

    def read(self, texts: Sequence[str]) -> list[Statement]:
        start, rest, adjustments = self._sorted(texts)
        if adjustments and not self.unclear(texts):
            statements = adjusted(self._cases(rest, start), adjustments)
            if statements and self._load(*statements):
                return statements
        return self._cases([text for text in texts if text in rest or text in (e.sentence for e in adjustments)], start)

    def unclear(self, texts: Sequence[str]) -> int:
        """How many of the sentences have words that establish no meaning. Asks no model."""
        return sum(not is_plain for _, is_plain in self._groups(self._sorted(texts)[1]))

    def _sorted(self, texts: Sequence[str]) -> tuple[list[Statement], list[str], list[Adjustment]]:
        """The rule for a tiered price, the sentences that give cases, and those that adjust every case."""
        formula, used = tiered(texts, self.signature) or ("", [])
        rest = [text for text in texts if text not in used]
        unread = [text for text, (_, is_plain) in zip(rest, self._groups(rest), strict=True) if not is_plain]
        found = {text: each for text in unread if (each := adjustment_in(text, self.signature, self.context))}
        start = [Statement(f"OTHERWISE result == {formula}", " ".join(used))] * bool(formula)
        return start, [text for text in rest if text not in found], list(found.values())

    def _cases(self, texts: Sequence[str], start: list[Statement]) -> list[Statement]:
        statements = list(start)
        for sentence, (group, is_plain) in zip(texts, self._groups(texts), strict=True):
            sure = self._settled(group) if is_plain else None
            statements += sure if sure and self._load(*statements, *sure) else self._ask(sentence, group, statements)
        return statements

    def _groups(self, texts: Sequence[str]) -> list[tuple[list[Clause], bool]]:
        groups = clauses_of(texts, self.signature, self.context)
        rivals = rival_defaults([clause for group in groups for clause in group]).union(*map(unsure_rates, groups))
        is_mixed = mixes_units(self.signature, self.context)
        return [(group, all(map(readings, group)) and not (is_mixed or rivals & set(group))) for group in groups]

    def _settled(self, group: list[Clause]) -> list[Statement] | None:
        statements: list[Statement] = []
        for clause in group:
            statement = self._choose(clause)
            if statement is None:
                return None
            statements.append(statement)
        return statements

    def _choose(self, clause: Clause) -> Statement | None:
        """A draft of the model's that drops, adds or changes one of the user's words does not count against them."""
        allowed = readings(clause)
        drafted = self._draft(clause, clause_grammar(clause, is_read=True), self.signature)
        if len(allowed) > 1:
            agree = drafted in allowed and drafted == self._second(clause, allowed)
            return _statement(drafted, clause) if agree else self._ask_which(clause, allowed)
        worded = allowed[0]
        is_rival = drafted != worded and _terms(drafted) == _terms(worded)
        if is_rival and self._second(clause, [worded, drafted]) == drafted:
            return self._ask_which(clause, [worded, drafted])
        return _statement(worded, clause)

    def _second(self, clause: Clause, options: list[Reading]) -> Reading:
        """A small model favours the first input, so its second draft sees them in the other order."""
        turned = Signature(self.signature.name, self.signature.parameters[::-1])
        return self._draft(clause, f"root ::= {one_of(map(str, options))}", turned)

    def _ask_which(self, clause: Clause, options: list[Reading]) -> Statement | None:
        one, other, *more = options
        first, second = self._alone(one), self._alone(other)
        if more or first is None or second is None:
            return None
        found = difference(first, second, self.signature.name, self.dialogue)
        if found is None:
            return _statement(one, clause)
        says = [said if said != "None" else "the clause does not apply" for said in (found.first, found.second)]
        question = Question(
            text=f'"{_own_words(clause)}" was read in two ways, which differ for {found.inputs}. Which is meant?\n'
            f"1: {says[0]} ({one.rule()})\n2: {says[1]} ({other.rule()})",
            choices=("1", "2", "neither"),
        )
        picked = {"1": one, "2": other}.get(answers.bare(self.dialogue.ask_user(question).text))
        return picked and Statement(picked.rule(), f"{_own_words(clause)} [Answer: this reading.]")

    def _alone(self, reading: Reading) -> Draft | None:
        """An operation that returns None wherever the reading does not apply."""
        rest = [Statement("OTHERWISE result is None", "")] if reading.condition else []
        kind = self.signature.returns
        signature = replace(self.signature, returns=kind if not kind or "None" in kind else f"{kind} | None")
        try:
            return assemble([(signature, "", [Statement(reading.rule(), ""), *rest])])
        except RulesError:
            return None

    def _draft(self, clause: Clause, grammar: str, signature: Signature) -> Reading:
        return ask_step(self.dialogue, "clause", grammar, _parse, signature=signature, clause=_own_words(clause))

    def _guess(self, clause: Clause) -> Statement:
        allowed = readings(clause)
        if len(allowed) == 1 and (allowed[0].condition or clause.all("default")):
            return _statement(allowed[0], clause)
        grammar = clause_grammar(clause, is_read=False) if clause.has_outcome else ANY_RETURN
        return _statement(self._draft(clause, grammar, self.signature), clause)

    def _ask(self, sentence: str, group: list[Clause], earlier: list[Statement]) -> list[Statement]:
        guess = [self._guess(clause) for clause in group]
        guess = guess if self._load(*earlier, *guess) else []
        preface = ""
        for _ in range(_MOST_ANSWERS):
            answer = self.dialogue.ask_user(self._question(preface, sentence, guess)).text
            if answers.is_skip(answer):
                return []
            if guess and answers.is_yes(answer):
                return guess
            statements = self._restated(answer, sentence)
            if statements and self._load(*earlier, *statements):
                return statements
            preface, guess = ("", []) if answers.is_no(answer) else ("That answer did not give a valid rule.\n", guess)
        raise BlockedError(f'No rule could be made of "{sentence}"', "Use a larger model, or pass --rules FILE.")

    def _question(self, preface: str, sentence: str, guess: list[Statement]) -> Question:
        rules = "".join(f"\n  {each.body}" for each in guess)
        offer = f"The model's unchecked guess:{rules}\nAnswer yes if that is right. Otherwise say" if guess else "Say"
        return Question(
            text=f'{preface}What does "{sentence}" mean for {self.signature}?\n{offer} it as plain cases or as a rule '
            "(IF ... THEN result == ...), give a corrected signature, or answer skip if it needs no rule.",
            choices=("yes", "skip") if guess else ("skip",),
        )

    def _restated(self, answer: str, sentence: str) -> list[Statement]:
        if rules := answers.written_rules(answer):
            return [Statement(body, f"{sentence} [Answer: this rule.]") for _, body in rules]
        signature = parse_signature(answer.strip().removeprefix("def "))
        if signature and signature.parameters and all(each.annotation for each in signature.parameters):
            raise NewSignature(signature)
        reader = replace(self, context=" ".join([answer, *re.findall(vocabulary.LENGTH, self.context)]))
        return [
            replace(each, because=f"Answer: {each.because}") for each in reader._without_asking(short_sentences(answer))
        ]

    def _without_asking(self, texts: list[str]) -> list[Statement]:
        groups = self._groups(texts)
        settled = [self._settled(group) for group, _ in groups] if all(plain for _, plain in groups) else [None]
        return [each for group in settled for each in group or ()] if all(settled) else []

    def _load(self, *statements: Statement) -> bool:
        try:
            assemble([(self.signature, "", list(statements))])
        except RulesError:
            return False
        return True


def _own_words(clause: Clause) -> str:
    return re.sub(r"^(?:and|or) ", "", clause.text)


def _statement(reading: Reading, clause: Clause) -> Statement:
    return Statement(reading.rule(), _own_words(clause))


def _terms(reading: Reading) -> tuple[Counter[str], Counter[str]]:
    """What a reading is made of, whichever way it is put together."""
    condition, outcome = (re.findall(r"[\w.]+|[<>=!]+|[-+*/%]", part) for part in (reading.condition, reading.outcome))
    return Counter(term for term in condition if term not in {"and", "or", "not"}), Counter(outcome)


def _parse(reply: str) -> Reading | None:
    try:
        statements = ast.parse(reply).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    match statements:
        case [ast.If(test, [ending], _), *_]:
            return _reading(ast.unparse(test), ending)
        case [ending]:
            return _reading("", ending)
        case _:
            return None


def _reading(condition: str, ending: ast.stmt) -> Reading | None:
    match ending:
        case ast.Return(ast.expr() as value):
            return Reading(condition, f"return {ast.unparse(value)}")
        case ast.Raise(ast.Name(error) | ast.Call(ast.Name(error))):
            return Reading(condition, f"raise {error}")
        case _:
            return None
