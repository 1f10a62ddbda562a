"""Puts signatures and rules together as a file, working out a return type where the user gave none."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count

from ...rules.format import quoted
from ...rules.problems import RulesError
from ...rules.typecheck.naming import EXCEPTIONS
from .draft import Draft, Statement
from .prose import QUOTED, Signature

Part = tuple[Signature, str, list[Statement]]
"""An operation: its signature, description and rules."""


def assemble(parts: Sequence[Part], *, described: bool = False) -> Draft:
    """Raises RulesError if they make no valid file."""
    typed = [_with_return_type(part) for part in parts]
    name = parts[0][0].name.lower()
    with suppress(RulesError):
        return Draft(_text(name, typed, described))
    return Draft(_text(f"{name}_rules", typed, described))  # The standard library may have taken the name.


def _with_return_type(part: Part) -> Part:
    signature, doc, statements = part
    if signature.returns:
        return part
    candidates: list[Part] = [(replace(signature, returns=each), doc, statements) for each in _return_types(part)]
    for candidate in candidates:
        with suppress(RulesError):
            Draft(_text("trial", [candidate]))
            return candidate
    return candidates[0]


def _return_types(part: Part) -> Iterator[str]:
    """Likeliest first. The type checker picks, except between int and float, which it lets mix."""
    signature, _, statements = part
    results = " ".join(re.sub(QUOTED, "''", each.body).partition("result")[2] for each in statements)
    number = "float" if _has_fractions(results, signature) else "int"
    likeliest = ["bool", number] if re.search(r"\b(?:True|False)\b|[<>]|==.*==\s*\d+\)", results) else [number, "bool"]
    for each in (*likeliest, "str", *(parameter.annotation for parameter in signature.parameters), "list[str]"):
        yield f"{each} | None" if "is None" in results and "None" not in each else each


def _has_fractions(results: str, signature: Signature) -> bool:
    floats = [rf"\b{each.name}\b" for each in signature.parameters if "float" in each.annotation]
    return bool(re.search("|".join([r"\d\.\d|(?<!/)/(?!/)", *floats]), results))


def _text(name: str, parts: Sequence[Part], described: bool = False) -> str:
    labels = (f"R{number}" for number in count(1))
    raised = {error for _, _, rules in parts for each in rules for error in re.findall(r"RAISES (\w+)$", each.body)}
    lines = [f"MODULE {name}", "", *(f"ERROR {error}" for error in sorted(raised - set(EXCEPTIONS)))]
    for signature, doc, statements in parts:
        lines += ["", f"OPERATION {signature} {quoted(doc) if doc else ''}", *["  DESCRIBED"] * described]
        lines += [each.line(next(labels)) for each in sorted(statements, key=lambda each: each.place)]
    return "\n".join(lines)
