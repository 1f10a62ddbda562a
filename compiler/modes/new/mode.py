"""The orchestrator. Like a compile, it is replayed from the top on every pass."""

from pathlib import Path

from ....core.errors import BlockedError
from ....core.text import count
from ....rules.model import Module
from ....skills import load_skill
from ...build import Build
from ...report.model import FreeFormReport
from ...runs import tree
from ...runs.attestation import attested
from ...runs.session import Session, tally
from ...stages import code, derive_tests, package
from . import review
from .context import read_context
from .executor import Executor
from .graph import Graph
from .specify import Specifying
from .story_tests import write_tests
from .work import Work

_ORCHESTRATOR, _SPEC, _LOGIC, _REVIEW = "orchestrator", "spec", "pure logic", "review gate"


def new_project(session: Session) -> None:
    graph, report = Graph(session), FreeFormReport()
    session.report.free_form = report
    graph.add(_SPEC, "spec", graph.add(_ORCHESTRATOR, "orchestrator"))
    with graph.doing(_ORCHESTRATOR) as orchestrator:
        context = session.remember(
            "context", None, lambda: read_context(session.job.context, session.scratch, session.journal.mask)
        )
        notes = session.recall(*filter(Path.is_dir, session.job.context), *filter(None, [session.workdir]))
    with graph.doing(_SPEC) as node:
        work, module = _specified(Specifying(session, report, context, notes))
        node.detail = f"version {report.spec_version}"
    budget = work.budget
    report.size = budget.size
    orchestrator.detail = f"{budget.size}: {budget.attempts} tries a node, {count(budget.repairs, 'round')} of repairs"
    logic = _execute(graph, work, module)
    with graph.doing(_REVIEW):
        files = _released(work, logic)
    session.lessons.extend(("decision", each) for each in work.spec.decisions)
    workdir, done = Path(str(session.report.workdir)), tally(session.journal, session.report)
    tree.deliver(workdir, {**files, **attested(done, files, session.journal, session.settings.signing_key)}, done.run)
    session.journal.record_write("wrote", str(workdir))
    done.message = f"Wrote {workdir}"


def _specified(specifying: Specifying) -> tuple[Work, Module | None]:
    """A dependency that the user refuses sends the spec back."""
    while True:
        spec, module = specifying.approved()
        work = Work(specifying.session, specifying.report, spec, specifying.notes)
        if not (objection := work.depend_on(spec.dependencies)):
            return work, module
        specifying.send_back(objection)


def _execute(graph: Graph, work: Work, module: Module | None) -> Build | None:
    last = graph.add(_LOGIC, "executor", _SPEC) if module else _SPEC
    for story in work.report.stories:
        last = graph.add(f"{story.id} code", "executor", graph.add(f"{story.id} tests", "executor", last))
    graph.add(_REVIEW, "review gate", last)
    logic = module and _logic(graph, work, module)
    for number, (story, entry) in enumerate(zip(work.spec.stories, work.report.stories, strict=True), 1):
        with graph.doing(f"{entry.id} tests") as node:
            entry.tests = write_tests(work, number, story)
            node.detail = f"{len(entry.tests)} seen to fail, and locked"
        with graph.doing(f"{entry.id} code") as node:
            task = load_skill("builder").render("story", story=story, number=number)
            Executor(work, entry.id, story.files, task, [entry.tests[0].partition("::")[0]]).run()
            entry.passed, node.detail = True, f"{count(len(work.tests), 'test')} passed"
    return logic


def _logic(graph: Graph, work: Work, module: Module) -> Build:
    session = work.session
    with graph.doing(_LOGIC) as node:
        build = Build(module, session.report.rules_text)
        derive_tests.derive(session, build)
        code.write_all(session, build)
        files = package.code_and_tests(session, build, {})
        work.locked |= {path: text for path, text in files.items() if path != "pyproject.toml"}
        work.tests += [rule.test for rule in session.report.rules]
        node.detail = count(len(session.report.rules), "rule")
    return build


def _released(work: Work, logic: Build | None) -> tree.Files:
    requests: list[str] = []
    while True:
        files = review.gated(work, logic)
        review.advise(work, files)
        given = work.session.ask_approval("release", tree.tree_hash(tree.hashes(files)))
        if given.approved:
            return files
        if not given.feedback:
            raise BlockedError("The code was rejected.", "Nothing was written.")
        requests.append(given.feedback)
        task = load_skill("builder").render("feedback", requests=requests)
        Executor(work, f"review {len(requests)}", sorted(work.code), task).run()
