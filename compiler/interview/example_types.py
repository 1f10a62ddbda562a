"""The types that a signature leaves out, read off the user's examples."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from ...sandbox.guest.source import try_expression
from .prose import Example, Signature

_VAGUE = re.compile(r"\b(?:Any|object|Union|(?:list|set|dict|tuple)(?!\[))\b")
_SCALARS = {frozenset({int, float}): "float"} | {frozenset({kind}): kind.__name__ for kind in (int, float, bool, str)}


def modernise(annotation: str) -> str:
    """`typing`'s names as the built-in ones. Empty for a type that does not say what its values are."""
    text = re.sub(r"\b(?:typing\.)?(List|Set|Dict|Tuple)\b", lambda found: found[1].lower(), annotation)
    text = re.sub(r"^(?:typing\.)?Optional\[(.*)\]$", r"\1 | None", text)
    return "" if _VAGUE.search(text) else text


def infer_types(signature: Signature, examples: Sequence[Example]) -> Signature:
    """A type that the examples do not settle stays empty."""
    seen: defaultdict[str, list[Any]] = defaultdict(list)
    for example in examples:
        for name, value in _values(signature, example):
            seen[name].append(value)
    parameters = [replace(p, annotation=p.annotation or _type_of(seen[p.name])) for p in signature.parameters]
    return Signature(signature.name, tuple(parameters), signature.returns or _type_of(seen["return"]))


def _values(signature: Signature, example: Example) -> list[tuple[str, Any]]:
    call = try_expression(example.call)
    assert isinstance(call, ast.Call)
    nodes: list[tuple[str, Any]] = [*zip((each.name for each in signature.parameters), call.args, strict=False)]
    nodes += [(str(each.arg), each.value) for each in call.keywords]
    if example.outcome.startswith("=="):
        nodes.append(("return", example.outcome[2:].strip()))
    return [(name, ast.literal_eval(node)) for name, node in nodes]


def _type_of(values: Collection[Any]) -> str:
    present = [each for each in values if each is not None]
    kinds = frozenset(map(type, present))
    found = _SCALARS.get(kinds) or (_container(present) if len(kinds) == 1 else "")
    return f"{found} | None" if found and len(present) < len(values) else found


def _container(values: Sequence[Any]) -> str:
    kind = type(values[0])
    if kind not in (list, set, tuple, dict):
        return ""
    parts = [_type_of(each) for each in _members(values)]
    rest = ", ..." if kind is tuple and not _is_fixed(values) else ""
    return f"{kind.__name__}[{', '.join(parts)}{rest}]" if all(parts) else ""


def _members(values: Sequence[Any]) -> list[Sequence[Any]]:
    """The values that each argument of the container's type must hold."""
    items = [item for each in values for item in each]
    if isinstance(values[0], dict):
        return [items, [item for each in values for item in each.values()]]
    return list(zip(*values, strict=True)) if isinstance(values[0], tuple) and _is_fixed(values) else [items]


def _is_fixed(tuples: Sequence[Any]) -> bool:
    return len(set(map(len, tuples))) == 1 and bool(tuples[0])
