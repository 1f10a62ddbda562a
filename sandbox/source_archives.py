"""Fetching a source distribution from the user's package indexes. None of its code is run."""

import tarfile
import tempfile
import tomllib
import zipfile
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ..core.errors import ServiceError
from ..core.hashing import file_stamp
from . import installer

_SECONDS = 120


class SourceArchive(NamedTuple):
    name: str
    version: str
    url: str
    sha256: str
    """Empty if the index gives none."""


def locate(requirement: str, python: Path) -> SourceArchive:
    """Without dependencies uv needs no metadata, and so it builds nothing."""
    arguments = ["pip", "compile", "-", "--no-deps", "--no-binary=:all:", "--format=pylock.toml", "--python", python]
    failure = f"{requirement} has no wheel for this machine, and its source was not found"
    lock = installer.uv(arguments, installer.checked([requirement]), failure=failure, help=installer.OWN_VENV)
    package = tomllib.loads(lock)["packages"][0]
    archive = package["sdist"]
    url = archive.get("url") or Path("/", archive["path"]).as_uri()
    return SourceArchive(package["name"], package["version"], url, archive.get("hashes", {}).get("sha256", ""))


def unpack(archive: SourceArchive, destination: Path) -> Path:
    """The folder under `destination` that holds the project."""
    what = f"The source of {archive.name} {archive.version}"
    try:
        with tempfile.NamedTemporaryFile(dir=destination) as file:
            _download(archive.url, file)
            file.flush()
            if archive.sha256 not in ("", file_stamp(Path(file.name))):
                raise ServiceError(f"{what} does not have the hash that its index gives.", "Check the index.")
            _extract(file.name, destination, is_zip=urlsplit(archive.url).path.endswith(".zip"))
    except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile) as error:
        raise ServiceError(
            f"{what} could not be fetched: {error}", f"Check the network. {installer.OWN_VENV}"
        ) from error
    first, *others = list(destination.iterdir()) or [destination]
    return first if first.is_dir() and not others else destination


def _download(url: str, file: IO[bytes]) -> None:
    if url.startswith("file:"):
        file.write(Path(url2pathname(urlsplit(url).path)).read_bytes())
        return
    import requests

    # Some servers declare a .tar.gz to be compressed for transport, and it would then not match its hash.
    plain = {"Accept-Encoding": "identity"}
    with requests.get(url, auth=installer.credentials(url), headers=plain, stream=True, timeout=_SECONDS) as response:
        response.raise_for_status()
        file.writelines(response.iter_content(1 << 20))


def _extract(path: str, destination: Path, *, is_zip: bool) -> None:
    if is_zip:
        with zipfile.ZipFile(path) as members:
            members.extractall(destination)  # nosec B202: zipfile keeps every member under the destination
    else:
        with tarfile.open(path) as members:
            members.extractall(destination, filter="data")
