"""A compile that can stop for a person, be killed, and go on."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from filelock import FileLock, Timeout

from ..core.errors import ForgeError, ServiceError, UsageError
from ..core.events import Listener, ignore
from ..core.settings import Settings, load_settings
from ..gates.source_page import has_changed
from ..models.protocol import CLIENT, Model, Reply
from . import queue
from .observers import observe
from .report.assemble import Assembly, tally, undone
from .report.model import RunReport
from .results import Done
from .runs import store, tree
from .runs.audit import Audit, audit
from .runs.jobs import MAX_FILE, Job, compile_job, page_job, require_existing, require_project, require_text
from .runs.journal import Journal
from .runs.options import in_force, storable
from .runs.secrets import learn_job, masked
from .runs.session import Session, Waiting, decision, record_answer, record_reply

if TYPE_CHECKING:
    from .stages.deliver import AppliedEdit


class Run:
    """Use it in a `with` block, which stops any model that it started."""

    def __init__(self, name: str) -> None:
        self._folder = store.find_folder(name)
        self.name = self._folder.name
        self._journal = Journal(self._folder / store.JOURNAL)
        entry = self._journal.latest("job")
        if entry is None:
            raise UsageError(f"Run {self.name} was stopped before it began.", "Start it again.")
        self._job, self._started = Job.model_validate(entry.value), entry.time
        self._lock = FileLock(self._folder / "lock")
        self._model: Model | None = None
        self._lent: Model | None = None

    @classmethod
    def start(
        cls,
        intent: str | None = None,
        *,
        source: str | Path | None = None,
        rules: str | Path | None = None,
        edit: str | None = None,
        plan: str | Path | None = None,
        into: str | Path | None = None,
        workdir: str | Path | None = None,
        auto_approve: bool = False,
        answers: Sequence[str] = (),
        **settings: object,
    ) -> Self:
        """Record a new run from an intent, a page, a rules file or a change to existing code. `advance` does the work.

        `source` is a ticket or a policy page. With both `edit` and `rules`, that file is what the project's rules are
        to become. `plan` is a file from `forge plan` to carry out. `into` is a project to add the module to.
        """
        ways = (intent, rules, edit, plan)
        job = compile_job(*ways) if source is None else _readable_page_job(Path(source), ways)
        if into is not None:
            job, workdir = job | {"into": True}, require_project(into, workdir, edit, plan)
        return cls._record(job, workdir, auto_approve, answers, settings)

    @classmethod
    def start_new(
        cls,
        idea: str,
        *,
        context: Sequence[str | Path] = (),
        workdir: str | Path | None = None,
        auto_approve: bool = False,
        answers: Sequence[str] = (),
        **settings: object,
    ) -> Self:
        """Record a free-form build. The model is shown the files in `context`, and an outline of each folder."""
        job = {"kind": "new", "intent": require_text("idea", idea), "context": require_existing(context)}
        return cls._record(job, workdir, auto_approve, answers, settings)

    @classmethod
    def start_plan(
        cls,
        change: str,
        *,
        output: str | Path | None = None,
        workdir: str | Path | None = None,
        auto_approve: bool = False,
        answers: Sequence[str] = (),
        **settings: object,
    ) -> Self:
        """Record a run that plans a change to the project in `workdir`, and changes nothing there."""
        job = {
            "kind": "plan",
            "intent": require_text("change", change),
            "output": output and Path(output).parent.resolve() / Path(output).name,
        }
        return cls._record(job, workdir, auto_approve, answers, settings)

    @classmethod
    def _record(
        cls,
        wish: dict[str, Any],
        workdir: str | Path | None,
        auto_approve: bool,
        answers: Sequence[str],
        settings: dict[str, object],
    ) -> Self:
        given = tuple(require_text("answer", answer) for answer in answers)
        job = Job(**wish, folder=Path.cwd(), auto_approve=auto_approve, answers=given)
        return cls._begin(job, [storable(workdir, settings)])

    @classmethod
    def _begin(cls, job: Job, options: Sequence[dict[str, Any]]) -> Self:
        workdirs = [each["workdir"] for each in options if "workdir" in each]
        if workdirs and job.builds:
            tree.require_free(Path(workdirs[-1]))
        folder = store.new_folder()
        journal = Journal(folder / store.JOURNAL)
        learn_job(journal.mask, job, workdirs[-1] if workdirs else None)
        for each in options:
            journal.append("options", each)
        journal.append("job", job.model_dump(mode="json"))
        return cls(folder.name)

    @classmethod
    def all(cls, *, strict: bool = False) -> Iterator[Self]:
        """The one last worked on comes first. A run whose journal cannot be read is left out, or if `strict` raises."""
        for folder in store.folders():
            with suppress(*() if strict else (ForgeError,)):
                yield cls(folder.name)

    @classmethod
    def last_unfinished(cls) -> Self:
        for run in cls.all():
            if run.report().status in ("waiting", "error"):
                return run
        raise UsageError("No run is waiting or was cut short.", "`forge runs` lists them all.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        if self._model is not None:
            self._model.close()
            self._model = None

    def report(self) -> RunReport:
        """With placeholders for secrets. Every view of a run is drawn from this."""
        report = self._recorded()
        if report.status != "running" or not self._busy():
            if report.status == "running":
                report = self._assembly().report(ServiceError("The run was interrupted."))
            report = queue.overlay(self._journal, report)
        return self._journal.shown(tally(self._journal, report)).model_copy(update={"workdir": report.workdir})

    @classmethod
    def queued(cls) -> list[Self]:
        """Those that wait for a worker, or that lost theirs. The longest waiting comes first."""
        oldest_first = reversed(list(cls.all()))
        times = {run: at for run in oldest_first if (at := queue.queued_at(run._journal)) and not run._busy()}
        return sorted(times, key=lambda run: times[run])

    @property
    def kind(self) -> str:
        return self._job.kind

    @property
    def is_cancelled(self) -> bool:
        return queue.is_cancelled(self._journal)

    def enqueue(self) -> RunReport:
        """Leave the next pass to `forge worker`."""
        self._require_not_cancelled()
        if self._recorded().status != "done":
            queue.say(self._journal, "queued")
        return self.report()

    def cancel(self) -> None:
        """No pass starts after this. A process that is working on the run watches `is_cancelled`."""
        if self._recorded().status == "done":
            raise UsageError(f"Run {self.name} is already done.", "`forge undo` takes back an edit.")
        queue.say(self._journal, "cancelled")

    def retry(self, *, workdir: str | Path | None = None, **settings: object) -> Self:
        """This run again, if it was cancelled or failed. A blocked one would only replay, so it starts anew."""
        status = self._recorded().status
        if status == "done" or (status == "waiting" and not self.is_cancelled):
            raise UsageError(f"Run {self.name} is {status}.", f"See `forge status {self.name}`.")
        if status == "blocked":
            earlier = [entry.value for entry in self._journal.entries("options")]
            return self._begin(self._job, [*earlier, storable(workdir, settings)])
        queue.say(self._journal, "released")
        self.configure(workdir=workdir, **settings)
        return self

    def audit(self) -> Audit:
        return audit(self.name, self._journal)

    def configure(self, *, workdir: str | Path | None = None, **settings: object) -> None:
        """Change where the project goes, or settings such as the model, for the rest of the run."""
        if options := storable(workdir, settings):
            self._journal.append("options", options)

    def advance(self, listener: Listener = ignore, *, model: Model | None = None) -> RunReport:
        """Work until the run is done, blocked, failed or waiting. A `model` that is lent is left open."""
        self._lent = model
        self._require_not_cancelled()
        with self._exclusive():
            if self._recorded().status != "done":
                self._learn()
                self._store(self._assembly().report())
                self._store(self._pass(listener))
        return self.report()

    def answer(self, text: str, *, source: Literal["person", "reference"] = "person") -> None:
        """Answer the open question, or reply in the model's place. `reference` is a bench task's."""
        with self._awaiting("interview", "model") as (report, ticket):
            self._learn("" if report.request else text)
            if report.request:
                reply = Reply(text=require_text("reply", text, MAX_FILE), model=CLIENT)
                record_reply(self._journal, ticket, report.request, reply)
            elif report.question:
                record_answer(self._journal, ticket, report.question, require_text("answer", text).strip(), source)

    def approve(self, sha256: str | None = None, *, by: str | None = None, automatic: bool = False) -> None:
        """Approve what waits. With `sha256`, or its start, only if that is what waits.

        `by` names an approver other than the local user. `automatic` records that nobody looked.
        """
        with self._awaiting("rules", "scope", "release") as (report, ticket):
            if sha256 is not None and not (sha256 and str(report.sha256).startswith(sha256)):
                raise UsageError(f"What waits for approval is not {sha256}.", f"See `forge status {self.name}`.")
            if report.waiting_for == "rules":
                self._require_same_file()
            self._journal.append(
                "decision",
                decision(report.waiting_for, report.sha256, approved=True, by=by, automatic=automatic).model_dump(),
                ticket,
            )

    def record_write(self, action: str, target: str) -> None:
        """Add something that was done outside the run, on its behalf, to its audit trail."""
        self._journal.record_write(action, target)

    def reject(self, feedback: str = "") -> None:
        """With feedback the rules are redrafted or the code rewritten. Without, the run ends."""
        feedback = feedback.strip() and require_text("feedback", feedback).strip()
        with self._awaiting("rules", "scope", "release") as (report, ticket):
            self._learn(feedback)
            self._journal.append(
                "decision",
                decision(report.waiting_for, report.sha256, approved=False, feedback=feedback).model_dump(),
                ticket,
            )

    def undo(self) -> RunReport:
        """Take back the edit that this run applied."""
        from .stages.deliver import undo

        with self._exclusive():
            self._journal.require_key()
            self._store(undone(*undo(self._journal, self.name)))
        return self.report()

    def read_edit(self) -> "AppliedEdit":
        """The files that this run's edit changed, secrets included. Raises UsageError if it was undone."""
        from .stages.deliver import read_edit

        self._journal.require_key()
        return read_edit(self._journal, self.name)

    def export_replies(self) -> dict[str, Any]:
        """The models' replies, by the hash of their requests, with placeholders for secrets."""
        return {
            str(entry.key): self._journal.shown(entry.value | {"request": {"role": entry.value["request"]["role"]}})
            for entry in self._journal.entries("model")
        }

    def import_replies(self, replies: Mapping[str, Any]) -> None:
        """Take over what another run exported, so that the same requests get the same replies."""
        for key, value in replies.items():
            reply = Reply.model_validate(value["reply"]).model_dump()
            self._journal.append("model", {"request": value["request"], "reply": reply}, key)

    def _learn(self, typed: str = "") -> None:
        """Before anything is written that may hold a secret which the journal has not met."""
        self._journal.require_key()
        learn_job(self._journal.mask, self._job, in_force(self._journal)[0].get("workdir"), typed)

    def _pass(self, listener: Listener) -> RunReport:
        assembly = self._assembly()
        report = assembly.report()
        with ExitStack() as stack:
            try:
                ending = self._work(assembly, lambda: report, listener, stack)
            except (Waiting, ForgeError) as error:
                ending = error
            report = assembly.report(ending)  # The observers are told on leaving.
        return report

    def _work(self, assembly: Assembly, report: Callable[[], RunReport], listener: Listener, stack: ExitStack) -> Done:
        from ..sandbox.choose import open_sandbox
        from .pipeline import run_pipeline

        options, overrides = in_force(self._journal)
        workdir = options.pop("workdir", None)
        settings = load_settings(None if self._job.builds else Path(workdir or self._job.folder), **options)
        listener = masked(self._journal.mask, stack.enter_context(observe(settings, report, listener)))
        sandbox = open_sandbox(settings, listener)
        assembly.sandbox = sandbox.name
        session = Session(
            run=self.name,
            job=self._job,
            settings=settings,
            workdir=Path(workdir) if workdir else None,
            journal=self._journal,
            sandbox=sandbox,
            model=lambda: self._lent or self._open_model(settings, listener),
            listener=listener,
            scratch=stack.enter_context(self._scratch()),
            on_result=assembly.results.append,
            overrides=overrides,
        )
        done = run_pipeline(session, assembly)
        session.keep_lessons(Path(str(assembly.report().workdir)))
        return done

    def _open_model(self, settings: Settings, listener: Listener) -> Model:
        from ..models import open_model

        if self._model is None:
            self._model = open_model(settings, listener)
        return self._model

    def _require_not_cancelled(self) -> None:
        if self.is_cancelled:
            raise UsageError(f"Run {self.name} was cancelled.", f"`forge retry {self.name}` takes it up again.")

    def _require_same_file(self) -> None:
        """Someone who edits the file after seeing the rules would take this for approving the edit."""
        from ..rules.load import read

        job = self._job
        path = job.folder / (job.rules_path or job.source_path)
        if path.is_file() and (has_changed(path, job.source_sha256) if job.source else read(path) != job.rules):
            raise UsageError(f"{path} has changed since this run read it.", "Compile it again, or undo the edit.")

    @contextmanager
    def _awaiting(self, *kinds: str) -> Iterator[tuple[RunReport, str]]:
        self._require_not_cancelled()
        with self._exclusive():
            report = self._recorded()
            if report.waiting_for not in kinds or report.ticket is None:
                state = f"is waiting for {report.waiting_for}" if report.waiting_for else "is not waiting for that"
                raise UsageError(f"Run {self.name} {state}.", report.help or f"See `forge status {self.name}`.")
            yield report, report.ticket
            self._store(self._assembly().report())

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        try:
            self._lock.acquire(timeout=1)  # Outlasts a glance by `_busy`.
        except Timeout as error:
            raise UsageError(f"Another process is working on run {self.name}.", "Wait for it, or stop it.") from error
        try:
            yield
        finally:
            self._lock.release()

    def _busy(self) -> bool:
        try:
            with self._lock.acquire(timeout=0):
                return False
        except Timeout:
            return True

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        """In the run's folder, so that what a kill leaves behind is found and removed by the next pass."""
        scratch = self._folder / "scratch"
        scratch.mkdir(exist_ok=True)
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _assembly(self) -> Assembly:
        return Assembly(self.name, self._started, self._job, self._journal)

    def _store(self, report: RunReport) -> None:
        self._journal.append("report", report.model_dump(mode="json"))

    def _recorded(self) -> RunReport:
        entry = self._journal.latest("report")
        return RunReport.model_validate(entry.value) if entry else self._assembly().report()


def _readable_page_job(path: Path, other_ways: Sequence[object]) -> dict[str, Any]:
    from .interview.pages import read_page

    job = page_job(path, *other_ways)
    if not read_page(job["source"]).sections:
        raise UsageError(f"{path} has no sentences.", "Name a ticket or a policy page, in Markdown or text.")
    return job
