"""Confinement on macOS, by a Seatbelt profile that denies whatever it does not name."""

from pathlib import Path

from .access import Access

_PROFILE = """\
(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.sysv.")
  (sysctl-name "kern.hostname" "kern.version" "kern.argmax" "kern.maxfilesperproc" "kern.usrstack64"))
(allow ipc-posix-sem ipc-posix-shm)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read-metadata)
(allow file-read* file-map-executable (literal "/") (subpath "/System/Library") (subpath "/System/Volumes/Preboot")
  (subpath "/Library/Apple") (subpath "/private/var/db/timezone") (subpath "/private/var/select")
  (subpath "/opt/homebrew/Cellar") (subpath "/opt/homebrew/opt") (subpath "/opt/homebrew/lib")
  (subpath "/usr/local/Cellar") (subpath "/usr/local/opt") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow pseudo-tty)
(allow file-read* file-write* file-ioctl (literal "/dev/ptmx")
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
"""
"""Process pools read a limit under `kern.sysv`. The extension marks the terminals that the command itself opened."""
_READ = '(allow file-read* file-map-executable (subpath (param "{0}")))'
_WRITE = '(allow file-read* file-map-executable file-write* network-bind network-outbound (subpath (param "{0}")))'
"""With a path, the two network rights are about Unix sockets."""


def confine(access: Access, _cwd: Path) -> list[str | Path]:
    """Paths go in as parameters, so that no file name can become part of the profile."""
    grants = [*((_READ, path) for path in access.readable), *((_WRITE, path) for path in access.writable)]
    profile = _PROFILE + "\n".join(rule.format(f"P{number}") for number, (rule, _) in enumerate(grants))
    parameters = [f"-DP{number}={path}" for number, (_, path) in enumerate(grants)]
    return ["/usr/bin/sandbox-exec", "-p", profile, *parameters, "--"]
