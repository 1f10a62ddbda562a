"""How a stage reaches the model and the person.

A run resumes by being replayed from its start against the journal. So a stage must ask the same things in the
same order whenever it is given the same answers, and must let the exception that pauses a run pass.
"""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from pydantic import BaseModel

from ..models.protocol import Reply, Request

T = TypeVar("T")


class Question(BaseModel, frozen=True):
    text: str
    choices: tuple[str, ...] = ()
    """Answers to offer. The person may still say something else."""
    suggested: str | None = None
    """What `--auto-approve` answers. None is for a doubt about the user's own words, which only they can settle."""
    call: str = ""
    """Such as `fee(5, True)`, where the question is what that call gives."""


class Answer(BaseModel, frozen=True):
    text: str
    assumed: bool = False
    """The suggestion was taken without a person seeing it."""


class Exchange(BaseModel, frozen=True):
    question: str
    answer: Answer

    def __str__(self) -> str:
        return f"{self.question}\n{self.answer.text}"


class Dialogue(Protocol):
    def ask_model(self, request: Request) -> Reply:
        """An identical request gets the recorded reply, so a second sample needs another seed."""
        ...

    def ask_models(self, requests: Sequence[Request]) -> list[Reply]:
        """`ask_model` for each, side by side where the model can."""
        ...

    def slots(self, request: Request) -> int:
        """How many requests like this one can be asked at once. It differs by machine, so no reply may depend on it."""
        ...

    def ask_user(self, question: Question) -> Answer: ...

    def remember(self, name: str, inputs: object, compute: Callable[[], T]) -> T:
        """`compute()`, once for these `inputs`. For slow or unrepeatable work. Inputs and result are JSON values."""
        ...

    def notify(self, text: str) -> None: ...
