"""`forge check`."""

import typer

app = typer.Typer()
