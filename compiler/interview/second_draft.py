"""Has a capable model draft the same signatures again, unseen, and asks the user where the two drafts differ."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...rules.rewrite import Draft
from ..dialogue import Dialogue, Question
from . import large_model
from .differences import Difference, difference


@dataclass(frozen=True)
class Disagreement:
    operation: str
    found: Difference

    @property
    def call(self) -> str:
        return f"{self.operation}({self.found.inputs})"

    def question(self) -> Question:
        """Nothing is suggested: either draft may be the misreading."""
        first, second = self.found.first, self.found.second
        return Question(
            text=f"{self.call}: one draft says {first}, another says {second}. Which is right?",
            choices=(first, second),
            call=self.call,
        )


def disagreements(draft: Draft, task: large_model.DraftRequest, dialogue: Dialogue) -> Iterator[Disagreement]:
    other = large_model.write_again(task, draft, dialogue)
    if other is None:
        dialogue.notify("The model's second draft was unusable, so the first was not compared with another.")
        return
    for operation in draft.module.operations:
        if found := difference(draft, other, operation.name, dialogue):
            yield Disagreement(operation.name, found)
