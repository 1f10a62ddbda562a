"""The launcher: it runs one job of a `guest` package in the sandbox, and returns the job's records."""

import json
import pickle  # nosec B403: nothing is unpickled here
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from threading import Event, Thread
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter

from ..core import folders
from ..core.errors import ServiceError
from ..core.events import Listener, ignore
from ..core.hashing import digest, source_stamp
from ..core.text import tail
from . import installer
from .command import Command, Completed, Sandbox
from .environments import Environment
from .guest.protocol import END, RARE_COLLECTIONS, RECORD, RUNNING, STALL_FILE, UNPREPARED, Job, Setup, Tree
from .tools import tool_command

R = TypeVar("R")

_FORGE = Path(__file__).parents[1]
_START = f"""\
import gc, sys
gc.set_threshold({RARE_COLLECTIONS})
sys.path[:] = [sys.argv[1], *sys.path, *sys.argv[4:]]
from _forge.sandbox.guest.main import main
del sys.path[0]
main()
"""
"""Its arguments are the guest code, the file for the records, the job's name, and any folders of libraries.

Collecting garbage while libraries load takes much of a short step's time. Tests get the usual threshold back.
"""
_OLDEST_PICKLE = 4
_NO_TREE = Tree()


@dataclass
class JobResult(Generic[R]):
    records: list[R] = field(default_factory=list)
    running: str = ""
    """The test that the step last announced."""
    is_complete: bool = False
    output: str = ""
    """What the process printed."""
    unprepared: tuple[str, str, bool] | None = None
    """The arguments of the `SetupError` that ended it."""


class EndedEarly(ServiceError):
    """The step's process ended before the step did."""

    def __init__(self, message: str, done: Completed, running: str, stalled: bool) -> None:
        super().__init__(message)
        self.done = done
        self.running = running
        """The test that was running, if one was."""
        self.stalled = stalled
        """It was ended because that test passed its time limit."""


class NotPrepared(ServiceError):
    """A command of the project's own failed before the step began."""


@dataclass(frozen=True)
class Launcher:
    sandbox: Sandbox
    environment: Environment
    scratch: Path | None
    """Where each job gets a private folder, if not in the system's temporary one."""
    timeout: float
    listener: Listener = ignore
    setup: Setup = field(default_factory=Setup)

    def run(
        self,
        job: Job[R],
        tree: Tree = _NO_TREE,
        *,
        tools: Sequence[str] = (),
        cwd: Path | None = None,
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
        path: Sequence[Path] = (),
        env: Mapping[str, str] | None = None,
        watch: Callable[[R], None] | None = None,
    ) -> JobResult[R]:
        """The step may read `tree`. `watch` sees the records as they come. The rest is as for `tool_command`."""
        if not job.inert:
            _compile_guest_code(self.environment.python.resolve())
        with tempfile.TemporaryDirectory(prefix="forge-job-", dir=self.scratch, ignore_cleanup_errors=True) as name:
            private, code = Path(name).resolve(), _link_guest_code(type(job).__module__, inert=job.inert)
            (lines := private / "records.jsonl").touch()
            arguments = ["-c", _START, code[0], lines, type(job).__name__]
            command = tool_command(
                self.environment,
                tools,
                arguments,
                cwd=cwd or private,
                path=path,
                readable=[*code, *readable, *map(Path, self.setup.readable), *([Path(tree.root)] if tree.root else [])],
                writable=[private, *writable, *map(Path, self.setup.writable)],
                timeout=self.timeout,
                env={"HYPOTHESIS_STORAGE_DIRECTORY": str(private / "hypothesis"), **(env or {})},
                listener=self.listener,
            )
            # Only bubblewrap gives each command its own. Landlock and Seatbelt let it write none.
            own = [Path("/", "tmp"), Path("/", "dev", "shm")] if self.sandbox.name == "bubblewrap" else []
            command = replace(command, stdin=pickle.dumps((job, tree, list(map(str, own)), self.setup), _OLDEST_PICKLE))
            return self._complete(job, self._inert(command, arguments) if job.inert else command, lines, watch)

    def _inert(self, command: Command, arguments: Sequence[str | Path]) -> Command:
        """`command` with a Python that runs nothing at its start, and imports only the environment's libraries."""
        # Installers leave libraries uncompiled and the sandbox leaves them read-only, so without a place for bytecode
        # most of a step's time goes to compiling its tool. No project code runs here, so none can write to that place.
        (bytecode := folders.cache() / "bytecode").mkdir(parents=True, exist_ok=True)
        options = ["-I", "-S", "-X", "utf8", "-X", f"pycache_prefix={bytecode}"]
        argv = [self.environment.python, *options, *arguments, *self.environment.site_packages]
        return replace(command, argv=argv, writable=[*command.writable, bytecode], memory=None, inert=True)

    def _complete(self, job: Job[R], command: Command, lines: Path, watch: Callable[[R], None] | None) -> JobResult[R]:
        result = JobResult[R]()
        try:
            with _following(lines, job.record_type(), result, watch):
                done = self.sandbox.run(command)
        except ServiceError as error:
            raise ServiceError(error.message + _where(result), error.help) from error
        result.output = (done.stdout + done.stderr).replace(f"{command.cwd}/", "")
        if result.is_complete:
            return result
        if result.unprepared:
            message, help, is_the_projects = result.unprepared
            raise (NotPrepared if is_the_projects else ServiceError)(message.replace(f"{command.cwd}/", ""), help)
        how = "ran out of time" if done.timed_out else f"ended early, with exit code {done.code}"
        what = f"The step `{job.step.lstrip('.') or type(job).__name__}` {how}.{_where(result)}"
        stall = lines.with_name(STALL_FILE)
        stalled = stall.is_file() and stall.lstat().st_size > 0
        raise EndedEarly(f"{what}\n{tail(result.output)}", done, result.running, stalled)


