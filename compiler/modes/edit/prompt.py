"""What the coder is shown of an edit."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from ....core.findings import Finding
from ....models.protocol import Request
from ....project.index.results import Impact
from ....skills import load_skill
from ...coder.advice import gate_advice
from ...coder.attempt import Attempt
from ...workspace import Workspace
from .delta import Delta

_SHOWN = 3
_STACKS = {"stack-fastapi": "fastapi", "stack-postgresql": "sqlalchemy|psycopg2?|alembic"}


def request_for(
    work: Workspace,
    delta: Delta,
    impact: Impact,
    feedback: Sequence[str],
    findings: Sequence[Finding],
    earlier: Sequence[Attempt],
    seed: int,
) -> Request:
    skill, code = load_skill("editor"), _code(work, delta)
    headers = [question.header for question in delta.questions if question.header]
    prompt = skill.render(
        "task",
        code=code,
        request=work.session.job.intent,
        rules=[rule for rule in delta.marked.delta if rule.mark != "PRESERVE" and not rule.text.startswith("EXAMPLE")],
        headers=headers,
        examples=delta.examples,
        advice=list(_advice(work, delta, impact, findings)),
        feedback=feedback,
        findings=findings[:_SHOWN],
        faults=earlier[-1].faults[:_SHOWN] if earlier else (),
    )
    return Request(
        role="coder",
        system=skill.render("system"),
        prompt=prompt,
        prefill="```python\n" + _start(code, headers),
        stop=("\n```\n",),
        max_tokens=300 + len(code) // 2,
        temperature=0.8 if earlier else 0,
        seed=seed,
    )


def _code(work: Workspace, delta: Delta) -> str:
    outlines = ((work.outline(path), name) for path, name in delta.parts)
    return "\n\n".join(
        textwrap.dedent(each.text(node)) for each, name in outlines for node in each.parts.get(name, ())[-1:]
    )


def _start(code: str, headers: Sequence[str]) -> str:
    return f"{headers[0]}:\n" if headers and code.startswith("def ") else "".join(code.split()[:1])


def _advice(work: Workspace, delta: Delta, impact: Impact, findings: Sequence[Finding]) -> Iterator[str]:
    if any(question.header for question in delta.questions):
        uses = [each for each in impact.references if "call" in each.kind]
        yield load_skill("jedi").render("callers", uses=uses[:_SHOWN], more=len(uses[_SHOWN:]))
    yield from map("From an earlier run: {}".format, work.session.recall(work.folder)[:_SHOWN])
    text = work.text(delta.parts[-1][0])
    stacks = [name for name, modules in _STACKS.items() if re.search(rf"(?m)^(from|import) ({modules})\b", text)]
    yield from (load_skill(name).render("advice") for name in ("rope", *stacks))
    yield from gate_advice(findings)
