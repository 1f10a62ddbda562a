"""Functions that no rule could be drafted for: the description guides the coder, and only examples are checked."""

from collections.abc import Sequence

from ...core.errors import BlockedError
from ...rules.diagnostics import RulesError
from ...rules.rewrite import Draft
from ..dialogue import Dialogue, Question
from . import answers
from .asking import MOST_ANSWERS
from .assemble import assemble, examples_only
from .stubs import Stub


def question(names: Sequence[str], *, may_assume: bool) -> Question:
    """Someone who hands over a docstring with examples expects no more, so there a yes may be assumed."""
    return Question(
        text=f"No rules were made of the description of {', '.join(names)}. Go on with the examples as the only "
        "checks? Nothing will be proved.",
        choices=("yes", "no"),
        suggested="yes" if may_assume else None,
    )


def write(stubs: Sequence[Stub], dialogue: Dialogue) -> Draft | None:
    """None if the user would rather have rules, and answer questions for them."""
    if not answers.is_yes(dialogue.ask_user(question([each.signature.name for each in stubs], may_assume=True)).text):
        return None
    completed = [_complete(each, dialogue) for each in stubs]
    try:
        return assemble(list(map(_describe, completed)))
    except RulesError as error:
        raise BlockedError(
            f"The signature and its examples make no valid rules: {error.problems[0].message}",
            error.help or "Correct them, and compile again.",
        ) from error


def _describe(stub: Stub) -> Draft:
    examples = [each.as_rule() for each in stub.examples]
    return examples_only(stub.signature, examples, stub.description or stub.signature.name)


def _complete(stub: Stub, dialogue: Dialogue) -> Stub:
    for _ in range(MOST_ANSWERS):
        if not (lack := _lack(stub)):
            return stub
        call = f"{stub.signature.name}({', '.join('…' for _ in stub.signature.parameters)}) == …"
        stub = stub.with_examples(dialogue.ask_user(Question(text=f"{lack} Give examples, as {call}")).text)
    raise BlockedError(_lack(stub) or "Too many answers were needed.", "Annotate the stub, and give it examples.")


def _lack(stub: Stub) -> str:
    name = stub.signature.name
    untyped = [f"`{each.name}`" for each in stub.signature.parameters if not each.annotation]
    if not stub.examples:
        return f"{name} has no example that Forge can read, so nothing would be checked."
    if untyped := untyped + ([] if stub.signature.returns else ["the result"]):
        return f"The examples of {name} do not show one type for {untyped[0]}."
    return ""
