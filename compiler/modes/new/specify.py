"""The spec node: questions, then a versioned SPEC.md for the user to approve."""

from dataclasses import dataclass, field

from ....core.errors import BlockedError
from ....models.protocol import Request
from ....rules.model import Module
from ....skills import load_skill
from ...coder.structured import ask_for
from ...dependencies import Pins
from ...dialogue import Question
from ...results import FreeFormSpec, StoryReport
from ...runs.session import Session
from ...stages.check_rules import check_rules
from ...stages.code import require_coder
from ...stages.package import render
from .spec import Drafted, Spec, faults_in
from .state import Budget

_ROUNDS = 3
"""Of questions, for one version."""


@dataclass
class SpecWriter:
    session: Session
    context: dict[str, str]
    notes: list[str]
    _answers: list[tuple[str, str, bool]] = field(default_factory=list)
    _feedback: list[str] = field(default_factory=list)
    _last: Spec | None = None

    def write(self, feedback: str) -> tuple[Spec, FreeFormSpec]:
        """The next version, as the model drafted it and as the user sees it."""
        if feedback:
            self._feedback.append(feedback)
        self._last = self._draft(self._last)
        return self._last, self.session.publish(self._lay_out(self._last))

    def _draft(self, earlier: Spec | None) -> Spec:
        for _ in range(_ROUNDS + 1):
            drafted = self._ask(self._request(earlier))
            if drafted.spec:
                return drafted.spec
            for doubt in drafted.questions:
                answer = self.session.ask_user(Question(text=doubt.text, suggested=doubt.suggested))
                self._answers.append((doubt.text, answer.text, answer.assumed))
        raise BlockedError(f"After {_ROUNDS} rounds of questions the model has no spec.", "Say more in the idea.")

    def _ask(self, request: Request) -> Drafted:
        def compute(_progress: object) -> object:
            return ask_for(self.session, Drafted, request, "spec", faults_in).model_dump()

        return Drafted.model_validate(self.session.stage("spec", request.model_dump(), compute))

    def _request(self, earlier: Spec | None) -> Request:
        skill = load_skill("specifier")
        prompt = skill.render(
            "task",
            idea=self.session.job.intent,
            context=self.context,
            notes=self.notes,
            answers=self._answers,
            earlier=earlier and earlier.model_dump_json(),
            feedback=self._feedback,
        )
        return Request(role="interviewer", system=skill.render("system"), prompt=prompt, max_tokens=6000)

    def _lay_out(self, spec: Spec) -> FreeFormSpec:
        session, version = self.session, len(self._feedback) + 1
        logic = check_rules(session, spec.rules) if spec.rules else None
        if logic:
            require_coder(session, logic.module)
        stories = [
            StoryReport(id=f"S{number}", title=story.title, acceptance=story.acceptance)
            for number, story in enumerate(spec.stories, 1)
        ]
        values = {"version": version, "answers": self._answers, "rules": logic.rules_text if logic else ""}
        named = Module(name=spec.package, doc=spec.summary)
        text = render("SPEC.md", named, Pins((), ()), spec=spec, idea=session.job.intent, **values)
        return FreeFormSpec(spec.package, text, version, Budget.of(spec).size, stories, logic)