def decode(kind: type[R], data: object) -> R:
    """A record from its JSON, as a step wrote it or a cache kept it. Raises ValueError if it is not of that type."""
    return _adapter(kind).validate_python(data)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@cache
def _compile_guest_code(python: Path) -> None:
    """A step cannot store bytecode, so without this each would compile its own code again."""
    done = folders.cache() / "guest" / digest([str(_FORGE), source_stamp(), str(python)])[:32]
    if not done.exists():
        guests = [*_FORGE.glob("*/guest"), *_FORGE.glob("gates/*/guest")]
        installer.run([python, "-I", "-S", "-m", "compileall", "-qq", *guests])
        done.parent.mkdir(parents=True, exist_ok=True)
        done.touch()


def _link_guest_code(module: str, *, inert: bool) -> list[Path]:
    """A folder from which `module` can be imported under `_forge`, and then the folders that it leads to.

    It holds links to `guest` packages, and none of the packages around them, which need all of Forge. A step is shown
    its own and those at the top of each layer, so a gate's cannot import another's.
    """
    parts = module.split(".")[1:]
    own = _FORGE.joinpath(*parts[: parts.index("guest") + 1])
    shown = [own if own.is_dir() else own.with_suffix(".py"), *_FORGE.glob("*/guest")]
    if inert:
        shown.append(_FORGE / "core")
    package = folders.cache() / "guest" / digest(str(_FORGE))[:16] / "_forge"
    for target in shown:
        link = package / target.relative_to(_FORGE)
        if not link.is_symlink():
            link.parent.mkdir(parents=True, exist_ok=True)
            # Without it, a project's own `_forge` would be found first.
            package.joinpath("__init__.py").touch()
            # A cache that was restored from elsewhere may hold a stale copy in the link's place.
            shutil.rmtree(link, ignore_errors=True)
            if link.is_file() and not link.is_symlink():
                link.unlink(missing_ok=True)
            with suppress(FileExistsError):
                link.symlink_to(target)
    return [package.parent, *shown]


@contextmanager
def _following(lines: Path, kind: type[R], result: JobResult[R], watch: Callable[[R], None] | None) -> Iterator[None]:
    """Fill `result` from the file as it is written. A line that breaks the protocol leaves it incomplete."""
    over = Event()

    def follow() -> None:
        last, pending = False, b""
        with opened, suppress(ValueError, TypeError, RecursionError):
            while not last:
                last = over.wait(0.2 if watch else None)
                *written, pending = (pending + opened.read()).split(b"\n")
                for line in written:
                    _take(line, kind, result, watch)

    # Opened first, so that a link which the step leaves in its place is not followed.
    opened = lines.open("rb")
    thread = Thread(target=follow, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _take(line: bytes, kind: type[R], result: JobResult[R], watch: Callable[[R], None] | None) -> None:
    result.is_complete = False
    tag, value = json.loads(line)
    if tag == RUNNING:
        result.running = str(value)
    elif tag == UNPREPARED:
        result.unprepared = decode(tuple[str, str, bool], value)
    elif tag == RECORD:
        result.records.append(decode(kind, value))
        if watch:
            watch(result.records[-1])
    result.is_complete = tag == END


def _where(result: JobResult[Any]) -> str:
    return f" It was running {result.running}." if result.running else ""
