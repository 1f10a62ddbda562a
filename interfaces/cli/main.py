"""The entry point, and the one place where an error becomes a message and an exit code."""

import _thread
import gc
import signal
import sys
import threading
from typing import Annotated

import typer

from ...core.errors import Exit, ForgeError, UsageError
from ...core.text import printable
from . import (
    attestation,
    bench,
    chat,
    check,
    compile,
    edit,
    frontends,
    hosting,
    memory,
    models,
    new,
    queue,
    rules,
    runs,
    settings,
)
from .output import Json, print_json, print_result

# Plain help: drawing it with Rich would double the start-up time.
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for group in (compile, edit, new, chat, queue, runs, attestation, check, frontends, hosting, models, bench):
    app.add_typer(group.app)
app.add_typer(memory.app, name="memory", help="List, forget and share what runs have remembered.")
app.add_typer(settings.app, name="settings", help="Show the settings in force.")
app.add_typer(rules.app, name="rules", help="Check and format rules files.")


@app.callback(invoke_without_command=True)
def forge(
    context: typer.Context,
    list_skills: Annotated[bool, typer.Option("--list-skills", help="List the prompts that models get.")] = False,
    version: Annotated[bool, typer.Option("--version", help="Print Forge's version.")] = False,
    as_json: Json = False,
) -> None:
    """Compile intent into tested, proved and gated Python."""
    if list_skills:
        _list_skills(as_json)
    elif version:
        _version(as_json)
    elif as_json:
        raise UsageError("--json goes after a command.", "For example: forge runs --json")
    elif context.invoked_subcommand:
        return
    else:
        typer.echo(context.get_help())
    raise typer.Exit


def main() -> None:
    if sys.platform == "win32":
        sys.exit(_fail(Exit.UNJUDGED, "Forge does not run on Windows itself.", "Install it under WSL 2."))
    gc.set_threshold(100_000)  # Collecting while libraries load is a quarter of a short command's time.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    sys.unraisablehook = _interrupt_again
    try:
        code = _dispatch()
    except ForgeError as error:
        code = _fail(error.exit, error.message, error.help)
    except typer.TyperException as error:
        code = _fail(Exit.USAGE, error.format_message(), "See `forge --help`.")
    except (KeyboardInterrupt, typer.Abort):
        code = _fail(Exit.INTERRUPTED, "Interrupted.", "")
    except BrokenPipeError:
        code = Exit.UNJUDGED
    except OSError as error:
        code = _fail(Exit.UNJUDGED, f"The system refused: {error}", "Check the path, its permissions and the disk.")
    except Exception as error:
        code = _report_crash(error)
    gc.freeze()  # Nor is there need to collect on the way out.
    sys.exit(code)


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops what a finalizer raises, and the solver spends much of its time in those of Z3's terms."""
    if issubclass(lost.exc_type, KeyboardInterrupt):
        threading.Timer(0.01, _thread.interrupt_main, [signal.SIGTERM]).start()
    else:
        sys.__unraisablehook__(lost)


def _dispatch() -> int:
    """Not `app()`, which would turn Ctrl-C and a closed pipe into exits of its own."""
    command = typer.main.get_command(app)
    try:
        with command.make_context("forge", _arguments()) as context:
            command.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    return Exit.DONE


def _arguments() -> list[str]:
    """In `--edit --plan FILE`, `--edit` has no value, which Typer cannot allow for."""
    pairs = zip(sys.argv[1:], [*sys.argv[2:], "--"], strict=True) if sys.argv[1:] else ()
    has_plan = any(each.partition("=")[0] == "--plan" for each in sys.argv)
    return [each for each, following in pairs if not (has_plan and each == "--edit" and following.startswith("--"))]


def _list_skills(as_json: bool) -> None:
    from ...core.folders import home
    from ...skills import BUILT_IN, list_skills

    skills = list_skills()
    rows = [{"name": s.name, "description": s.description, "path": str(s.path), "built_in": s.built_in} for s in skills]
    width = max(len(skill.name) for skill in skills)
    lines = (f"{s.name:{width}}  {s.description}" + ("" if s.built_in else f" (from {s.path})") for s in skills)
    way_on = f"\nTo change one, copy its folder from {BUILT_IN} to {home() / 'skills'}."
    print_result(as_json, {"skills": rows}, *lines, way_on)


def _version(as_json: bool) -> None:
    from importlib.metadata import version

    if as_json:
        print_json({"version": version("forge-compiler")})
    else:
        typer.echo(f"forge {version('forge-compiler')}")


def _report_crash(error: Exception) -> Exit:
    """People pass the log on, and an error may quote their source."""
    import tempfile
    import traceback

    from ...core.masking import Mask

    mask, trace = Mask(), traceback.format_exc()
    mask.notice(trace)
    with tempfile.NamedTemporaryFile("w", errors="replace", prefix="forge-crash-", suffix=".log", delete=False) as log:
        log.write(mask.erase(trace))
    return _fail(Exit.UNJUDGED, mask.erase(f"Forge has a bug: {error!r}"), f"Please report it, with {log.name}.")


def _fail(code: Exit, message: str, help: str) -> Exit:
    print(f"error: {printable(message)}", file=sys.stderr)
    if help:
        print(f"help: {printable(help)}", file=sys.stderr)
    if "--json" in sys.argv:
        # Both `status` and `verdict`, since a script reads whichever its command gives.
        word = "blocked" if code == Exit.BLOCKED else "error"
        print_json({"status": word, "verdict": word, "exit": code, "message": message, "help": help})
    return code
