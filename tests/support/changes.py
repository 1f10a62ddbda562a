"""Two versions of a project, written as one text in which a line that starts with `-` or `+` is only in one."""

from pathlib import Path

from support.command import write

PYPROJECT = '[project]\nname = "shop"\nversion = "1.0"\nrequires-python = ">=3.8"\ndependencies = []\n'


def write_versions(folder: Path, files: dict[str, str]) -> list[Path]:
    """The old version and the new. A file with no line in a version is not there."""
    roots = []
    for name, own, other in (("old", "-", "+"), ("new", "+", "-")):
        kept = {path: [each for each in text.splitlines() if each[:1] != other] for path, text in files.items()}
        texts = {
            path: "".join(f"{each.removeprefix(own)}\n" for each in lines) for path, lines in kept.items() if lines
        }
        roots.append(write(folder / name, {"pyproject.toml": PYPROJECT, **texts}))
    return roots
