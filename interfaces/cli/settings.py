"""`forge settings`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import UsageError
from ...core.text import printable
from .output import Json, console, print_json

app = typer.Typer()


@app.command()
def show(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The project whose settings count.")] = Path(),
    as_json: Json = False,
) -> None:
    """Show each setting's value and where it comes from."""
    from ...core.secrets import redacted
    from ...core.settings import layers, load_settings

    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.", "Name a project's folder, or none.")
    values = redacted(load_settings(folder).model_dump(mode="json"))
    sources = dict.fromkeys(values, "default") | {key: source for source, layer in layers(folder, {}) for key in layer}
    if as_json:
        print_json({"settings": {key: {"value": values[key], "source": sources[key]} for key in sorted(values)}})
        return
    screen, width = console(), max(map(len, values))
    for key, value in sorted(values.items()):
        text = "unset" if value is None else value if isinstance(value, str) else json.dumps(value)
        style = "dim" if sources[key] == "default" else None
        screen.print(printable(f"{key:{width}}  {text:24}  ({sources[key]})"), style=style)
