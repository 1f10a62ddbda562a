"""The formats of a check's report."""

from importlib import import_module
from pathlib import Path

from ..results import Report


def render(report: Report, format: str, folder: Path) -> str:
    """`format` is `text`, which quotes the source in `folder`, or a module here that has `render(report)`."""
    if format == "text":
        return import_module(".terminal", __package__).render(report, folder)
    return import_module(f".{format}", __package__).render(report)
