"""Exit codes, and the errors that reach the user as a message instead of a traceback."""

from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    BLOCKED = 1
    USAGE = 2
    UNJUDGED = 3
    WAITING = 4
    INTERRUPTED = 130


class ForgeError(Exception):
    """`message` names the cause and `help` the way out."""

    exit: Exit = Exit.UNJUDGED

    def __init__(self, message: str, help: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.help = help


class BlockedError(ForgeError):
    """Forge judged the work, and the answer is no."""

    exit = Exit.BLOCKED


class UsageError(ForgeError):
    """The call or the configuration is wrong."""

    exit = Exit.USAGE


class ServiceError(ForgeError):
    """A tool, a model or a service failed, so Forge could not judge."""
