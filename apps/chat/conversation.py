"""The loop: the model acts, a tool answers, and it ends with the model's answer or a write that needs consent."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from ...compiler.coder.retry import Unusable
from ...compiler.coder.structured import parse_reply
from ...compiler.run import Run
from ...compiler.runs import memory
from ...compiler.runs.audit import Audit, audit
from ...compiler.runs.jobs import require_text
from ...compiler.runs.journal import Journal
from ...compiler.runs.session import record_reply
from ...core.errors import ForgeError, UsageError
from ...core.events import Listener, Notice, ignore
from ...core.folders import home
from ...core.masking import Mask
from ...core.settings import load_settings
from ...gates.registry import GATES
from ...models import open_model
from ...models.budget import require_budget
from ...models.protocol import Model, Reply, Request
from ...project.secrets import learn_folder
from ...skills import load_skill
from . import claims, transcript
from .actions import Action, Patch, Say, Start
from .tools import Tools, result
from .transcript import Turn

_STEPS = 30
"""Actions for one message."""
_REPEATS = 3


class Chat:
    """Use it in a `with` block, which stops any model that it started. `flags` are settings."""

    def __init__(self, name: str, listener: Listener = ignore, **flags: Any) -> None:
        found = [path for path in self._paths() if name and name in path.stem]
        if len(found) != 1:
            raise UsageError(f"{len(found) or 'No'} chats match `{name}`.", "`forge chat --list` lists them.")
        self.name, self._journal, self._lock = found[0].stem, Journal(found[0]), FileLock(found[0].with_suffix(".lock"))
        self.folder = Path(self._journal.entries("job")[0].value["folder"])
        self._flags, self._listener = flags, listener
        self._model: Model | None = None

    @classmethod
    def start(cls, folder: str | Path = ".", listener: Listener = ignore, **flags: Any) -> Self:
        if not Path(folder).is_dir():
            raise UsageError(f"{folder} is not a folder.", "Name the project's folder with --workdir.")
        path = home() / "chats" / f"{datetime.now(UTC):%y%m%d}-{secrets.token_hex(3)}.sqlite"
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        Journal(path).append("job", {"kind": "chat", "folder": str(Path(folder).resolve())})
        return cls(path.stem, listener, **flags)

    @classmethod
    def all(cls) -> list[Self]:
        """Every chat, the one last spoken in first."""
        return [cls(path.stem) for path in cls._paths()]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        if self._model is not None:
            self._model.close()
            self._model = None

    @property
    def turns(self) -> list[Turn]:
        """With placeholders for secrets, as the model and the user see them."""
        return self._journal.shown([Turn.model_validate(entry.value) for entry in self._journal.entries("turn")])

    @property
    def pending(self) -> Turn | None:
        """What waits for the user's consent."""
        return next((turn for turn in self.turns[-1:] if turn.kind == "consent"), None)

    def audit(self) -> Audit:
        return audit(self.name, self._journal)

    def send(self, message: str) -> None:
        """A write that was still waiting is thereby refused."""
        with self._lock_chat():
            text = require_text("message", message).strip()
            self._learn_secrets().learn(text)
            if self.pending:
                self._add(result("The user did not consent."))
            self._add(Turn(kind="user", text=text))
            self._work()

    def consent(self, *, given: bool) -> None:
        with self._lock_chat():
            if not (asked := self.pending):
                raise UsageError(f"Nothing in chat {self.name} waits for consent.", "Send a message.")
            self._learn_secrets()
            action = Action.model_validate_json(self.turns[-2].text).root
            assert isinstance(action, Patch | Start), "only these ask"
            self._add(self._call_tool(self._write, action, asked) if given else result("The user did not consent."))
            self._work()

    def _learn_secrets(self) -> Mask:
        self._journal.require_key()
        return learn_folder(self._journal.mask, self.folder)

    def _work(self) -> None:
        while not self._stop_if_stuck():
            self._compact()
            reply = self._ask(self._request())
            try:
                action = parse_reply(reply, Action).root
            except Unusable as error:
                self._add(Turn(kind="action", text=reply.text[:500] or "{}"), result(f"Not an action: {error}"))
                continue
            taken = Turn(kind="action", text=action.model_dump_json())
            if isinstance(action, Say):
                self._add(taken, Turn(kind="answer", text=action.text), self._facts(action))
                return
            self._listener(Notice(f"{action.tool} {' '.join(str(list(dict(action).values())[1]).split())[:100]}"))
            self._add(taken, outcome := self._call_tool(self._use, action))
            if outcome.kind == "consent":
                return

    def _stop_if_stuck(self) -> bool:
        actions = [turn.text for turn in transcript.since_message(self.turns) if turn.kind == "action"]
        loops = len(actions) >= _REPEATS and len(set(actions[-_REPEATS:])) == 1
        if is_stopped := loops or len(actions) >= _STEPS:
            why = f"did the same {_REPEATS} times in a row" if loops else f"gave no answer in {_STEPS} steps"
            self._add(
                Turn(kind="facts", text=f"The model was stopped: it {why}. {self._facts(None).text}", passed=False)
            )
        return is_stopped

    def _use(self, action: Any) -> Turn:
        if isinstance(action, Start):
            return Turn(
                kind="consent", text=f"Start this {action.kind} run, which waits for your approvals: {action.request}"
            )
        if isinstance(action, Patch):
            return Turn(kind="consent", text=self._tools.diff(action))
        return getattr(self._tools, action.tool)(action)

    def _write(self, action: Patch | Start, asked: Turn) -> Turn:
        if isinstance(action, Start):
            return self._start_run(action)
        if self._tools.diff(action) != self._journal.mask.hide(asked.text):
            raise UsageError(f"{action.path} changed after the patch was shown, so it was not written.")
        done = self._tools.patch(action)
        self._journal.record_write("patched", str(self.folder / action.path))
        return done

    def _start_run(self, action: Start) -> Turn:
        options: dict[str, Any] = self._flags | ({"workdir": self.folder} if action.kind in ("edit", "plan") else {})
        starts = {"compile": Run.start, "new": Run.start_new, "plan": Run.start_plan}
        request = self._journal.mask.reveal(action.request)
        run = starts[action.kind](request, **options) if action.kind in starts else Run.start(edit=request, **options)
        report = run.advance(self._listener, model=self._open_model())
        account = f"Run {run.name} is {report.status}. {report.message} {report.help}"
        self._listener(Notice(account))
        return result(f"{account}\n{report.plan}")

    def _call_tool(self, tool: Any, *arguments: object) -> Turn:
        try:
            return tool(*arguments)
        except ForgeError as error:
            return result(self._journal.mask.hide(f"Refused: {error.message} {error.help}"))

    def _facts(self, claimed: Say | None) -> Turn:
        return Turn(kind="facts", text=claims.facts(transcript.since_message(self.turns), claimed))

    def _compact(self) -> None:
        """The journal keeps every turn; only what the model is shown gets shorter."""
        if covers := transcript.to_summarise(turns := self.turns):
            skill = load_skill("chat")
            older = transcript.in_view([*turns[:covers], *(turn for turn in turns if turn.kind == "summary")])[1]
            prompt = skill.render("summary", turns=older)
            reply = self._ask(
                Request(role="coder", system=skill.render("summary system"), prompt=prompt, max_tokens=500)
            )
            wish = transcript.since_message(turns)[0].text
            self._add(
                Turn(kind="summary", text=f"{reply.text[:2500]}\nThe user's last message: {wish[:2500]}", covers=covers)
            )

    def _request(self) -> Request:
        turns = self.turns
        shots, prompt = transcript.exchanges(transcript.in_view(turns)[1])
        notes = memory.recall([self.folder], transcript.since_message(turns)[0].text)
        system = load_skill("chat").render("system", files=self._tools.files()[:60], notes=notes, gates=GATES)
        return Request(
            role="coder",
            system=system,
            shots=shots,
            prompt=prompt,
            json_schema=Action.model_json_schema(),
            max_tokens=2000,
        )

    def _ask(self, request: Request) -> Reply:
        earlier = [Reply.model_validate(entry.value["reply"]) for entry in self._journal.entries("model")]
        require_budget(self._tools.settings, earlier)
        request = self._journal.mask.hide(request)
        reply = self._open_model().complete(request)
        record_reply(self._journal, None, request, reply)
        return reply

    def _open_model(self) -> Model:
        self._model = self._model or open_model(self._tools.settings, self._listener)
        return self._model

    @property
    def _tools(self) -> Tools:
        return Tools(self.folder, load_settings(self.folder, **self._flags), self._listener, self._journal.mask)

    def _add(self, *turns: Turn) -> None:
        for turn in turns:
            self._journal.append("turn", turn.model_dump())

    @contextmanager
    def _lock_chat(self) -> Iterator[None]:
        try:
            with self._lock.acquire(timeout=0):
                yield
        except Timeout as error:
            raise UsageError(f"Another process is in chat {self.name}.", "Wait for it, or start another.") from error

    @staticmethod
    def _paths() -> list[Path]:
        return sorted(home().glob("chats/*.sqlite"), key=lambda path: path.stat().st_mtime_ns, reverse=True)
