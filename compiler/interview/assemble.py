"""Puts operations together as one file."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import count

from ...rules.diagnostics import RulesError
from ...rules.format import quoted
from ...rules.rewrite import Draft, NewRule
from ...rules.typecheck.naming import EXCEPTIONS
from .prose import Signature

_LABEL = re.compile(r'"(?:\\.|[^"\\])*"|\bR(\d+)\b')


def examples_only(signature: Signature, examples: Sequence[NewRule], description: str = "") -> Draft:
    """With a description, the operation is DESCRIBED. Raises RulesError if the parts make no valid file."""
    raised = {error for each in examples for error in re.findall(r"RAISES (\w+)$", each.body)}
    lines = ["MODULE draft", *(f"ERROR {error}" for error in sorted(raised - set(EXCEPTIONS)))]
    lines += (
        [f"OPERATION {signature} {quoted(description)}", "DESCRIBED"] if description else [f"OPERATION {signature}"]
    )
    return Draft("\n".join([*lines, *(each.line(f"R{number}") for number, each in enumerate(examples, 1))]))


def assemble(drafts: Sequence[Draft], name: str = "") -> Draft:
    """One file of drafts that hold one operation each, with its rules numbered through. Raises RulesError."""
    labels = (f"R{number}" for number in count(1))
    declarations: list[str] = []
    operations: list[str] = []
    for draft in drafts:
        lines, start = draft.text.split("\n"), draft.module.operations[0].line - 1
        declarations += [line for line in lines[1:start] if not (line.startswith("ERROR") and line in declarations)]
        operations.append(_relabel(lines[start:], {rule.label: next(labels) for _, rule in draft.rules()}))
    name, body = (name or drafts[0].module.operations[0].name).lower(), "\n".join([*declarations, *operations])
    with suppress(RulesError):
        return Draft(f"MODULE {name}\n{body}")
    return Draft(f"MODULE {name}_rules\n{body}")  # The standard library may have taken the name.


def _relabel(lines: Sequence[str], labels: dict[str, str]) -> str:
    return _LABEL.sub(lambda found: labels.get(found[0], found[0]), "\n".join(lines))
