"""What every sandbox backend takes and gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True, kw_only=True)
class Command:
    argv: Sequence[str | Path]
    cwd: Path
    """Readable, and writable only if it is under one of `writable`."""
    readable: Sequence[Path] = ()
    """Beyond the system's own programs and libraries. Paths are the same inside as outside."""
    writable: Sequence[Path] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to a minimal environment. Nothing of Forge's own is inherited."""
    stdin: bytes = b""
    timeout: float = 120
    memory: int | None = 2 << 30
    """Bytes of address space for each process. None is for runtimes that reserve far more than they use."""
    inert: bool = False
    """It only reads the project and runs none of its code, so it need not leave this machine."""


@dataclass(frozen=True)
class Completed:
    code: int
    stdout: str
    stderr: str
    timed_out: bool = False


class Sandbox(Protocol):
    @property
    def name(self) -> str: ...

    def run(self, command: Command) -> Completed:
        """Run `command` confined and leave no process behind. Safe to call from several threads."""
        ...

    def cancel(self) -> None:
        """End every running command, and refuse new ones."""
        ...
