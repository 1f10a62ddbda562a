"""A model sees only a secret's placeholder, so it may drop or garble one without knowing what it does."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from ...core.masking import MASK, PLACEHOLDER, Mask
from ..workspace import Workspace
from .retry import Unusable

_STAND_IN = re.compile(rf"{PLACEHOLDER.pattern}|{re.escape(MASK)}")
_CREDENTIAL = re.compile(r"(?i)secret|passw|token|credential|\bkeys?\b|hard.?coded")


def require_no_placeholder(old: str, new: str) -> None:
    """Raises Unusable. Those that stand for a secret have been replaced by now."""
    for found in _STAND_IN.finditer(new):
        if found[0] not in old:
            raise Unusable(f"`{found[0]}` stands for no secret that is in the project now, so it cannot be written")


def require_secrets_kept(work: Workspace, texts: Mapping[str, str]) -> None:
    """Raises Unusable. One may go only if the user spoke of it, and then not for a literal that the model made up."""
    session, olds = work.session, [work.text(path) for path in texts]
    old, new, mask = "\n".join(olds), "\n".join(texts.values()), session.journal.mask
    require_no_placeholder(old, new)
    if session.job.plan is not None:  # The user has read it, and may have written it.
        return
    said = " ".join([session.job.intent, *(each.value["feedback"] for each in session.journal.entries("decision"))])
    for secret in _held(mask, olds) - _held(mask, texts.values()):
        lead = next((line.partition(secret)[0] for line in old.split("\n") if secret in line), "")
        if not _is_spoken_of(secret, lead, said) or _has_stand_in(lead, old + said, new):
            raise Unusable(f"the code loses or alters the secret {secret}: keep its literal exactly as it is given")


def _held(mask: Mask, texts: Iterable[str]) -> set[str]:
    """By the literals' values, which other quotes or a lost `r` may change."""
    return {secret for text in texts for secret in mask.secrets_in("\0".join(_literals(text)))}


def _literals(text: str) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Constant) and isinstance(value := node.value, str | bytes):
                yield value if isinstance(value, str) else value.decode("latin-1")


def _is_spoken_of(secret: str, lead: str, said: str) -> bool:
    names = set(re.findall(r"\w{4,}", lead.lower())) - {"return", "self", "elif"}
    return secret in said or bool(_CREDENTIAL.search(said) or names & set(re.findall(r"\w+", said.lower())))


def _has_stand_in(lead: str, given: str, new: str) -> bool:
    """`lead` is what stood before the secret in its line."""
    words = re.sub(r"""(?i)\b[rbuf]{1,2}(?=["']+$)""", "", lead.strip())
    start = "[rbuf]{0,2}[\"']+".join(map(re.escape, re.split(r"""["']+""", words)))
    literals = re.findall(rf"""{start}([^"'\n]*)""", new) if re.search(r"\w", words) else []
    return any(not each or each not in given for each in literals)
