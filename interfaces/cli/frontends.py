"""`forge tui` and `forge mcp`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ...core.errors import UsageError
from ...core.extras import require_extra
from .run_options import with_run_options

app = typer.Typer()


FirstScreen = Literal["home", "compile", "edit", "new", "plan", "chat", "ci"]


@app.command()
@with_run_options
def tui(
    run: Annotated[str | None, typer.Argument(help="A run to open.", show_default=False)] = None,
    screen: Annotated[FirstScreen, typer.Option(help="Where to start. `ci` is the gates.")] = "home",
    **settings: Any,
) -> None:
    """Compile, edit, approve and run the gates in a terminal UI."""
    require_extra("tui", "textual", "The terminal UI")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("The terminal UI needs a terminal.", "In a script, use `forge compile` or `forge check`.")
    from ...compiler import Run
    from ..tui.app import ForgeApp

    forge = ForgeApp(_validate_flags(settings), first=Run(run) if run else screen)
    forge.run()
    raise typer.Exit(forge.return_code or 0)


@app.command()
@with_run_options
def mcp(
    root: Annotated[Path, typer.Option(help="The folder that the agent may work in.")] = Path(),
    auto_approve: Annotated[
        bool, typer.Option("--auto-approve", help="Let the agent's runs pass both approvals with nobody looking.")
    ] = False,
    wait: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="How long a call waits before it answers `running`.")
    ] = 25,
    **settings: Any,
) -> None:
    """Serve Forge to a coding agent, over stdio."""
    require_extra("mcp", "mcp", "The MCP server")
    if not root.is_dir():
        raise UsageError(f"{root} is not a folder.", "Name the project's folder with --root.")
    from ..mcp.server import create_server

    server = create_server(root.resolve(), auto_approve=auto_approve, patience=wait, settings=_validate_flags(settings))
    os.chdir(root)
    server.run()


def _validate_flags(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, with paths that mean the same from any folder."""
    from ...core.settings import load_settings

    load_settings(None, **flags)
    given = {name: value for name, value in flags.items() if value is not None}
    if Path(given.get("model", "")).is_file():
        given["model"] = str(Path(given["model"]).absolute())
    return {name: value.absolute() if isinstance(value, Path) else value for name, value in given.items()}
