"""A script: give up files, sockets and capabilities for good, then become the command."""

import ctypes
import errno
import json
import os
import signal
import sys
from pathlib import Path

_OLDEST_ABI = 3
"""Before it, any file can be truncated."""
_UNIX_SOCKETS_ABI = 9
"""From it on, Landlock itself keeps the command from other programs' Unix sockets."""
_AF_UNIX, _DATAGRAM_BIT, _CAPABILITY_VERSION = 1, 2, 0x20080522

_DEVICES = [f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom")]
# A new session or process group would outlive the kill; io_uring opens sockets without calling `socket`.
_DENIED = ("setsid", "setpgid", "io_uring_setup", "keyctl", "add_key", "request_key")


def main(request: str, *argv: str) -> None:
    libraries, readable, writable = json.loads(request)
    sys.path += libraries
    import landlockpy

    abi = landlockpy.abi_version()
    if abi < _OLDEST_ABI:
        sys.exit(f"it needs Landlock ABI {_OLDEST_ABI} (Linux 6.2), and this kernel offers {abi or 'none'}")
    _restrict_calls(abi)
    _restrict_files(readable, writable)
    _drop_capabilities()
    # Python ignores these, and an ignored signal stays so across exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(argv[0], argv)


def _restrict_calls(abi: int) -> None:
    import pyseccomp as seccomp

    calls, refuse = seccomp.SyscallFilter(seccomp.ALLOW), seccomp.ERRNO(errno.EPERM)
    for name in _DENIED:
        calls.add_rule(refuse, name)
    if abi >= _UNIX_SOCKETS_ABI:
        calls.add_rule(refuse, "socket", seccomp.Arg(0, seccomp.NE, _AF_UNIX))
    else:
        calls.add_rule(refuse, "socket")
        # One end of a datagram pair can still send to any address.
        calls.add_rule(refuse, "socketpair", seccomp.Arg(1, seccomp.MASKED_EQ, _DATAGRAM_BIT, _DATAGRAM_BIT))
    calls.load()


def _restrict_files(readable: list[str], writable: list[str]) -> None:
    from landlockpy import AccessFS, Ruleset, Scope

    read = AccessFS.EXECUTE | AccessFS.READ_FILE | AccessFS.READ_DIR
    change = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
    with Ruleset(scoped=Scope.ABSTRACT_UNIX_SOCKET | Scope.SIGNAL) as rules:
        for paths, rights in (
            ([*readable, "/proc", "/sys/devices/system/cpu"], read),
            (writable, rules.handled_fs & ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK)),
            (_DEVICES, change),
            # For multiprocessing's semaphores. The folder is the host's, so it cannot be listed.
            ([Path("/dev", "shm")], change | AccessFS.MAKE_REG | AccessFS.REMOVE_FILE),
        ):
            for path in filter(Path.exists, map(Path, paths)):
                rules.allow_path(path, rights if path.is_dir() else rights & (change | AccessFS.EXECUTE))
        rules.restrict()


def _drop_capabilities() -> None:
    """Matters for root, as in most containers. With no_new_privs set, exec cannot bring them back."""
    header, none = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None, use_errno=True).capset(header, none):
        sys.exit(f"capabilities could not be dropped: {os.strerror(ctypes.get_errno())}")


if __name__ == "__main__":
    main(*sys.argv[1:])
