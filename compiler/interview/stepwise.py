"""Drafting with a small model: first the signature, then one clause at a time."""

import re
from dataclasses import dataclass, field, replace

from ...core.errors import BlockedError
from ...rules.format import rule_text
from ...rules.model import Operation, Rule
from ...rules.names import free_names
from ...rules.problems import RulesError
from ..dialogue import Dialogue, Question
from . import answers, signatures
from .assemble import Part, assemble
from .draft import Draft, Statement
from .reader import NewSignature, Reader, short_sentences
from .whole import TOO_VAGUE
from .wording import vocabulary
from .wording.clauses import Clause
from .wording.cues import scan
from .prose import Example, Signature, parse_signature, sentences, written

_INTRODUCTORY = re.compile(
    r"\b(?:i'd like|i|we|you|could|would|can(?= you)|me|need|want|please"
    r"|write|create|make|build|implement|define|def|add|give me|call|name|its?"
    r"|takes|an?|the|python|function|called|named|that|which|and|for|example|e\.g|so|thus)\b",
    re.IGNORECASE,
)
_IDLE = {"name", "and", "break", "verdict"}


@dataclass
class _Section:
    """What the intent says about one operation."""

    signature: Signature | None = None
    sentences: list[str] = field(default_factory=list)
    examples: list[Statement] = field(default_factory=list)


def within_reach(intent: str) -> bool:
    """Whether the intent declares a function, or at least sets out cases."""
    if any(isinstance(each.code, Signature) for sentence in sentences(intent) for each in written(sentence)):
        return True
    if re.search(vocabulary.STATE, intent, re.IGNORECASE) and not signatures.names_a_function(intent):
        return False
    return signatures.names_a_function(intent) or {"test", "value"} <= {cue.kind for cue in scan(intent)}


def is_plain(intent: str, dialogue: Dialogue) -> bool:
    """Whether every function has a typed signature and sentences whose words alone give rules. Asks no model."""
    try:
        return all(_is_plain(section, dialogue) for section in _sections(intent))
    except BlockedError:
        return False


def _is_plain(section: _Section, dialogue: Dialogue) -> bool:
    signature = section.signature
    if not (signature and all(each.annotation for each in signature.parameters)):
        return False
    cases = _cases(section, signature)[1]
    return bool(cases) and not Reader(signature, " ".join(section.sentences), dialogue).unclear(cases)


def write(intent: str, dialogue: Dialogue) -> Draft:
    if not within_reach(intent):
        raise BlockedError(
            "This intent does not describe a function of its inputs, so a small model would have to invent the rules.",
            f"{TOO_VAGUE} A larger model can ask about the rest: see --provider.",
        )
    try:
        return assemble([_part(section, dialogue) for section in _sections(intent)])
    except RulesError as error:
        raise BlockedError(
            f"The intent makes no valid rules: {error.problems[0].message}", error.help or TOO_VAGUE
        ) from error


def _sections(intent: str) -> list[_Section]:
    sections = [_Section()]
    for sentence in short_sentences(intent):
        for found in written(sentence):
            if isinstance(code := found.code, Example):
                owner = next(
                    (each for each in sections if each.signature and code.call.startswith(f"{each.signature.name}(")),
                    sections[-1],
                )
                owner.examples.append(Statement(f"EXAMPLE {code.call} {code.outcome}", found.text))
            elif sections[-1].signature is None:
                sections[-1].signature = code
            elif _declares_another(code, sentence, sections):
                sections.append(_Section(code))
            else:
                continue
            sentence = re.sub(rf"(?:\bdef )?{re.escape(found.text)}", "", sentence).lstrip(" :-,#")
        sections[-1].sentences.append(sentence)
    return sections


def _declares_another(code: Signature, sentence: str, sections: list[_Section]) -> bool:
    is_new = all(each.signature and each.signature.name != code.name for each in sections)
    return is_new and not _INTRODUCTORY.sub("", sentence.partition(f"{code.name}(")[0]).strip()


def _part(section: _Section, dialogue: Dialogue) -> Part:
    text = " ".join(section.sentences)
    if broken := re.search(r"\w+\([^()]*\w: *(?:int|float|bool|str)\b[^()]*\)", text):
        raise BlockedError(f"`{broken[0]}` cannot be read as a signature.", "Write it as Python, to open a sentence.")
    declared = f"{section.signature}: {text}" if section.signature else text

    def faults(signature: Signature) -> int:
        return Reader(signature, text, dialogue).unclear(_cases(section, signature)[1])

    signature = signatures.complete(section.signature, declared, dialogue, faults)
    assemble([(signature, "", [])])  # No answer about a sentence could make up for a signature that is invalid.
    is_guessed = section.signature is None and not signatures.INPUT_LIST.search(text)
    while True:
        doc, cases = _cases(section, signature)
        try:
            statements = Reader(signature, text, dialogue).read(cases)
        except NewSignature as corrected:
            signature, is_guessed = corrected.signature, False
        else:
            return (
                _without_unused(signature, statements) if is_guessed else signature,
                doc,
                statements + section.examples,
            )


def _cases(section: _Section, signature: Signature) -> tuple[str, list[str]]:
    """The description, and the sentences that must each become rules."""
    texts = section.sentences if section.signature else _without_input_list(section.sentences)
    texts = [rest for text in texts if re.search(r"\w", rest := _after_declaration(text, signature))]
    described = [text for text in texts if _only_describes(text, signature)]
    cases = [text for text in texts if text not in described]
    return (" ".join(text[0].upper() + text[1:] for text in described), cases) if cases else ("", texts)


