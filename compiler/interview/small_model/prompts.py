"""Requests made from the sections of the `drafter` skill."""

from ....models.protocol import Request
from ....skills.loader import load_skill
from ...dialogue import Dialogue

_TEMPERATURE = 0.8


def make_request(way: str, seed: int = 0, **values: object) -> Request:
    """Seed 0 is the model's likeliest reply, and any other is a sample."""
    skill = load_skill("drafter")
    examples = skill.render(f"{way} examples").split("\n===\n") if f"{way} examples" in skill.sections else []
    return Request(
        role="interviewer",
        system=skill.render(f"{way} system") if examples else "",
        shots=tuple((prompt, reply) for prompt, _, reply in (each.partition("\n---\n") for each in examples)),
        prompt=skill.render(way, **values),
        temperature=_TEMPERATURE if seed else 0,
        seed=seed,
    )


def is_remark(sentence: str, dialogue: Dialogue) -> bool:
    """Whether the model takes the sentence for background, which changes no result."""
    options = {"grammar": 'root ::= "rule" | "remark"', "max_tokens": 8}
    reply = dialogue.ask_model(make_request("kind", text=sentence).model_copy(update=options))
    return reply.text.strip().lower().startswith("remark")
