"""One pass over a run. Whatever the journal already holds is replayed from it; only the rest is done or asked."""

import getpass
import json
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from ...core.errors import ForgeError
from ...core.events import Finished, Kind, Listener, Notice, Started, without_repeats
from ...core.hashing import digest
from ...core.settings import Settings
from ...models.budget import calls_at_once, require_budget
from ...models.parallel import complete_all
from ...models.protocol import CLIENT, Model, Reply, Request
from ...models.routing import route_for
from ...sandbox.command import Sandbox
from ..dialogue import Answer, Exchange, Question
from ..results import Approvable, Approval, Awaited
from . import memory, tree
from .jobs import Job
from .journal import Journal, now

T = TypeVar("T")


class Overrides(BaseModel, frozen=True):
    """What the user lets an edit go past. `--auto-approve` gives none of it."""

    allow: tuple[str, ...] = ()
    accept_uncertain: bool = False
    accept_failing: bool = False


class Decision(Approval, frozen=True):
    approved: bool
    feedback: str = ""


def decision(
    of: Awaited | None,
    sha256: str | None,
    *,
    approved: bool,
    feedback: str = "",
    automatic: bool = False,
    by: str | None = None,
) -> Decision:
    """The present user's word on what waits for approval."""
    try:
        user = by or getpass.getuser()
    except (KeyError, OSError):  # A container may run under an id that has no name.
        user = "unknown"
    return Decision.model_validate(
        {"of": of, "sha256": sha256, "by": user, "at": now()}
        | {"automatic": automatic, "approved": approved, "feedback": feedback}
    )


@dataclass(eq=False)
class Waiting(Exception):
    """Ends the pass until the journal holds an answer under `ticket`."""

    waiting_for: Awaited
    ticket: str
    question: Question | None = None
    request: Request | None = None
    sha256: str | None = None
    message: str = ""


@dataclass
class Progress:
    """A stage's own account of how it went."""

    status: str = "done"
    summary: str = ""


