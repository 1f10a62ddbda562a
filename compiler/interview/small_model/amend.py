"""Feedback in plain words: the rules are lowered to Python, the model changes that, and the change is lifted back."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce

from ....rules import emit, solver
from ....rules.diagnostics import RulesError
from ....rules.format import expression_text, rule_text
from ....rules.model import Operation, Rule
from ....rules.rewrite import Draft, NewRule
from ...dialogue import Dialogue
from ..answers import UnclearAnswer
from ..prose import Parameter, Signature
from .brief import Brief, read_briefs
from .candidates import Candidate
from .grounding import Grounding
from .lift import Unliftable, function_source
from .selection import Chosen, NoDraft, Selection, open_pool

_WRITE_IT = "Write the rule, with its label."


def amend(draft: Draft, words: str, dialogue: Dialogue, asked_about: str = "") -> Chosen:
    """Raises Unclear or RulesError."""
    operation = _operation_meant(draft, words, asked_about)
    inputs = (Parameter(each.name, each.type.spelt_out()) for each in operation.parameters)
    signature = Signature(operation.name, tuple(inputs), operation.returns.spelt_out())
    old = _lower(draft, operation, signature, dialogue)
    said = read_briefs(f"{signature}.\n{_spelt_out(words, operation)}")[0]
    brief = Brief(signature, said.sentences, said.examples, old.source)
    try:
        new = Selection(open_pool(Grounding(brief, signature, old.contents), dialogue)).choose()
    except NoDraft as error:
        raise UnclearAnswer(f"{error.message} {_WRITE_IT}") from error
    texts = [draft.text, new.draft.text, words]
    text = dialogue.remember("graft", texts, lambda: _graft(draft, old.draft, new.draft, f"Answer: {words}").text)
    return Chosen(Draft(text), new.doubts)


def _operation_meant(draft: Draft, words: str, asked_about: str) -> Operation:
    if draft.module.is_service:
        raise UnclearAnswer(f"A small model cannot change a service's rules. {_WRITE_IT}")
    operations, named = draft.module.operations, set(re.findall(r"\w+", words))
    meant = [each for each in operations if named & _names_of(each)]
    first, *others = meant or [each for each in operations if asked_about in ("", each.name)]
    if others:
        raise UnclearAnswer(f"Name the one operation that is meant: {', '.join(each.name for each in operations)}.")
    return first


def _names_of(operation: Operation) -> set[str]:
    return {operation.name, *(rule.label for rule in operation.rules)}


def _spelt_out(words: str, operation: Operation) -> str:
    """The model sees no labels."""
    cases = {each.label: f"the case [{rule_text(replace(each, unless=()))}]" for each in operation.rules}
    return re.sub(r"\w+", lambda word: cases.get(word[0], word[0]), words)


def _lower(draft: Draft, operation: Operation, signature: Signature, dialogue: Dialogue) -> Candidate:
    """Code would fill a gap or settle a conflict of its own accord, so there must be none."""
    general = _without_examples(draft, operation.name)

    def lowered() -> str | None:
        module = general.module
        return emit.lower(module, module.operation(operation.name)) if _is_settled(general, operation.name) else None

    if code := dialogue.remember("lowered", [general.text, operation.name], lowered):
        with suppress(Unliftable):
            return Candidate.lift(function_source(_without_messages(code), signature, keep_guards=True), signature, ())
    raise UnclearAnswer(f"A small model can only reword rules that give one result for every input. {_WRITE_IT}")


def _without_messages(code: str) -> str:
    tree = ast.parse(code)
    for node in ast.walk(tree):
        if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
            node.exc = node.exc.func
    return ast.unparse(tree)


def _graft(draft: Draft, old: Draft, new: Draft, because: str) -> Draft:
    """`draft` with the behaviour of `new`, and with as many of its own rules as that allows."""
    (operation,) = new.module.operations
    if _behaves_as(draft, new):
        raise UnclearAnswer(f"The model's drafts changed nothing. {_WRITE_IT}")
    result = _least_changed(draft, old, new, because) or _replace(draft, operation, because)
    if not _behaves_as(result, new):
        raise UnclearAnswer(f"The change does not fit in with the other rules. {_WRITE_IT}")
    for rule in (each for each in operation.rules if each.kind == "example"):
        result = result.add(operation.name, NewRule(rule_text(rule), rule.because))
    return result


def _least_changed(draft: Draft, old: Draft, new: Draft, because: str) -> Draft | None:
    (operation,) = new.module.operations
    unchanged = {_without_unless(rule) for _, rule in old.rules()}
    changed = [each for each in _general(operation) if _without_unless(each) not in unchanged]
    edits = (each for rule in changed for each in _single_edits(draft, operation.name, rule, because))
    return next((each for each in edits if _behaves_as(each, new)), None)


def _general(operation: Operation) -> list[Rule]:
    return [each for each in operation.rules if each.kind != "example"]


def _without_unless(rule: Rule) -> str:
    return rule_text(replace(rule, unless=()))


def _single_edits(draft: Draft, name: str, new: Rule, because: str) -> Iterator[Draft]:
    """The rule takes the place of one, or lends it its outcome, or is added as an exception to them all."""
    rules = _general(draft.module.operation(name))
    for rule in rules:
        for edited in (replace(new, unless=rule.unless), replace(rule, outcome=new.outcome, raises=new.raises)):
            with suppress(RulesError):
                yield draft.rewrite(rule, NewRule(rule_text(edited), because))
    with suppress(RulesError):
        label, extended = draft.next_label(), draft.add(name, NewRule(_without_unless(new), because))
        yield extended
        for rule in (each for each in rules if each.kind == "if" and each.outcome):
            extended = extended.subordinate(rule.label, label, "")
        yield extended


def _replace(draft: Draft, new: Operation, because: str) -> Draft:
    """A rule that reads as before keeps its label and its reason."""
    old = _general(draft.module.operation(new.name))
    same = {_without_unless(each): each for each in old}
    first = int(draft.next_label()[1:])
    kept = {each.label: same.get(_without_unless(each)) for each in _general(new)}
    labels = {label: rule.label if rule else f"R{first + at}" for at, (label, rule) in enumerate(kept.items())}
    lines = [f"  LET {each.name} = {expression_text(each.value)}" for each in new.lets]
    for rule in _general(new):
        body = rule_text(replace(rule, unless=tuple(labels[each] for each in rule.unless)))
        lines.append(NewRule(body, getattr(kept[rule.label], "because", because)).line(labels[rule.label]))
    return draft.substitute([*draft.module.operation(new.name).lets, *old], lines)


def _behaves_as(draft: Draft, new: Draft) -> bool:
    name = new.module.operations[0].name
    draft = _without_examples(draft, name)
    return _is_settled(draft, name) and isinstance(solver.distinguish(new.module, draft.module, name), str)


def _without_examples(draft: Draft, name: str) -> Draft:
    return reduce(
        Draft.drop, [each.label for each in draft.module.operation(name).rules if each.kind == "example"], draft
    )


def _is_settled(draft: Draft, name: str) -> bool:
    return not any(each.blocking and each.operation == name for each in solver.analyse(draft.module).problems)
