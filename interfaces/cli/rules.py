"""`forge rules`."""

import typer

app = typer.Typer()
