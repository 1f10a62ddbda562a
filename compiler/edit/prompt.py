"""What the coder is shown of an edit."""

import textwrap
from collections.abc import Sequence

from ...core.findings import Finding
from ...models.protocol import Request
from ...skills import load_skill
from ..coder.attempt import Attempt
from .delta import Delta
from .outline import Outline
from .workspace import Workspace

_SHOWN = 3


def request_for(
    work: Workspace,
    delta: Delta,
    feedback: Sequence[str],
    findings: Sequence[tuple[str, Finding]],
    earlier: Sequence[Attempt],
    seed: int,
) -> Request:
    skill, outlines = load_skill("editor"), {path: Outline(work.text(path)) for path, _ in delta.parts}
    blocks = [
        outlines[path].text(node) for path, name in delta.parts for node in outlines[path].parts.get(name, ())[-1:]
    ]
    code = "\n\n".join(map(textwrap.dedent, blocks))
    uses = [each for each in work.report.impact.references if "call" in each.kind] if work.report.impact else []
    headers = [question.header for question in delta.questions if question.header]
    prompt = skill.render(
        "task",
        code=code,
        request=work.session.job.intent,
        rules=[rule for rule in work.report.delta if rule.mark != "PRESERVE" and not rule.text.startswith("EXAMPLE")],
        headers=headers,
        examples=delta.examples,
        jedi=load_skill("jedi").render("callers", uses=uses[:_SHOWN], more=len(uses[_SHOWN:])) if headers else "",
        rope=load_skill("rope").render("advice"),
        feedback=feedback,
        findings=[finding for _, finding in findings[:_SHOWN]],
        advice=[load_skill(f"gate-{gate}").render("advice") for gate in dict.fromkeys(gate for gate, _ in findings)],
        faults=earlier[-1].faults[:_SHOWN] if earlier else (),
    )
    return Request(
        role="coder",
        system=skill.render("system"),
        prompt=prompt,
        prefill="```python\n"
        + (f"{headers[0]}:\n" if headers and len(blocks) == 1 and code.startswith("def ") else code.split()[0]),
        stop=("\n```\n",),
        max_tokens=300 + len(code) // 2,
        temperature=0.8 if earlier else 0,
        seed=seed,
    )
