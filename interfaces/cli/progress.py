"""Events on stderr: a live display on a terminal, plain lines anywhere else."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.filesize import decimal
from rich.progress import Progress, ProgressColumn, SpinnerColumn, Task, TaskID, TextColumn, TimeElapsedColumn
from rich.progress_bar import ProgressBar
from rich.table import Column
from rich.text import Text

from ...core.events import Advanced, Event, Finished, Listener, Notice, Started, Streamed
from ...core.terminal import status_colour
from ...core.text import printable
from ..shared import label
from .output import console

_PLAIN_STEPS = 10
"""A piped log gets a line for each tenth of a download."""
_WIDE_ENOUGH = 100
"""Smaller counts pass too quickly to be worth a line."""


class _Lines:
    def __init__(self, screen: Console) -> None:
        self._screen = screen
        self._steps: dict[str, int] = {}
        self._lock = threading.Lock()

    def __call__(self, event: Event) -> None:
        with self._lock:
            match event:
                case Started("model") | Finished("model"):
                    pass  # A call shows as tokens beside its stage.
                case Started():
                    self.started(event)
                case Finished():
                    self.finished(event)
                case Advanced():
                    self.advanced(event)
                case Streamed():
                    self.streamed(event)
                case Notice(text):
                    self._screen.print(Text(printable(text), "yellow"))

    def started(self, event: Started) -> None:
        if event.kind != "gate":
            self._screen.print(f"{label(event)} ...")

    def finished(self, event: Finished) -> None:
        status = Text(event.status.replace("_", " "), status_colour(event.status))
        # A gate's reason is in the table that follows.
        summary = f": {printable(event.summary)}" if event.summary and event.kind != "gate" else ""
        self._screen.print(Text.assemble(f"{label(event)} ", status, (f" ({event.seconds:.1f} s)", "dim"), summary))

    def advanced(self, event: Advanced) -> None:
        step = _PLAIN_STEPS * event.done // max(event.total, 1)
        if event.total >= _WIDE_ENOUGH and step != self._steps.get(event.name, 0):
            self._steps[event.name] = step
            self._screen.print(f"  {printable(event.name)}: {_amount(event)}")

    def streamed(self, event: Streamed) -> None:
        """The journal has the replies, and the report counts their tokens."""


class _Bar(ProgressColumn):
    def render(self, task: Task) -> RenderableType:
        return ProgressBar(task.total, task.completed, width=24) if task.total else Text()


class _Live(_Lines):
    def __init__(self, screen: Console) -> None:
        super().__init__(screen)
        self.progress = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            TimeElapsedColumn(),
            _Bar(),
            TextColumn("{task.fields[note]}", "dim", markup=False, table_column=Column(no_wrap=True)),
            console=screen,
            transient=True,
            refresh_per_second=5,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._tasks: dict[str, TaskID] = {}
        self._tokens, self._reply = 0, ""

    def started(self, event: Started) -> None:
        self._tasks[event.name] = self.progress.add_task(label(event), total=None, note="")
        self._tokens, self._reply = 0, ""
        self.progress.start()

    def finished(self, event: Finished) -> None:
        if event.name in self._tasks:
            self.progress.remove_task(self._tasks.pop(event.name))
        if not self._tasks:
            self.progress.stop()  # Leaves the terminal free for a prompt.
        super().finished(event)

    def advanced(self, event: Advanced) -> None:
        if event.name in self._tasks:
            self.progress.update(self._tasks[event.name], total=event.total, completed=event.done, note=_amount(event))

    def streamed(self, event: Streamed) -> None:
        self._tokens += 1
        self._reply = (self._reply + event.text)[-200:]
        if self._tasks:
            note = f"{self._tokens} tokens  {printable(' '.join(self._reply.split()))[-36:]}"
            self.progress.update(list(self._tasks.values())[-1], note=note)


@contextmanager
def show_progress() -> Iterator[Listener]:
    screen = console(stderr=True)
    if not screen.is_interactive:
        yield _Lines(screen)
        return
    live = _Live(screen)
    try:
        yield live
    finally:
        live.progress.stop()


def _amount(event: Advanced) -> str:
    if event.unit == "bytes":
        return f"{decimal(event.done)} of {decimal(event.total)}"
    return f"{event.done:,} of {event.total:,}"
