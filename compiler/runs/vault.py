"""Encrypting the secrets that a journal must be able to put back. The key lies outside every run's folder."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from ...core.errors import ServiceError
from ...core.folders import home


def key_file() -> Path:
    return home() / "journal.key"


def encrypt(text: str) -> str:
    from cryptography.fernet import Fernet

    try:
        return Fernet(_key()).encrypt(text.encode(errors="surrogatepass")).decode()
    except (OSError, ValueError) as error:
        raise ServiceError(f"{key_file()} cannot be used: {error}.", "Restore it, or move it away.") from error


def decrypt(token: str) -> str | None:
    """None if this machine lacks the key."""
    from cryptography.fernet import Fernet, InvalidToken

    try:
        return Fernet(key_file().read_bytes()).decrypt(token).decode(errors="surrogatepass")
    except (OSError, ValueError, TypeError, InvalidToken):
        return None


def _key() -> bytes:
    from cryptography.fernet import Fernet

    if not key_file().exists():
        home().mkdir(parents=True, exist_ok=True)
        # Linked into place once it is whole, so that of two processes both use the first one's.
        with tempfile.NamedTemporaryFile(dir=home()) as draft, suppress(FileExistsError):
            draft.write(Fernet.generate_key())
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, key_file())
    return key_file().read_bytes()
