"""What the coder is shown. The part that stays the same comes first, for the runtime's prefix cache."""

import ast
from collections.abc import Sequence
from itertools import zip_longest

from ...models.protocol import Request
from ...rules.format import rule_text
from ...rules.model import Operation
from ...skills import load_skill
from ..build import Build
from ..rule_text import declarations, extremes, let_text, worked_examples
from .advice import gate_advice
from .attempt import Attempt, Task

_EXAMPLES = 6
"""The tests and proofs use many more inputs than the model sees."""
_FAULTS = 3


def request_for(build: Build, task: Task, earlier: Sequence[Attempt], seed: int) -> Request:
    """A small model shown its own failed code tends to return it, so that is shown every third time only."""
    skill, operation = load_skill("coder"), task.operation
    best = max(earlier, key=lambda attempt: attempt.score, default=None)
    prompt = skill.render(
        "described" if operation.described and not task.previous else "task",
        **_specification(build, operation),
        examples=_examples(build, task),
        previous=task.previous.strip(),
        feedback=build.feedback.get(operation.name, []),
        findings=task.findings[:_FAULTS],
        advice=gate_advice(task.findings),
        failed=best.source.strip() if best and len(earlier) % 3 == 2 else "",
        faults=_faults(best, earlier),
    )
    return Request(
        role="coder",
        system=skill.render("system"),
        prompt=prompt,
        prefill=f"```python\ndef {operation.signature}:\n",
        stop=("\n```\n",),
        max_tokens=400 + (0 if operation.described else 40 * len(operation.rules)) + len(task.previous) // 3,
        temperature=0.8 if earlier else 0,
        seed=seed,
    )


def _specification(build: Build, operation: Operation) -> dict[str, object]:
    module = build.module
    written = [each for each in module.operations if each.name in build.functions and each is not operation]
    return {
        "signature": operation.signature,
        "doc": operation.doc,
        "declarations": [*declarations(module), *(each.signature for each in written)],
        "lets": [let_text(let) for let in (*module.lets, *operation.lets)],
        "assumptions": [ast.unparse(assumption) for assumption in operation.assumptions],
        "rules": [{"label": rule.label, "text": rule_text(rule), "unless": rule.unless} for rule in operation.rules],
    }


def _faults(best: Attempt | None, earlier: Sequence[Attempt]) -> list[object]:
    if best is None:
        return []
    unusable = earlier[-1].faults if not earlier[-1].source else ()
    return list(dict.fromkeys((*best.faults[:_FAULTS], *unusable)))


def _examples(build: Build, task: Task) -> list[str]:
    """One for each rule before a second for any."""
    by_rule: dict[str, list[str]] = {}
    for example in extremes(worked_examples(build.module, task.operation)):
        if len(text := f"{example.call} {example.outcome}") < 160:
            by_rule.setdefault(example.rules[0], []).append(text)
    return [text for rank in zip_longest(*by_rule.values()) for text in rank if text][:_EXAMPLES]
