"""A change of behaviour. It is specified by rules where those can say it, and otherwise by tests."""

from ....core.errors import BlockedError
from ...change import Change
from ...coder.structured import TooSmall
from ...results import EditSummary, GateRun
from ...runs.session import Session
from ...stages.approve import ApprovalRequest
from ...stages.own_rules import OwnRules
from ...stages.request.matching import ValueChange
from ...stages.request.target import fitting_functions, names_a_value
from ...workspace import Workspace
from .. import Mode, OpenProject
from .by_rules import ByRules
from .by_tests.route import ByTests
from .delta import Inexpressible


def accept(_session: Session, open_project: OpenProject) -> Mode:
    return Edit(open_project())


class Edit(Mode):
    def __init__(self, work: Workspace) -> None:
        work.session.publish(EditSummary("behaviour"))
        self._work, self._requests = work, [work.session.job.intent]
        self._route = ByRules(work) if _suits_rules(work) else ByTests(work)

    def specify(self, feedback: str) -> list[ApprovalRequest]:
        if feedback:
            self._requests.append(feedback)
        try:
            return self._route.specify(self._requests)
        except TooSmall:
            self._route = ByRules(self._work)
            return self._route.specify(self._requests)
        except Inexpressible as cause:
            return self._turn_to_tests(cause)

    def _turn_to_tests(self, cause: BlockedError) -> list[ApprovalRequest]:
        if self._work.session.settings.coder == "rules":
            raise cause
        self._route = ByTests(self._work)
        try:
            return self._route.specify(self._requests)
        except TooSmall:
            raise cause from None

    def implement(self) -> Change:
        self.repairs = self._route.repairs
        return self._route.implement()

    def repair(self, gates: GateRun, /) -> Change | None:
        return self._route.repair(gates)

    def revise(self, feedback: str, /) -> Change:
        return self._route.revise(feedback)


def _suits_rules(work: Workspace) -> bool:
    """Rules speak of one value, of one plain function, and of whatever the project's own rules declare."""
    job = work.session.job
    if job.rules is not None or work.session.settings.coder == "rules" or names_a_value(work, job.intent):
        return True
    if work.project.rules and ValueChange.read(job.intent):
        return True
    return _fits_rules(work)


def _fits_rules(work: Workspace) -> bool:
    """A request that fits nothing is refused on that route, with suggestions and before any model is fetched."""
    found, is_sure = fitting_functions(work, work.session.job.intent)
    if not found or any(OwnRules.declaring(work, each) for each in found):
        return True
    return is_sure and len(found) == 1 and "." not in found[0].name
