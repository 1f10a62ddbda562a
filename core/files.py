"""Reading a text file that a user named, and writing a file whole or not at all."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import UsageError


def read_text(path: Path, max_bytes: int) -> str:
    """A UTF-8 file's text, without a BOM and with plain line ends. No more than `max_bytes` of it is read."""
    return decode_text(read_bytes(path, max_bytes), path)


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        if not path.is_file():
            raise UsageError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.", "Correct the path.")
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.", "Check its permissions.") from error
    if len(data) > max_bytes:
        raise UsageError(f"{path} is larger than the limit of {max_bytes:,} bytes.", "Shorten or split it.")
    return data


def decode_text(data: bytes, path: Path) -> str:
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    raise UsageError(f"{path} is not UTF-8 text.", "Save it as plain text in UTF-8.")


@contextmanager
def replace_file(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` if the block ends well. A link at `path` is not followed."""
    draft = path.with_name(f"{path.name}.{secrets.token_hex(8)}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