@dataclass(kw_only=True)
class Session:
    run: str
    job: Job
    settings: Settings
    workdir: Path | None
    journal: Journal
    sandbox: Sandbox
    model: Callable[[], Model]
    listener: Listener
    scratch: Path
    on_result: Callable[[object], None] = lambda _result: None
    overrides: Overrides = field(default_factory=Overrides)
    lessons: list[memory.Lesson] = field(default_factory=list)
    """What the project's later runs are told, if this one gets done."""
    _scope: str = ""
    _asked: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        # Each check of a pass sets the project up anew, and would warn of the same things.
        self.listener = without_repeats(self.listener)

    def publish(self, result: T) -> T:
        """Hand a value of `compiler.results` to whoever reports on the pass. Nothing can be read back from there."""
        self.on_result(result)
        return result

    def ask_model(self, request: Request) -> Reply:
        """The model gets placeholders for the secrets in `request`, and the caller gets them back in the reply."""
        hidden = self._hidden(request)
        reply, mask = self._reply(_key(request), hidden), self.journal.mask
        return reply.model_copy(update={"text": (mask.reveal_json if request.json_schema else mask.reveal)(reply.text)})

    def _hidden(self, request: Request) -> Request:
        mask = self.journal.mask
        if not self.journal.find("model", _key(request)):
            mask.notice(request.prompt)
        return mask.hide(request)

    def _reply(self, key: str, request: Request) -> Reply:
        if entry := self.journal.find("model", key):
            return Reply.model_validate(entry.value["reply"])
        require_budget(self.settings, replies_in(self.journal))
        if route_for(self.settings, request).provider == CLIENT:
            raise Waiting("model", key, request=request)
        model = self.model()
        with self.showing(request.role, "model") as progress:
            reply = model.complete(request)
            progress.summary = f"{reply.model}: {reply.prompt_tokens} tokens in, {reply.output_tokens} out"
        record_reply(self.journal, key, request, reply)
        return reply

    def ask_models(self, requests: Sequence[Request]) -> list[Reply]:
        while len(batch := self._next_batch(requests)) > 1:
            with self.showing(batch[0].role, "model") as progress:
                replies = self._complete_all(batch)
                progress.summary = f"{replies[0].model}: {len(replies)} replies side by side"
        return [self.ask_model(request) for request in requests]

    def slots(self, request: Request) -> int:
        """How many requests like this one can be asked at once. It differs by machine, so a stage must record it."""
        affordable = calls_at_once(self.settings, replies_in(self.journal))
        is_for_a_model = route_for(self.settings, request).provider != CLIENT
        if affordable > 1 and is_for_a_model and not self.journal.find("model", _key(request)):
            return min(affordable, self.model().slots(request))
        return 1

    def _next_batch(self, requests: Sequence[Request]) -> list[Request]:
        by_key = {_key(request): request for request in requests}
        unanswered = [request for key, request in by_key.items() if not self.journal.find("model", key)]
        return unanswered[: min(map(self.slots, unanswered), default=0)]

    def _complete_all(self, batch: Sequence[Request]) -> list[Reply]:
        hidden = [self._hidden(request) for request in batch]
        keys = {id(sent): _key(request) for sent, request in zip(hidden, batch, strict=True)}
        return complete_all(
            self.model(), hidden, lambda sent, reply: record_reply(self.journal, keys[id(sent)], sent, reply)
        )

    def ask_user(self, question: Question) -> Answer:
        key = self._ticket(question.text)
        while _is_withdrawn(self.journal, key):
            key = self._ticket(question.text)
        if entry := self.journal.find("answer", key):
            return Answer.model_validate(entry.value)
        used = sum(entry.value["source"] == "flag" for entry in self.journal.entries("answer"))
        if used < len(self.job.answers):
            return record_answer(self.journal, key, question, self.job.answers[used], "flag")
        if self.job.auto_approve and question.suggested is not None:
            self.notify(f"Assumed: {question.text} {question.suggested}")
            return record_answer(self.journal, key, question, question.suggested, "suggestion")
        raise Waiting("interview", key, question=question)

    def earlier_answers(self) -> list[Exchange]:
        """What the user had answered in this stage before it first asked for that.

        That is nothing, unless a Forge that asked other questions began the stage. What that one only assumed
        is withdrawn, since the stage starts again without it.
        """

        def given() -> list[object]:
            answers = self.journal.entries("answer")
            own = [each for each in answers if str(each.key).startswith(digest([scope, each.value["question"]]))]
            for each in own:
                if each.value["assumed"]:
                    self.journal.append("result", True, f"withdrawn:{each.key}")
            said = (each.value for each in own if not each.value["assumed"])
            return [{"question": each["question"], "answer": {"text": each["text"]}} for each in said]

        scope = self._scope
        return list(map(Exchange.model_validate, self.remember("earlier answers", scope, given)))

    def ask_approval(self, of: Approvable, sha256: str, message: str = "") -> Decision:
        """`message` says what waits."""
        key = self._ticket(f"{of} {sha256}")
        if entry := self.journal.find("decision", key):
            given = Decision.model_validate(entry.value)
        elif self.job.auto_approve and of != "scope":
            given = decision(of, sha256, approved=True, automatic=True)
            self.journal.append("decision", given.model_dump(), key)
        else:
            raise Waiting(of, key, sha256=sha256, message=message)
        if given.approved:
            self.publish(Approval.model_validate(given.model_dump()))
        return given

    def remember(self, name: str, inputs: object, compute: Callable[[], T]) -> T:
        key = f"{self.journal.mask.erase(name)}:{digest(inputs)}"
        if entry := self.journal.find("result", key):
            return entry.value
        outer, self._scope = self._scope, key
        try:
            result = compute()
        finally:
            self._scope = outer
        self.journal.append("result", result, key)
        return json.loads(json.dumps(result))  # The first pass sees just what a replay will.

    def stage(self, name: str, inputs: object, compute: Callable[[Progress], T]) -> T:
        """`remember`, shown as a stage while it is really being done."""

        def shown() -> T:
            with self.showing(name) as progress:
                return compute(progress)

        return self.remember(name, inputs, shown)

    @contextmanager
    def showing(self, name: str, kind: Kind = "stage") -> Iterator[Progress]:
        at, started, progress = now(), time.monotonic(), Progress()
        self.listener(Started(kind, name))
        try:
            yield progress
        except BaseException as error:
            progress.status = "waiting" if isinstance(error, Waiting) else "stopped"
            raise
        finally:
            seconds = time.monotonic() - started
            self.listener(Finished(kind, name, progress.status, seconds, progress.summary))
            if kind == "stage":
                self.journal.append("stage", {"name": name, "started": at, "seconds": seconds, **asdict(progress)})

    @contextmanager
    def staged(self, files: tree.Contents) -> Iterator[Path]:
        """A throw-away folder that holds `files`."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            tree.write(Path(folder), files)
            yield Path(folder)

    def recall(self, *projects: Path) -> list[str]:
        """What earlier runs left for these projects, as it stood when this run first asked."""
        return self.remember("memory", None, lambda: memory.recall(projects, self.job.intent))

    def keep_lessons(self, project: Path) -> None:
        """Keep what a person decided, and what mended a fault."""
        if lessons := memory.decisions_in(self.journal) + self.lessons:
            try:
                memory.keep(project, self.run, self.journal.mask.erase(lessons))
            except ForgeError as error:
                self.notify(f"The work is done, but nothing of it is remembered. {error.message}")

    def notify(self, text: str) -> None:
        self.listener(Notice(text))

    def _ticket(self, subject: str) -> str:
        """Asking the same thing twice needs two answers. Counted by scope, since a replay skips whole scopes."""
        topic = digest([self._scope, subject])
        self._asked[topic] += 1
        return f"{topic}:{self._asked[topic]}"


def _key(request: Request) -> str:
    return digest(request.model_dump(mode="json"))


def record_reply(journal: Journal, key: str | None, request: Request, reply: Reply) -> None:
    journal.append("model", {"request": request.model_dump(), "reply": reply.model_dump()}, key)


def record_answer(
    journal: Journal,
    key: str,
    question: Question,
    text: str,
    source: Literal["person", "flag", "suggestion", "reference"],
) -> Answer:
    answer = Answer(text=text, assumed=source == "suggestion")
    journal.append("answer", answer.model_dump() | {"question": question.text, "source": source}, key)
    return answer


def replies_in(journal: Journal) -> list[Reply]:
    return [Reply.model_validate(entry.value["reply"]) for entry in journal.entries("model")]


def _is_withdrawn(journal: Journal, ticket: str | None) -> bool:
    return bool(journal.find("result", f"withdrawn:{ticket}"))


def assumed_answers(journal: Journal) -> list[dict[str, Any]]:
    answers = journal.entries("answer")
    return [each.value for each in answers if each.value["assumed"] and not _is_withdrawn(journal, each.key)]
