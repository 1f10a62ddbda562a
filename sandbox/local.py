"""What all backends share: a clean environment, a private home, limits, and no process left behind."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import installer
from .access import Access
from .command import Command, Completed
from .limits import limited, memory_watched
from .processes import Jobs

Confine = Callable[[Access, Path], list[str | Path]]
"""A backend: from what may be used and the working folder, to what goes before the command line."""

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
VARIABLES = {
    "PATH": SYSTEM_PATH,
    "LANG": "C.UTF-8",
    "USER": "forge",
    # Every thread's arena and every BLAS worker reserves address space, which the memory limit counts.
    "MALLOC_ARENA_MAX": "2",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
}


class LocalSandbox:
    def __init__(self, name: str, confine: Confine) -> None:
        self.name = name
        self._confine = confine
        self._jobs = Jobs()

    def run(self, command: Command) -> Completed:
        with tempfile.TemporaryDirectory(prefix="forge-", ignore_cleanup_errors=True) as private:
            home = Path(private, "home")
            home.mkdir()
            argv = [
                *self._confine(Access.of(command, Path(private)), command.cwd.absolute()),
                *limited(command.memory),
                *command.argv,
            ]
            env = VARIABLES | _python_libraries() | {"HOME": os.fspath(home), "TMPDIR": os.fspath(home), **command.env}
            with (
                self._jobs.start(argv, cwd=command.cwd, env=env, stdin=command.stdin, litter=private) as job,
                memory_watched(job, command.memory),
            ):
                return job.finish(command.timeout)

    def cancel(self) -> None:
        self._jobs.cancel(close=True)
        # A gate that waits for its environment would otherwise outlast the Ctrl-C.
        installer.cancel()


def _python_libraries() -> dict[str, str]:
    """A Python that was moved after it was built, as on many CI runners, starts only with its part of this variable."""
    folders = map(Path, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    kept = [os.fspath(folder) for folder in folders if folder.is_absolute() and any(folder.glob("libpython3*.so*"))]
    return {"LD_LIBRARY_PATH": os.pathsep.join(kept)} if kept else {}
