"""The spec node: questions, then a versioned SPEC.md that the user approves."""

from dataclasses import dataclass, field

from ....core.errors import BlockedError
from ....core.hashing import sha256
from ....models.protocol import Request
from ....rules.model import Module
from ....skills import load_skill
from ...coder.structured import ask_for
from ...dependencies import Pins
from ...dialogue import Question
from ...report.model import FreeFormReport
from ...results import StoryReport
from ...runs import tree
from ...runs.session import Session
from ...stages import check_rules, code, package
from .spec import Drafted, Spec, faults_in

_ROUNDS = 3
"""Of questions, for one version."""


@dataclass
class Specifying:
    session: Session
    report: FreeFormReport
    context: dict[str, str]
    notes: list[str]
    _answers: list[tuple[str, str, bool]] = field(default_factory=list)
    _feedback: list[str] = field(default_factory=list)
    _last: Spec | None = None

    def approved(self) -> tuple[Spec, Module | None]:
        """With the rules of its pure logic, if it has any."""
        while True:
            spec = self._last = self._draft(self._last)
            module = self._show(spec)
            given = self.session.ask_approval("rules", sha256(self.report.spec), "The spec waits for approval.")
            if given.approved:
                return spec, module
            if not given.feedback:
                raise BlockedError("The spec was rejected.", "Nothing was written.")
            self.send_back(given.feedback)

    def send_back(self, feedback: str) -> None:
        self._feedback.append(feedback)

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

    def _show(self, spec: Spec) -> Module | None:
        session, report = self.session, self.report
        session.report.operations, session.report.rules, session.report.rules_text = [], [], ""
        module = check_rules.check(session, spec.rules) if spec.rules else None
        if module:
            code.require_coder(session, module)
        workdir = session.workdir or session.job.folder / spec.package
        session.report.module, session.report.workdir = spec.package, str(workdir)
        session.remember("free", str(workdir), lambda: tree.require_free(workdir))
        report.spec_version = len(self._feedback) + 1
        report.stories = [
            StoryReport(id=f"S{number}", title=story.title, acceptance=story.acceptance)
            for number, story in enumerate(spec.stories, 1)
        ]
        values = {"version": report.spec_version, "answers": self._answers, "rules": session.report.rules_text}
        named = Module(name=spec.package, doc=spec.summary)
        report.spec = package.render("SPEC.md", named, Pins((), ()), spec=spec, idea=session.job.intent, **values)
        return module
