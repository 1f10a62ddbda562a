"""Signing and checking bytes with SSH keys, through `ssh-keygen -Y`."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .errors import BlockedError, ServiceError, UsageError
from .text import tail

NAMESPACE = "forge-attestation"
"""Keeps a signature made for git or anything else from passing as one of these."""


@dataclass(frozen=True)
class Signer:
    key: str
    """The key's fingerprint."""
    principal: str | None
    """Its owner by the list of allowed signers. None if no list was given, so that anybody may have signed."""


def sign(content: bytes, key: Path) -> str:
    """`key` is a private key, or a public one whose other half is in the SSH agent."""
    done = _keygen(["sign", "-n", NAMESPACE, "-f", key.expanduser()], content)
    if done.returncode:
        raise UsageError(f"Cannot sign with {key}: {_last_error(done)}", "Name an SSH key, or add it to the SSH agent.")
    return done.stdout.decode()


def signer_of(content: bytes, signature: Path, allowed: Path | None) -> Signer:
    """Raises BlockedError unless `signature` is of `content`, by a key in `allowed` if that is given."""
    if allowed and not allowed.is_file():
        raise UsageError(f"{allowed} is not a file.", "Give a list of allowed signers, as `man ssh-keygen` describes.")
    common = ["-n", NAMESPACE, "-s", signature]
    intact = _keygen(["check-novalidate", *common], content)
    key = re.search(r"SHA256:\S+", intact.stdout.decode(errors="replace"))
    if intact.returncode or not key:
        raise BlockedError(f"the signature does not fit the attestation ({_last_error(intact)})")
    if allowed is None:
        return Signer(key[0], None)
    listed = _keygen(["find-principals", "-s", signature, "-f", allowed], b"")
    for principal in listed.stdout.decode(errors="replace").splitlines():
        if _keygen(["verify", *common, "-f", allowed, "-I", principal], content).returncode == 0:
            return Signer(key[0], principal)
    raise BlockedError(f"the attestation was signed with {key[0]}, which {allowed} does not allow")


def _keygen(arguments: list[str | Path], content: bytes) -> subprocess.CompletedProcess[bytes]:
    if (program := shutil.which("ssh-keygen")) is None:
        raise ServiceError("Signatures need ssh-keygen, which is not on the PATH.", "Install OpenSSH 8.2 or later.")
    return subprocess.run([program, "-Y", *arguments], input=content, capture_output=True, check=False)


def _last_error(done: subprocess.CompletedProcess[bytes]) -> str:
    return tail(done.stderr.decode(errors="replace"), lines=1)
