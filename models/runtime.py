"""Starts and stops llama.cpp's server, in a child process so that its crashes and its memory are not Forge's."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from ..core.errors import ServiceError
from ..core.text import tail
from .catalogue import Machine
from .hardware import run_captured

_CHILD = Path(__file__).with_name("runtime_child.py")
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_MEMORY_LIMIT = Path("/sys/fs/cgroup/memory.max")


class Runtime:
    """A running server for the GGUF file `weights`, on a free loopback port and behind a random key."""

    def __init__(self, weights: Path, context: int, slots: int = 1) -> None:
        self.key = secrets.token_urlsafe()
        options = {"path": str(weights), "context": context, "slots": slots, "threads": _cores(), "key": self.key}
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", str(_CHILD)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                # Threads that spin while they wait starve each other as soon as anything else runs.
                env={"OMP_WAIT_POLICY": "PASSIVE", **os.environ},
                start_new_session=True,
            )
            try:
                self.address = self._await_address(json.dumps(options))
            except BaseException:
                self.close()
                raise
            if not self.address:
                self.close()
                log.seek(0)
                raise ServiceError(
                    f"llama.cpp could not load {weights}:\n{tail(log.read(), lines=6)}",
                    "Check that the file is a whole GGUF model and that it fits in memory, or pick another --model.",
                )

    def _await_address(self, options: str) -> str:
        assert self.process.stdin and self.process.stdout
        print(options, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()

    def close(self) -> None:
        with self.process:
            self.process.kill()


def this_machine() -> Machine:
    gpus = usable_gpus()
    memory = min([psutil.virtual_memory().available, *_limits(_MEMORY_LIMIT)])
    if sys.platform == "darwin":
        # Metal reports a fixed share of the RAM, however much of it other programs hold.
        on_gpus = min(sum(free for _, free in gpus), memory)
    else:
        # An integrated GPU reads the same RAM as the CPU, and is left idle beside another GPU.
        on_gpus = sum(free for kind, free in gpus if kind == "GPU")
    return Machine(memory, _cores(), bool(gpus), on_gpus)


def usable_gpus(build: Path | None = None) -> list[tuple[str, int]]:
    """The kind and free bytes of each, to the installed runtime or to the one in the folder `build`.

    Asked of a child, which sees a build that was just installed, and whose hold on a GPU ends with it.
    """
    environment = os.environ | {"PYTHONPATH": str(build)} if build else None
    done = run_captured([sys.executable, "-P", str(_CHILD), "gpus"], env=environment)
    if done.returncode:
        raise ServiceError(
            f"llama.cpp does not start on this machine:\n{tail(done.stderr, lines=4)}",
            "Reinstall the xllamacpp package, or use a server with --base-url.",
        )
    return json.loads(done.stdout)


def _cores() -> int:
    """The cores that this process may use. A container often shows all of its host's."""
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # Hyper-threads slow a large machine down, but the two threads of a small virtual machine beat one.
    physical = max(psutil.cpu_count(logical=False) or allowed, 2)
    match _limits(_CPU_QUOTA):
        case [quota, period]:
            return min(allowed, physical, max(quota // period, 1))
        case _:
            return min(allowed, physical)


def _limits(control_file: Path) -> list[int]:
    words = control_file.read_text().split() if control_file.exists() else []
    return [int(word) for word in words if word.isdigit()]
