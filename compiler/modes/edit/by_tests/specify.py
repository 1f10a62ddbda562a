"""Asking a model for the specification, until its tests do on today's code what it says of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from .....core.errors import BlockedError
from .....models.protocol import Request
from .....project.differential import Suite
from .....skills import load_skill
from ....coder.retry import Unusable
from ....coder.structured import ask_for
from ....dialogue import Question
from ....stages.relevant import outline
from ....workspace import Workspace
from . import context
from .red import RedRun
from .specification import Drafted, Specification, subject_faults, written_tests

_ROUNDS = 5
"""Of reading and asking."""


@dataclass
class Specifier:
    work: Workspace
    before: Suite
    read: dict[str, str] = field(default_factory=dict)
    answers: list[tuple[str, str]] = field(default_factory=list)
    earlier: Specification | None = None

    def write(self, remarks: Sequence[str]) -> RedRun:
        """`remarks` say what is wrong with the one that was written last, if there is one."""
        session = self.work.session
        for seed in range(_ROUNDS):
            request = self._request(remarks).model_copy(update={"seed": seed})
            drafted = ask_for(session, Drafted, request, "specification", self._faults)
            if drafted.specification:
                self.earlier = drafted.specification
                return self._run(drafted.specification)
            if drafted.refusal:
                raise BlockedError(f"The model wrote no specification: {drafted.refusal}", session.job.untouched)
            self.read |= context.read(self.work, drafted.read)
            for doubt in drafted.questions:
                answer = session.ask_user(Question(text=doubt.text, suggested=doubt.suggested))
                self.answers.append((doubt.text, answer.text))
        raise BlockedError(f"After {_ROUNDS} rounds the model has no specification.", "Name the code to change.")

    @cached_property
    def _first_sight(self) -> dict[str, dict]:
        def compute() -> dict[str, dict]:
            symbols = context.chosen_functions(self.work)
            return {"files": context.first_files(self.work, symbols), "callers": context.callers(self.work, symbols)}

        return self.work.session.remember("code of the request", self.work.key({}), compute)

    def _request(self, remarks: Sequence[str]) -> Request:
        skill, session = load_skill("maintainer"), self.work.session
        prompt = skill.render(
            "specify",
            outline=outline(self.work),
            files=self._first_sight["files"] | self.read,
            callers=self._first_sight["callers"],
            notes=session.recall(self.work.folder),
            request=session.job.intent,
            answers=self.answers,
            earlier=self.earlier and self.earlier.model_dump_json(),
            remarks=remarks,
        )
        return Request(role="interviewer", system=skill.render("specify system"), prompt=prompt, max_tokens=8000)

    def _faults(self, drafted: Drafted) -> list[str]:
        if sum(map(bool, (drafted.specification, drafted.refusal, drafted.read or drafted.questions))) != 1:
            return ["Give only one of: `specification`; `refusal`; `read` and `questions`."]
        if not (specification := drafted.specification):
            return []
        try:
            return [*subject_faults(self.work, specification)] or self._run(specification).faults()
        except Unusable as error:
            return [f"In `tests`, {error}."]

    def _run(self, specification: Specification) -> RedRun:
        return RedRun(self.work, specification, written_tests(self.work, specification), self.before)
