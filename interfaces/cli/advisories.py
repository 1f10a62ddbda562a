"""`forge advisories`."""

from pathlib import Path
from typing import Annotated

import typer

from .output import Json, print_result

app = typer.Typer(no_args_is_help=True, help="Keep security advisories for use offline.")


@app.command()
def update(
    output: Annotated[
        Path | None,
        typer.Option(help="The zip to write. By default the `advisories` setting, else ~/.forge/advisories.zip."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Fetch OSV's advisories for Python packages. A failed download leaves the old export as it was."""
    from ...core.folders import home
    from ...core.settings import load_settings
    from ...gates.advisories.update import update as fetch
    from .progress import show_progress

    settings = load_settings()
    destination = (output or settings.advisories or home() / "advisories.zip").expanduser().absolute()
    with show_progress() as listener:
        description = fetch(settings.advisories_url, destination, listener)
    lines = [f"Saved {description} to {destination}"]
    if settings.advisories is None:
        lines.append("Checks use it if you name it with --advisories, FORGE_ADVISORIES or the `advisories` setting.")
    print_result(as_json, {"status": "done", "path": str(destination), "description": description}, *lines)
