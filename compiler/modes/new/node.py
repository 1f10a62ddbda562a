"""One node's tries at the model: bounded, stopped if it loops, and then put to the user."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ....core.errors import BlockedError
from ....models.protocol import Reply, Request
from ....skills import load_skill
from ...coder.attempt import Attempt
from ...coder.loop import Exhausted, keep_trying
from ...dialogue import Question
from ...interview.answers import bare
from ...results import Authorship, Findings
from .replies import Misconduct
from .state import ProjectState

_HINTS = 2
_REPEATS = 2
"""A reply that comes back so often after it has failed is a loop."""


def best_of(attempts: list[Attempt]) -> Attempt | None:
    """The round to go on from. A later one that did worse is dropped."""
    return max((each for each in attempts if each.source), key=lambda each: each.score, default=None)


@dataclass
class ModelNode:
    work: ProjectState
    name: str
    section: str
    values: Callable[[Attempt | None], Mapping[str, object]]
    """For the skill's section, given the best round so far."""
    check: Callable[[Reply, Attempt | None], Attempt]
    _hints: list[str] = field(default_factory=list)

    def run(self) -> Attempt:
        work, session = self.work, self.work.session
        budget = min(work.budget.attempts, session.settings.attempts)
        while True:
            author = Authorship(self.name, attempts=budget * len(self._hints))
            try:
                attempt, _ = keep_trying(session, author, self._request, self._check_reply, work.files(), budget)
            except Exhausted as error:
                self._hints.append(self._ask_for_hint(error))
            else:
                session.publish(Findings())
                return attempt

    def _request(self, earlier: list[Attempt], seed: int) -> Request:
        skill, best = load_skill("builder"), best_of(earlier)
        faults = [*(best.faults if best else ()), *(f for each in earlier[-1:] if not each.source for f in each.faults)]
        parts = [
            skill.render("project", spec=self.work.spec_text, notes=self.work.notes),
            skill.render(self.section, **self.values(best)),
            skill.render("retry", faults=faults[:6], hints=self._hints),
        ]
        return Request(
            role="coder",
            system=skill.render("system"),
            prompt="\n\n".join(filter(None, parts)),
            max_tokens=8000,
            temperature=0.6 if earlier else 0,
            seed=seed,
            needs_large_model=True,
        )

    def _check_reply(self, reply: Reply, earlier: list[Attempt]) -> Attempt:
        attempt = self.check(reply, best_of(earlier))
        if attempt.faults and sum(each.source == attempt.source for each in earlier) >= _REPEATS:
            raise Misconduct(f"is going round in a loop on {self.name}: the same failing files came three times")
        return attempt

    def _ask_for_hint(self, error: Exhausted) -> str:
        if len(self._hints) < _HINTS:
            question = Question(text=f"{error.message} Give it a hint, or answer stop.", choices=("stop",))
            if bare(hint := self.work.session.ask_user(question).text).lower() != "stop":
                return hint
        raise BlockedError(error.message, "Nothing was written. `forge retry` takes a stronger model.")
