"""Fetching an OSV export for use offline."""

import time
from pathlib import Path

import requests

from ...core.errors import ServiceError, UsageError
from ...core.events import Advanced, Finished, Listener, Started
from ...core.files import replace_file
from .export import open_export
from .service import TIMEOUT, describe

_TASK = "download advisories"


def update(url: str, destination: Path, listener: Listener) -> str:
    """Describes the new export. `destination` changes only once the whole of it has been fetched and read."""
    if destination.is_dir():
        raise UsageError(f"{destination} is a folder.", "Name the zip file to write with --output.")
    began, status = time.monotonic(), "error"
    listener(Started("task", _TASK))
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        with replace_file(destination) as fetched:
            _download(url, fetched, listener)
            description = _describe(url, fetched)
        status = "done"
    except OSError as error:
        raise UsageError(f"{destination} cannot be written: {error.strerror}.", "Choose another --output.") from error
    finally:
        listener(Finished("task", _TASK, status, time.monotonic() - began))
    return description


def _download(url: str, path: Path, listener: Listener) -> None:
    try:
        with requests.get(url, stream=True, timeout=TIMEOUT) as response, path.open("wb") as file:
            response.raise_for_status()
            total = int(response.headers.get("Content-Length", 0))
            for chunk in response.iter_content(1 << 18):
                file.write(chunk)
                listener(Advanced(_TASK, file.tell(), max(total, file.tell()), "bytes"))
    except requests.RequestException as error:
        message = f"The advisories could not be fetched from {url}: {describe(error)}."
        raise ServiceError(message, "Check the network, or set `advisories_url` to a mirror.") from error


def _describe(url: str, path: Path) -> str:
    try:
        with open_export(path) as export:
            return export.description
    except ServiceError as error:
        cause = error.message.replace(str(path), "the download")
        raise ServiceError(f"{url} did not send an OSV export. {cause}", "Check `advisories_url`.") from error
