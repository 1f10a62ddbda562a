"""`forge rules extract`."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import UsageError
from ...core.text import count, printable
from .output import Json, print_json

if TYPE_CHECKING:
    from ...compiler.extraction import Extraction


def extract(
    symbol: Annotated[str, typer.Argument(metavar="SYMBOL", help="A function, such as shop.fees.fee.")],
    workdir: Annotated[Path, typer.Option(help="The project.")] = Path(),
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new file for the rules. By default they are printed.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Turn a function into rules, and prove them against it."""
    from ...compiler import extraction

    if output and (output.exists() or output.is_symlink()):
        raise UsageError(f"{output} exists, and is not overwritten.", "Name a new file with --output.")
    found = extraction.extract(symbol, workdir)
    if output:
        _save(output, found.text)
    if as_json:
        print_json(_document(found, output))
        return
    if not output:
        typer.echo("\n".join(map(printable, found.text.splitlines())))
    for line in _summary(found, output):
        typer.echo(printable(line), err=not output)


def _save(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}.", "Name another file with --output.") from error


def _document(found: "Extraction", output: Path | None) -> dict[str, object]:
    rules = [
        {"id": label, "source": place, "evidence": found.evidence[label].grade, "detail": found.evidence[label].detail}
        for label, place in found.places.items()
    ]
    names = {"module": found.module, "operation": found.operation, "output": output and str(output)}
    return {"status": "done", **names, "rules_text": found.text, "rules": rules, "notes": found.notes}


def _summary(found: "Extraction", output: Path | None) -> list[str]:
    alike: dict[str, list[str]] = defaultdict(list)
    for label, each in found.evidence.items():
        alike[f"{each.grade}: {each.detail}"].append(label)
    rules = f"{count(len(found.evidence), 'rule')} of {found.module}.{found.operation}"
    saved = (
        f"Wrote {rules} to {output}." if output else f"Extracted {rules}. To save them, add --output rules/NAME.rules."
    )
    return [*(f"{', '.join(labels)}: {how}" for how, labels in alike.items()), *found.notes, saved]
