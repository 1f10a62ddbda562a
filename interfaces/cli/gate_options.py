"""The options that the commands which run gates share."""

from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[Path, typer.Argument(metavar="[DIR]", help="The project's folder.", show_default=False)]
Only = Annotated[list[str] | None, typer.Option(metavar="GATE,...", help="Run these gates, or `tests`, and no others.")]
Skip = Annotated[list[str] | None, typer.Option(metavar="GATE,...", help="Leave these gates, or `tests`, out.")]
Advisories = Annotated[Path | None, typer.Option(metavar="PATH", help="An OSV export, for use offline.")]
Strict = Annotated[bool, typer.Option("--strict", help="Also block on medium risks and on any advisory.")]


def gate_names(options: list[str] | None) -> tuple[str, ...]:
    return tuple(name.strip() for option in options or () for name in option.strip(", ").split(","))
