"""Reads sentences into rules with a small model, one clause a call, and asks the user about those in doubt."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...core.errors import BlockedError
from ...rules.problems import RulesError
from ..dialogue import Dialogue, Question
from . import answers
from .asking import ask_step
from .assemble import assemble
from .draft import Statement
from .grammars import ANY_RETURN, clause_grammar, one_of
from .wording import vocabulary
from .wording.clauses import Clause, leans_on_another, split
from .wording.prose import Signature, parse_signature, sentences
from .wording.readings import Reading, mixes_units, readings

_MOST_ANSWERS = 6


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
        statements: list[Statement] = []
        for sentence, is_plain in zip(texts, self.plain(texts), strict=True):
            sure = self._settled(sentence) if is_plain else None
            statements += sure if sure and self._load([*statements, *sure]) else self._ask(sentence, statements)
        return statements

    def plain(self, texts: Sequence[str]) -> list[bool]:
        """For each sentence, whether its words establish its meaning. Asks no model."""
        groups = [split(text, self.signature) for text in texts]
        defaults = [clause for group in groups for clause in group if clause.formula and not clause.all("test")]
        marked = [clause for clause in defaults if clause.all("default")]
        # Of two outcomes with no condition, one has a condition that was not understood.
        rivals = set(defaults) - set(marked if len(marked) == 1 else []) if len(defaults) > 1 else set()
        if mixes_units(f"{self.signature} {self.context}"):
            return [False] * len(texts)
        return [
            all(map(self._readings, group)) and not (rivals & set(group) or leans_on_another(group)) for group in groups
        ]

    def _readings(self, clause: Clause) -> list[Reading]:
        """A bound on a text or a list is one on its length only if a length is spoken of."""
        speaks_of_length = re.search(vocabulary.LENGTH, f"{self.context} {self.signature}", re.IGNORECASE)
        return [reading for reading in readings(clause) if speaks_of_length or "len(" not in str(reading)]

    def _settled(self, sentence: str) -> list[Statement] | None:
        statements: list[Statement] = []
        for clause in split(sentence, self.signature):
            reading = self._choose(clause)
            if reading is None:
                return None
            statements.append(_statement(reading, clause))
        return statements

    def _choose(self, clause: Clause) -> Reading | None:
        """Words that allow one reading overrule the model. Between several, two of its drafts must agree."""
        allowed = self._readings(clause)
        drafted = self._draft(clause, clause_grammar(clause), self.signature)
        if len(allowed) == 1:
            return allowed[0]
        # A small model favours the first input, so the second draft sees them in the other order.
        turned = Signature(self.signature.name, self.signature.parameters[::-1])
        second = self._draft(clause, f"root ::= {one_of(map(str, allowed))}", turned)
        return drafted if drafted == second and drafted in allowed else None

    def _draft(self, clause: Clause, grammar: str, signature: Signature) -> Reading:
        return ask_step(self.dialogue, "clause", grammar, _parse, signature=signature, clause=_own_words(clause))

    def _guess(self, sentence: str) -> list[Statement]:
        clauses = split(sentence, self.signature)
        return [_statement(self._guess_clause(clause), clause) for clause in clauses]

    def _guess_clause(self, clause: Clause) -> Reading:
        allowed = self._readings(clause)
        if len(allowed) == 1 and (allowed[0].condition or clause.all("default")):
            return allowed[0]
        return self._draft(clause, clause_grammar(clause) if clause.has_outcome else ANY_RETURN, self.signature)

    def _ask(self, sentence: str, earlier: list[Statement]) -> list[Statement]:
        guess = self._guess(sentence)
        guess = guess if self._load([*earlier, *guess]) else []
        preface = ""
        for _ in range(_MOST_ANSWERS):
            answer = self.dialogue.ask_user(self._question(preface, sentence, guess)).text
            if answers.is_skip(answer):
                return []
            if guess and answers.is_yes(answer):
                return guess
            statements = self._restated(answer, sentence)
            if statements and self._load([*earlier, *statements]):
                return statements
            preface = "" if answers.is_no(answer) else "That answer did not give a valid rule. "
            guess = [] if answers.is_no(answer) else guess
        raise BlockedError(f'No rule could be made of "{sentence}"', "Use a larger model, or pass --rules FILE.")

    def _question(self, preface: str, sentence: str, guess: list[Statement]) -> Question:
        offer = (
            f"The model's guess is: {'; '.join(each.body for each in guess)}. Answer yes if that is right. Otherwise say"
            if guess
            else "Say"
        )
        return Question(
            text=f'{preface}What does "{sentence}" mean for {self.signature}? {offer} it as plain cases or as a rule '
            "(IF ... THEN result == ...), give a corrected signature, or answer skip if it needs no rule.",
            choices=("yes", "skip") if guess else ("skip",),
        )

    def _restated(self, answer: str, sentence: str) -> list[Statement]:
        if rules := answers.written_rules(answer):
            return [Statement(body, f"{sentence} [Answer: this rule.]") for _, body in rules]
        signature = parse_signature(answer.strip().removeprefix("def "))
        if signature and all(each.annotation for each in signature.parameters) and signature.parameters:
            raise NewSignature(signature)
        texts = sentences(answer)
        reader = Reader(
            self.signature, f"{answer} {' '.join(re.findall(vocabulary.LENGTH, self.context))}", self.dialogue
        )
        settled = [reader._settled(text) for text in texts] if all(reader.plain(texts)) else [None]
        found = [Statement(each.body, f"Answer: {each.because}") for group in settled for each in group or ()]
        return found if all(settled) else []

    def _load(self, statements: list[Statement]) -> bool:
        try:
            assemble([(self.signature, "", statements)])
        except RulesError:
            return False
        return True


def _own_words(clause: Clause) -> str:
    return re.sub(r"^(?:and|or) ", "", clause.text)


def _statement(reading: Reading, clause: Clause) -> Statement:
    return Statement(reading.rule(), _own_words(clause))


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
