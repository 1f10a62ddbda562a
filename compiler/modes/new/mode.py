"""The orchestrator: the spec, the pure logic, each story's tests and code, and the review gate."""

from collections.abc import Iterator
from pathlib import Path

from ....core.findings import Finding
from ....core.hashing import sha256
from ....core.text import count
from ....skills import load_skill
from ...build import Build
from ...change import Change
from ...results import CheckedRules, Dependencies, FreeFormSpec, GateRun, Note, blames_tests
from ...runs import tree
from ...runs.session import Session
from ...stages.approve import ApprovalRequest
from ...stages.code import write_all
from ...stages.deliver import claim_folder
from ...stages.derive_tests import derive_tests, strengthen_tests
from ...stages.package import code_and_tests
from .. import Mode, OpenProject
from . import packaging, review
from .context import read_context
from .executor import Executor
from .graph import Graph
from .specify import SpecWriter
from .state import ProjectState
from .story_tests import write_tests

_ORCHESTRATOR, _SPEC, _LOGIC, _REVIEW = "orchestrator", "spec", "pure logic", "review gate"


def accept(session: Session, _open_project: OpenProject) -> Mode:
    return FreeForm(session)


class FreeForm(Mode):
    _spec: FreeFormSpec
    _folder: Path
    _work: ProjectState
    _files: tree.Files

    def __init__(self, session: Session) -> None:
        self._session, self._graph = session, Graph(session)
        self._logic: Build | None = None
        self._rounds: list[tuple[GateRun, dict[str, str]]] = []
        self._requests: list[str] = []
        self._graph.add(_SPEC, "spec", self._graph.add(_ORCHESTRATOR, "orchestrator"))
        self._graph.begin(_ORCHESTRATOR)
        job = session.job
        context = session.remember(
            "context", None, lambda: read_context(job.context, session.scratch, session.journal.mask)
        )
        notes = session.recall(*filter(Path.is_dir, job.context), *filter(None, [session.workdir]))
        self._writer = SpecWriter(session, context, notes)
        self._graph.begin(_SPEC)

    def specify(self, feedback: str) -> Iterator[ApprovalRequest]:
        """A dependency that the user refuses sends the spec back too."""
        session = self._session
        session.publish(Dependencies((), ()))
        spec, self._spec = self._writer.write(feedback)
        self._folder = claim_folder(session, spec.package)
        yield ApprovalRequest("rules", sha256(self._spec.spec), "The spec")
        self._work = ProjectState(session, spec, self._spec.spec, self._writer.notes)
        yield from self._work.depend_on(spec.dependencies)

    def implement(self) -> Change:
        session, graph, work = self._session, self._graph, self._work
        budget = work.budget
        self.repairs = budget.repairs
        graph.describe(_SPEC, f"version {self._spec.spec_version}")
        graph.describe(
            _ORCHESTRATOR, f"{budget.size}: {budget.attempts} tries a node, {count(budget.repairs, 'round')} of repairs"
        )
        last = graph.add(_LOGIC, "executor", _SPEC) if self._spec.logic else _SPEC
        for entry in self._spec.stories:
            last = graph.add(f"{entry.id} code", "executor", graph.add(f"{entry.id} tests", "executor", last))
        graph.add(_REVIEW, "review gate", last)
        if self._spec.logic:
            self._build_logic(self._spec.logic)
        self._build_stories()
        graph.begin(_REVIEW)
        session.lessons.extend(("decision", each) for each in work.spec.decisions)
        return self._change()

    def repair(self, gates: GateRun, /) -> Change | None:
        """It goes on from the best round so far."""
        if gates.passed:
            return None
        work = self._work
        self._rounds.insert(0, (gates, {path: self._files[path] for path in work.code}))
        best, code = min(self._rounds, key=lambda each: review.weight(each[0]))
        work.code, number = dict(code), len(self._rounds)
        if best is not gates:
            self._session.publish(Note(f"Repair {number - 1} made things worse, and its code was dropped."))
        faults = [each for each in best.faults if each.path in work.code]
        if in_code := [each for each in faults if not blames_tests(each)]:
            review.mend_code(work, in_code, number)
            return self._change()
        return self._add_tests(best, faults, number)

    def advise(self, _change: Change, /) -> None:
        review.ask_for_review(self._work, self._files)

    def revise(self, feedback: str, /) -> Change:
        self._rounds = []
        self._requests.append(feedback)
        task = load_skill("builder").render("feedback", requests=self._requests)
        Executor(self._work, f"review {len(self._requests)}", sorted(self._work.code), task).run()
        return self._change()

    def _build_logic(self, rules: CheckedRules) -> None:
        session, work = self._session, self._work
        self._graph.begin(_LOGIC)
        self._logic = write_all(session, derive_tests(session, rules))
        files = code_and_tests(session, self._logic, {})
        work.locked |= {path: text for path, text in files.items() if path != "pyproject.toml"}
        work.tests += [rule.test for rule in rules.rules]
        self._graph.describe(_LOGIC, count(len(rules.rules), "rule"))

    def _build_stories(self) -> None:
        graph, work = self._graph, self._work
        for number, (story, entry) in enumerate(zip(work.spec.stories, self._spec.stories, strict=True), 1):
            node = graph.begin(f"{entry.id} tests")
            tests = write_tests(work, number, story)
            self._session.publish(entry.model_copy(update={"tests": tests}))
            graph.describe(node, f"{len(tests)} seen to fail, and locked")
            node = graph.begin(f"{entry.id} code")
            task = load_skill("builder").render("story", story=story, number=number)
            Executor(work, entry.id, story.files, task, [tests[0].partition("::")[0]]).run()
            self._session.publish(entry.model_copy(update={"tests": tests, "passed": True}))
            graph.describe(node, f"{count(len(work.tests), 'test')} passed")

    def _add_tests(self, gates: GateRun, survivors: list[Finding], number: int) -> Change | None:
        if stronger := self._logic and strengthen_tests(self._session, self._logic, gates):
            self._logic = stronger
            self._work.locked |= stronger.tests
        if survivors:
            review.test_survivors(self._work, survivors, number)
        return self._change() if stronger or survivors else None

    def _change(self) -> Change:
        self._files = packaging.package(self._work)
        red = [test for test in self._work.tests if not test.startswith(review.MORE_TESTS)]
        return Change.new_project(self._folder, self._files, "model", self._spec.logic, red)
