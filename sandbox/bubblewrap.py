"""Confinement by Linux namespaces: the command sees only what is bound into an empty root."""

import shutil
from pathlib import Path

from .access import Access

PACKAGE = "bubblewrap=0.11.1"
"""conda-forge's, for a machine that has none."""


def confine(access: Access, cwd: Path, program: Path | None = None) -> list[str | Path]:
    # No --new-session: the job has a session without a terminal already, and must stay in its process group.
    argv: list[str | Path] = [program or shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent"]
    argv += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
    # Folders on disk, since a tmpfs is memory that no limit counts, and older releases cannot size one.
    for name, inside in (("tmp", Path("/", "tmp")), ("shm", Path("/dev", "shm"))):
        (access.private / name).mkdir()
        argv += ["--bind", access.private / name, inside]
    for option, paths in (("--ro-bind", access.readable), ("--bind", access.writable)):
        for path in paths:
            argv += [option, path, path]
    # Without capabilities root could still write the kernel's settings, whose files it owns.
    argv += ["--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", cwd]
    # bwrap does not wait for its own init, so the command's CPU time and memory would be counted for no one.
    return [*argv, "--as-pid-1", "--", "/bin/sh", "-c", '"$@"; exit', "forge-init"]
