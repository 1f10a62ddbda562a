"""The signature: what the user wrote stands, and the model fills in the rest from their words."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from ....core.text import printable
from ...coder.retry import Unusable, retry
from ...dialogue import Dialogue
from ..asking import TRIES, no_usable_reply, strip_fence
from ..example_types import modernise
from ..prose import QUOTED, Parameter, Signature, parse_signature
from ..quantities import Unit, quantities, units_in
from .prompts import make_request

# The surest sign of the function's name comes first.
_NAMED = (
    r"\b(?:function|it),? (?:is )?(?:called|named) (\w+)",
    r"\b[Cc]all (?:it|the function) (\w+)",
    r"\bfunction,? (?!that|which|to\b|for\b)(\w+)(?= ?[.:,]| (?:that|which|tak|accept|giv|with|return|receiv))",
    r"\b([a-z][a-z\d]*_\w+)",
    r"^(?:Write|Create|Implement|Define|Add) ([a-z]\w+)[.,:]",
)
_FRACTIONS = re.compile(r"\d\.\d|\bfloat|\bdecimal|\bfractional", re.IGNORECASE)
_DIVIDES = re.compile(r"%|percent|\b(?:half|average|mean|ratio|divided)\b", re.IGNORECASE)
_ROUNDS = re.compile(r"\b(?:round|whole|cents|integer)", re.IGNORECASE)


def given_name(text: str) -> str | None:
    return next((found[1] for pattern in _NAMED if (found := re.search(pattern, re.sub(QUOTED, "", text)))), None)


def complete(written: Signature | None, text: str, dialogue: Dialogue) -> Signature:
    """A signature with every type."""
    if written is None:
        return _ask_for_signature(None, given_name(text), text, dialogue)
    inputs = tuple(replace(each, annotation=modernise(each.annotation)) for each in written.parameters)
    written = Signature(written.name, inputs, modernise(written.returns))
    return written if _is_whole(written) else _ask_for_signature(written, written.name, text, dialogue)


def _ask_for_signature(written: Signature | None, name: str | None, text: str, dialogue: Dialogue) -> Signature:
    options = {"prefill": _opening(written, name), "stop": ("\n",), "max_tokens": 80}
    prompt = f"Write {written}. {text}" if written else text

    def attempt(failures: Sequence[Unusable]) -> Signature:
        nonlocal prompt
        request = make_request("signature", len(failures), text=prompt)
        reply = strip_fence(dialogue.ask_model(request.model_copy(update=options)).text)
        drafted = parse_signature(reply.partition("def ")[2])
        if drafted and _is_whole(found := _merge(written, replace(drafted, name=name or drafted.name), text)):
            if written or len(failures) == TRIES - 1 or not (unit := _missed_unit(found, text)):
                return found
            prompt = f"{text} The function takes the {unit}."
        raise Unusable(f"The last was: {printable(reply[:120])!r}")

    return retry(TRIES, attempt, lambda failures: no_usable_reply(str(failures[-1])))


def _is_whole(signature: Signature) -> bool:
    return bool(signature.returns) and all(each.annotation for each in signature.parameters)


def _opening(written: Signature | None, name: str | None) -> str:
    """As much as is known, up to where a token ends: a bracket and the name after it are one."""
    if not (written and written.parameters):
        return f"def {name or ''}".strip()
    typed = list(takewhile(lambda each: each.annotation, written.parameters))
    if untyped := written.parameters[len(typed) :]:
        return f"def {name}({', '.join([*map(str, typed), untyped[0].name])}:"
    return f"def {replace(written, returns='')} ->"


def _missed_unit(signature: Signature, text: str) -> str:
    """The unit of a bound, where the inputs are in another: an input in hours cannot tell 30 minutes."""
    named = {unit for each in signature.parameters for unit in units_in(each.name)}
    dimensions = {each.dimension for each in named}
    rivals = {each for each in _units_of_bounds(text) if each.dimension in dimensions}
    words = (word for word in re.findall(r"\w+", text) if set(units_in(word)) & rivals)
    return "" if named & rivals else next(words, "")


def _units_of_bounds(text: str) -> set[Unit]:
    return {each.unit for each in quantities(text) if each.operator and each.unit}


def _merge(written: Signature | None, drafted: Signature, text: str) -> Signature:
    """The model likes `float`, but whole numbers are what Forge can prove, and what words without fractions mean."""

    def fitted(annotation: str, *, is_result: bool = False) -> str:
        divides = is_result and _DIVIDES.search(text) and not _ROUNDS.search(text)
        is_fractional = _FRACTIONS.search(f"{written} {text}") or divides
        return modernise(annotation) if is_fractional else modernise(annotation).replace("float", "int")

    own = written or Signature(drafted.name, tuple(Parameter(each.name) for each in drafted.parameters))
    types = {
        each.name: fitted(other.annotation) for each, other in zip(own.parameters, drafted.parameters, strict=False)
    }
    types |= {each.name: fitted(each.annotation) for each in drafted.parameters}
    inputs = tuple(replace(each, annotation=each.annotation or types.get(each.name, "")) for each in own.parameters)
    return Signature(own.name, inputs, own.returns or fitted(drafted.returns, is_result=True))
