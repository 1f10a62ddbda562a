"""A compile that can stop for a person, be killed, and go on."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from ..core.errors import Exit, ForgeError, UsageError
from ..core.events import Listener, ignore
from ..core.settings import Settings, load_settings
from ..models.protocol import CLIENT, Model, Reply
from .observers import observed
from .options import in_force, storable
from .runs import store, tree
from .runs.audit import Audit, audit
from .runs.journal import Journal
from .runs.report import RunReport
from .session import Job, Session, Waiting, decision, record_answer, record_reply, tally

MAX_TEXT = 20_000
"""Characters in an intent, an answer or feedback."""
MAX_REPLY = 200_000

_WAITS = {
    "interview": ("A question is open.", 'forge answer {run} "ANSWER"'),
    "model": ("The run needs a model's reply to this request.", 'forge answer {run} "REPLY", or `-` to read stdin'),
    "rules": ("The rules wait for approval.", 'forge approve {run}, or forge reject {run} "WHAT TO CHANGE"'),
    "scope": (
        "The edit reaches beyond what is declared, certain or reversible.",
        'forge approve {run} accepts what is listed; forge reject {run} "HOW TO NARROW IT" does not',
    ),
    "release": ("The code waits for approval.", 'forge approve {run}, or forge reject {run} "WHAT TO CHANGE"'),
}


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
        rules: str | Path | None = None,
        edit: str | None = None,
        workdir: str | Path | None = None,
        auto_approve: bool = False,
        answers: Sequence[str] = (),
        **settings: object,
    ) -> Self:
        """Record a new run from an intent, a rules file or a change to existing code. `advance` does the work.

        With both `edit` and `rules`, that file is what the project's rules are to become.
        """
        from ..rules.load import read

        if (intent is None) == (rules is None and edit is None):
            ways = 'forge compile "INTENT", --rules FILE or --edit "CHANGE".'
            raise UsageError("Give either an intent or a rules file, or else an edit.", ways)
        intent = intent if edit is None else edit
        job = Job(
            intent="" if intent is None else _checked("intent", intent),
            edit=edit is not None,
            rules=None if rules is None else read(Path(rules)),
            rules_path=str(rules or ""),
            folder=Path.cwd(),
            auto_approve=auto_approve,
            answers=tuple(_checked("answer", answer) for answer in answers),
        )
        options = storable(workdir, settings)
        if "workdir" in options and not job.edit:
            tree.require_free(Path(options["workdir"]))
        folder = store.new_folder()
        journal = Journal(folder / store.JOURNAL)
        journal.append("options", options)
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
        report = self._recorded()
        if report.status == "running" and not self._busy():
            report.status, report.message, report.help = "error", "The run was interrupted.", self._way_on()
        return tally(self._journal, report)

    def audit(self) -> Audit:
        return audit(self.name, self._journal)

    def configure(self, *, workdir: str | Path | None = None, **settings: object) -> None:
        """Change where the project goes, or settings such as the model, for the rest of the run."""
        if options := storable(workdir, settings):
            self._journal.append("options", options)

    def advance(self, listener: Listener = ignore, *, model: Model | None = None) -> RunReport:
        """Work until the run is done, blocked, failed or waiting. A `model` that is lent is left open."""
        self._lent = model
        with self._exclusive():
            if self._recorded().status != "done":
                self._journal.append("report", self._blank().model_dump(mode="json"))
                self._journal.append("report", self._pass(listener).model_dump(mode="json"))
        return self.report()

    def answer(self, text: str) -> None:
        """Answer the open question, or reply in the model's place."""
        with self._awaiting("interview", "model") as (report, ticket):
            if report.request:
                reply = Reply(text=_checked("reply", text, MAX_REPLY), model=CLIENT)
                record_reply(self._journal, ticket, report.request, reply)
            elif report.question:
                record_answer(self._journal, ticket, report.question, _checked("answer", text).strip(), "person")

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
                "decision", decision(report, approved=True, by=by, automatic=automatic).model_dump(), ticket
            )

    def record_write(self, action: str, target: str) -> None:
        """Add something that was done outside the run, on its behalf, to its audit trail."""
        self._journal.record_write(action, target)

    def reject(self, feedback: str = "") -> None:
        """With feedback the rules are redrafted or the code rewritten. Without, the run ends."""
        feedback = feedback.strip() and _checked("feedback", feedback).strip()
        with self._awaiting("rules", "scope", "release") as (report, ticket):
            self._journal.append("decision", decision(report, approved=False, feedback=feedback).model_dump(), ticket)

    def undo(self) -> RunReport:
        """Take back the edit that this run applied."""
        from .edit.applying import undo

        with self._exclusive():
            self._journal.append("report", undo(self._journal, self._recorded()).model_dump(mode="json"))
        return self.report()

    def _pass(self, listener: Listener) -> RunReport:
        report = self._blank()
        with ExitStack() as stack:
            try:
                self._work(report, listener, stack)
                report.status, report.exit = "done", Exit.DONE
            except Waiting:
                report.status, report.exit = "waiting", Exit.WAITING
                report.message, way_on = _WAITS[str(report.waiting_for)]
                report.help = way_on.format(run=self.name)
            except ForgeError as error:
                blocked = error.exit == Exit.BLOCKED
                report.status, report.exit = "blocked" if blocked else "error", error.exit
                report.message = error.message
                report.help = error.help if blocked else f"{error.help} {self._way_on()}".strip()
        return report

    def _work(self, report: RunReport, listener: Listener, stack: ExitStack) -> None:
        from ..sandbox.choose import open_sandbox

        options, leave = in_force(self._journal)
        workdir = options.pop("workdir", None)
        settings = load_settings(Path(workdir or self._job.folder) if self._job.edit else None, **options)
        listener = stack.enter_context(observed(settings, report, listener))
        sandbox = open_sandbox(settings, listener)
        report.sandbox = sandbox.name
        session = Session(
            job=self._job,
            settings=settings,
            workdir=Path(workdir) if workdir else None,
            journal=self._journal,
            report=report,
            sandbox=sandbox,
            model=lambda: self._lent or self._open_model(settings, listener),
            listener=listener,
            scratch=stack.enter_context(self._scratch()),
            leave=leave,
        )
        if self._job.edit:
            from .edit.pipeline import edit_project as work
        else:
            from .pipeline import compile_project as work
        work(session)

    def _open_model(self, settings: Settings, listener: Listener) -> Model:
        from ..models import open_model

        if self._model is None:
            self._model = open_model(settings, listener)
        return self._model

    def _require_same_file(self) -> None:
        """Someone who edits the file after seeing the rules would take this for approving the edit."""
        from ..rules.load import read

        path = self._job.folder / self._job.rules_path
        if self._job.rules is not None and path.is_file() and read(path) != self._job.rules:
            raise UsageError(f"{path} has changed since this run read it.", "Compile it again, or undo the edit.")

    @contextmanager
    def _awaiting(self, *kinds: str) -> Iterator[tuple[RunReport, str]]:
        with self._exclusive():
            report = self._recorded()
            if report.waiting_for not in kinds or report.ticket is None:
                state = f"is waiting for {report.waiting_for}" if report.waiting_for else "is not waiting for that"
                raise UsageError(f"Run {self.name} {state}.", report.help or f"See `forge status {self.name}`.")
            yield report, report.ticket
            self._journal.append("report", self._blank().model_dump(mode="json"))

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

    def _blank(self) -> RunReport:
        return RunReport(run=self.name, started=self._started, intent=self._job.intent, rules_path=self._job.rules_path)

    def _recorded(self) -> RunReport:
        entry = self._journal.latest("report")
        return RunReport.model_validate(entry.value) if entry else self._blank()

    def _way_on(self) -> str:
        return f"`forge continue {self.name}` goes on from here."


def _checked(what: str, text: str, limit: int = MAX_TEXT) -> str:
    if not text.strip():
        raise UsageError(f"The {what} is empty.", "Say in a sentence or two what you want.")
    if len(text) > limit:
        raise UsageError(f"The {what} has {len(text):,} characters; the limit is {limit:,}.", "Shorten or split it.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise UsageError(f"The {what} is not valid UTF-8.", "Check the terminal's or the file's encoding.") from error
    return text