def _without_input_list(texts: list[str]) -> list[str]:
    listing = next(filter(signatures.INPUT_LIST.search, texts), None)
    return [signatures.without_input_list(text) if text is listing else text for text in texts]


def _after_declaration(text: str, signature: Signature) -> str:
    """Of "I need a function fee, which returns 5", only "returns 5" is left."""
    idle = rf"(?:\W*(?:{_INTRODUCTORY.pattern}))*"
    if re.fullmatch(rf"{idle}\W*(?:{signature.name}{idle})?\W*", text, re.IGNORECASE):
        return ""
    opening = r"\W*\b(?:function|called|named|write|create|define|implement),? "
    declaration = rf"{idle}{opening}(?:{signature.name}\b|(?=\W|that|which|to\b))"
    return re.sub(rf"^{declaration}(?:[ ,:;]|(?:that|which|and|to)\b)*", "", text, flags=re.IGNORECASE).lstrip(" ,:;")


def _only_describes(text: str, signature: Signature) -> bool:
    """ "Returns the fee." gives no rule. "Seniors are exempt." may, and so is asked about."""
    is_idle = all(cue.kind in _IDLE for cue in scan(text, signature))
    returns_an_input = any(cue.kind == "name" for cue in Clause(text, signature).formula)
    shape = f"{vocabulary.DESCRIPTION}|{vocabulary.NOTE_ON_UNITS}"
    return is_idle and not returns_an_input and bool(re.match(shape, text, re.IGNORECASE))


def _without_unused(signature: Signature, statements: list[Statement]) -> Signature:
    """An input that the model thought of, and that no sentence needs."""
    used = set(re.findall(r"\w+", " ".join(each.body for each in statements)))
    return replace(
        signature, parameters=tuple(each for each in signature.parameters if each.name in used) or signature.parameters
    )


def amend(draft: Draft, words: str, dialogue: Dialogue, asked_about: str = "") -> Draft:
    """Adds the rules that `words` give, in place of those that they correct. Raises Unclear or RulesError."""
    if draft.module.is_service:
        raise answers.Unclear("A small model cannot change a service's rules. Write the rule, with its label.")
    for sentence in short_sentences(words):
        named = [(operation, rule) for operation, rule in draft.rules() if re.search(rf"\b{rule.label}\b", sentence)]
        operation = named[0][0] if named else _operation_meant(draft, sentence, asked_about)
        signature = parse_signature(_spelt_out(operation))
        assert signature, "an operation's signature is Python"
        try:
            statements = Reader(signature, sentence, dialogue).read([sentence])
        except NewSignature:
            raise answers.Unclear("A small model cannot change a signature once there are rules.") from None
        for statement in statements:
            target = named[0][1] if len(named) == len(statements) == 1 else None
            draft = _merge(draft, operation.name, statement, target, dialogue, is_answer=bool(asked_about))
    return draft


def _spelt_out(operation: Operation) -> str:
    inputs = ", ".join(f"{each.name}: {each.type.spelt_out()}" for each in operation.parameters)
    return f"{operation.name}({inputs}) -> {operation.returns.spelt_out()}"


def _operation_meant(draft: Draft, sentence: str, asked_about: str) -> Operation:
    operations = draft.module.operations
    meant = [each for each in operations if each.name == asked_about or re.search(rf"\b{each.name}\b", sentence)]
    if len(meant or operations) > 1:
        raise answers.Unclear(f"Name the operation that is meant: {', '.join(each.name for each in operations)}.")
    return (meant or operations)[0]


def _merge(
    draft: Draft, name: str, statement: Statement, target: Rule | None, dialogue: Dialogue, *, is_answer: bool
) -> Draft:
    rules = draft.module.operation(name).rules
    if statement.body.startswith("OTHERWISE") and not (target or is_answer):
        target = next((rule for rule in rules if rule.kind == "otherwise"), None)
    if target:
        return draft.rewrite(target, _keeping_condition(statement, target))
    extended = draft.add(name, statement)
    new = extended.find(draft.next_label())
    target = next((rule for rule in rules if _corrects(new, rule, dialogue)), None)
    return draft.rewrite(target, _keeping_unless(statement, target)) if target else extended


def _keeping_condition(statement: Statement, old: Rule) -> Statement:
    """As for "R2 should be 7"."""
    if not (statement.body.startswith("OTHERWISE") and old.kind == "if"):
        return statement
    head = rule_text(old).rpartition(" THEN ")[0]
    return replace(statement, body=f"{head} THEN {statement.body.removeprefix('OTHERWISE ')}")


def _corrects(new: Rule | None, old: Rule, dialogue: Dialogue) -> bool:
    if not (new and new.condition and old.condition):
        return False
    (condition, _, outcome), (old_condition, _, old_outcome) = (
        rule_text(replace(each, unless=())).rpartition(" THEN ") for each in (new, old)
    )
    if condition == old_condition:
        return True
    if outcome != old_outcome or free_names(new.condition) != free_names(old.condition):
        return False
    question = Question(text=f"Does `{rule_text(new)}` replace {old.label} ({rule_text(old)})?", choices=("yes", "no"))
    return answers.is_yes(dialogue.ask_user(question).text)


def _keeping_unless(statement: Statement, old: Rule) -> Statement:
    head, _, outcome = statement.body.rpartition(" THEN ")
    unless = f" UNLESS {', '.join(old.unless)}" if old.unless and not outcome.startswith("RAISES") else ""
    return replace(statement, body=f"{head}{unless} THEN {outcome}")
