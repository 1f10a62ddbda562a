"""From a request to a checked plan, written down for a later edit to carry out."""

import os
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ....core.errors import BlockedError, ServiceError, UsageError
from ....core.findings import Finding
from ....models.protocol import Request
from ....skills import load_skill
from ...coder.retry import Unusable
from ...coder.structured import StillWrong, ask_for, parse_reply
from ...dialogue import Question
from ...results import Done, Findings, PlanDocument
from ...runs.session import Session
from ...stages.relevant import Relevant, look_up, outline, relevant_code
from ...workspace import Workspace
from . import document
from .plan import Drafted, Improved, Plan
from .validate import inventions

_ROUNDS = 5
"""Of reading and asking."""


def write_plan(session: Session) -> Done:
    if (output := session.job.output) and not session.journal.entries("write"):
        _require_free(output)
    work = Workspace.open(session)
    with session.showing("relevant code"):
        planner = _Planner(work, relevant_code(work))
    try:
        plan, notes = planner.review(planner.draft())
    except StillWrong as error:
        session.publish(Findings([Finding(code="invention", message=each) for each in error.faults]))
        raise
    text = document.markdown(*session.journal.mask.hide((plan, session.job.intent, planner.relevant, notes)))
    session.publish(PlanDocument(text))
    if output:
        session.journal.record_write("wrote", str(output))
        _save(output, text)
    saving = "" if output else f"`forge report {session.run} --format markdown --output plan.md` saves the plan. "
    way_on = f"{saving}`forge compile --edit --plan {output or 'plan.md'}` carries it out."
    return Done("Nothing in the project was changed.", way_on if plan.changes else "")


def _require_free(output: Path) -> None:
    if os.path.lexists(output) or not output.parent.is_dir():
        raise UsageError(f"{output} exists, or its folder does not.", "Give --output a new file.")


def _save(output: Path, text: str) -> None:
    try:
        output.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"{output} cannot be written: {error.strerror}.", "Check its folder.") from error


@dataclass
class _Planner:
    work: Workspace
    relevant: list[Relevant]
    _read: dict[str, str] = field(default_factory=dict)
    _answers: list[tuple[str, str]] = field(default_factory=list)

    def draft(self) -> Plan:
        session = self.work.session
        for _ in range(_ROUNDS + 1):
            request = self._request("task", 8000)
            drafted = Drafted.model_validate(session.stage("plan", request.model_dump(), partial(self._ask, request)))
            if drafted.plan:
                return drafted.plan
            self._read |= look_up(self.work, drafted.read)
            for doubt in drafted.questions:
                answer = session.ask_user(Question(text=doubt.text, suggested=doubt.suggested))
                self._answers.append((doubt.text, answer.text))
        raise BlockedError(f"After {_ROUNDS} rounds of reading the model has no plan.", "Name the code to change.")

    def review(self, plan: Plan) -> tuple[Plan, list[str]]:
        """Each section is replaced only by one that passes the same checks."""
        request = self._request("review", 2000, plan=plan.model_dump_json())
        request = request.model_copy(update={"json_schema": Improved.model_json_schema()})
        found = self.work.session.stage("review", request.model_dump(), partial(self._improve, request))
        if isinstance(found, str):
            return plan, [f"The review pass failed, and changed nothing: {found}"]
        notes = []
        for name, section in found.items():
            better = Plan.model_validate(plan.model_dump() | {name: section})
            if faults := inventions(self.work, better):
                notes.append(f"The review's {name} were not taken. {faults[0]}")
            else:
                plan = better
        return plan, notes

    def _ask(self, request: Request, _progress: object) -> object:
        return ask_for(self.work.session, Drafted, request, "plan", self._faults).model_dump()

    def _faults(self, drafted: Drafted) -> list[str]:
        if bool(drafted.plan) == bool(drafted.read or drafted.questions):
            return ["Give either `plan`, or `read` and `questions`."]
        return inventions(self.work, drafted.plan) if drafted.plan else []

    def _improve(self, request: Request, _progress: object) -> dict[str, object] | str:
        try:
            return {
                name: each
                for name, each in parse_reply(self.work.session.ask_model(request), Improved).model_dump().items()
                if each
            }
        except (Unusable, ServiceError) as error:
            return str(error)

    def _request(self, section: str, max_tokens: int, **values: object) -> Request:
        skill, session = load_skill("planner"), self.work.session
        shared = skill.render(
            "project",
            outline=outline(self.work),
            relevant=self.relevant,
            read=self._read,
            notes=session.recall(self.work.folder),
            answers=self._answers,
            request=session.job.intent,
        )
        prompt = f"{shared}\n\n{skill.render(section, **values)}"
        return Request(role="interviewer", system=skill.render("system"), prompt=prompt, max_tokens=max_tokens)
