"""The entry point, and the one place where an error becomes a message and an exit code."""

import signal
import sys
from types import FrameType

import typer

from ...core.errors import Exit, ForgeError
from ...core.text import printable
from . import check, rules
from .output import print_json

INTERRUPTED = 130

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(rules.app, name="rules")
app.add_typer(check.app)


@app.callback()
def forge() -> None:
    """Compile intent into tested, proved and gated Python."""


def main() -> None:
    signal.signal(signal.SIGTERM, _interrupt)
    try:
        code = app(standalone_mode=False) or Exit.DONE
    except ForgeError as error:
        code = _fail(error.exit, error.message, error.help)
    except typer.TyperException as error:
        code = _fail(Exit.USAGE, error.format_message(), "See `forge --help`.")
    except (KeyboardInterrupt, typer.Abort):
        code = _fail(INTERRUPTED, "Interrupted.", "")
    sys.exit(code)


def _interrupt(_number: int, _frame: FrameType | None) -> None:
    raise KeyboardInterrupt


def _fail(code: int, message: str, help: str) -> int:
    print(f"error: {printable(message)}", file=sys.stderr)
    if help:
        print(f"help: {printable(help)}", file=sys.stderr)
    if "--json" in sys.argv:
        print_json({"status": "error", "error": message, "help": help})
    return code
