"""Hashes of a Python and of its packages. None holds a path, so a cache can move between machines."""

from pathlib import Path

from ..core.hashing import digest, sha256
from .environments import Environment
from .interpreters import describe


def interpreter_stamp(python: Path) -> str:
    return digest(describe(python).release)


def environment_stamp(environment: Environment) -> str:
    """By what is installed and not by what was asked for: a range gives other releases on another day."""
    contents = [[(name, _record(site / name)) for name in _names(site)] for site in environment.site_packages]
    products = {path: sha256(content) for path, content in environment.products.items()}
    return digest([interpreter_stamp(environment.python), contents, products])


def _names(folder: Path) -> list[str]:
    return sorted(entry.name for entry in folder.iterdir() if entry.name != "__pycache__")


def _record(entry: Path) -> str:
    """An installer lists the hash of each file. Commands are left out, as they hold the environment's path."""
    if entry.suffix != ".dist-info" or not (entry / "RECORD").is_file():
        return ""
    return sha256(b"".join(row for row in (entry / "RECORD").read_bytes().splitlines() if not row.startswith(b"..")))
