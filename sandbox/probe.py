"""See a sandbox hold before trusting it: that its program is installed proves nothing."""

import socket
import tempfile
from contextlib import suppress
from pathlib import Path

from ..core.errors import ServiceError
from ..core.text import tail
from .command import Command, Sandbox
from .interpreters import describe, find_python

_CANARY = """\
import _socket, sys
outside, port = sys.argv[1:]
attempts = {
    "read a file outside": lambda: open(outside).read(),
    "change a read-only folder": lambda: open("new", "w"),
    "reach a local server": lambda: _socket.socket().connect(("127.0.0.1", int(port))),
}
for name, attempt in attempts.items():
    try:
        attempt()
    except OSError:
        continue
    sys.exit("it let a program " + name)
print("held")
"""


def flaw(sandbox: Sandbox) -> str:
    """Why `sandbox` cannot be used here, or nothing if it can."""
    python = describe(find_python(""))
    with tempfile.TemporaryDirectory(prefix="forge-") as folder, socket.socket() as server:
        inside, outside = Path(folder, "inside"), Path(folder, "outside")
        inside.mkdir()
        outside.touch()
        # A machine that has no loopback has no local servers to protect.
        with suppress(OSError):
            server.bind(("127.0.0.1", 0))
            server.listen()
        argv = [python.executable, "-I", "-S", "-c", _CANARY, outside, str(server.getsockname()[1])]
        try:
            result = sandbox.run(Command(argv=argv, cwd=inside, readable=python.readable))
        except ServiceError as error:
            return error.message
    return "" if result.stdout == "held\n" else tail(result.stderr, 1) or f"it ended with status {result.code}"
