"""uv, run so that a checked project has no say in what it does."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from uv import find_uv_bin

from ..core.errors import ServiceError
from ..core.folders import cache
from ..core.settings import load_settings
from ..core.text import printable, tail
from .command import Completed
from .processes import Jobs

OWN_VENV = "Install the dependencies into a `.venv` in the project yourself, and Forge will use that."
_TIMEOUT = 1800
_NOT_INHERITED = (
    "PYTHON",
    "VIRTUAL_ENV",
    "CONDA_",
    "UV_PYTHON",
    "UV_SYSTEM_PYTHON",
    "UV_COMPILE_BYTECODE",
    "UV_PROJECT",
)
_CLAUSE = r"[<>=!~]=?=?[\w.*+!]*\w"
_WITHOUT_WHEEL = re.compile(rf"(\w[\w.-]*)(?:\[[^]]*\]|{{[^}}]*}})?((?:{_CLAUSE},?)*) ha(?:s|ve) no usable wheels")
_jobs = Jobs()

Supply = Callable[[str], Path]
"""From a requirement that no wheel of an index meets, to a folder with a wheel that does."""


class _Failed(ServiceError):
    def __init__(self, message: str, help: str, output: str) -> None:
        super().__init__(message, help)
        self.without_wheel = list(map("".join, _WITHOUT_WHEEL.findall(" ".join(output.split()))))
        """The requirements for which uv would have had to build a source distribution."""


def checked(requirements: Iterable[str]) -> list[str]:
    """Sorted and normalised. Options, paths and URLs are refused: each would let the project run code here."""
    return sorted({_checked(text) for text in requirements})


def _checked(text: str) -> str:
    shown = printable(text[:200])
    try:
        requirement = Requirement(text.strip())
    except (InvalidRequirement, RecursionError) as error:
        raise ServiceError(f"`{shown}` is not a package name with a version range.", OWN_VENV) from error
    if requirement.url or not str(requirement).isprintable():
        raise ServiceError(f"Forge installs from package indexes only, and `{shown}` is not on one.", OWN_VENV)
    return str(requirement)


def has_index(url: str) -> bool:
    """Whether the user's own uv settings name it."""
    place = re.sub(r"^\w+://([^/]*@)?", "", url).rstrip("/")
    return bool(place) and any(place in text for text in _user_settings())


def credentials(url: str) -> tuple[str, str] | None:
    """The user and password that an address in the user's own uv settings has for the server of `url`."""
    wanted = urlsplit(url)
    for text in _user_settings():
        for scheme, user, password, server in re.findall(r"(https?)://([^\s/:@]*):?([^\s/@]*)@([\w.:-]+)", text):
            if (scheme, server) == (wanted.scheme, wanted.netloc):
                return unquote(user), unquote(password)
    return None


def _user_settings() -> list[str]:
    folders = [Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser(), Path("/etc")]
    given = os.environ.get("UV_CONFIG_FILE")
    files = [Path(given)] if given else [folder / "uv/uv.toml" for folder in folders]
    texts = [value for name, value in os.environ.items() if name.startswith("UV_")]
    return texts + [file.read_text("utf-8", "replace") for file in files if file.is_file()]


def pip(
    arguments: Sequence[str | Path], requirements: Sequence[str], *, failure: str, supply: Supply | None = None
) -> str:
    """`uv pip`, with wheels only: uv would build a source distribution outside the sandbox."""
    trusted = [f"--no-binary={name}" for name in load_settings().build_from_source]
    options, asked = ["--only-binary=:all:", *trusted], set[str]()
    while True:
        try:
            return uv(
                ["pip", *arguments, *options], requirements, failure=failure, help="Check the names and the network."
            )
        except _Failed as error:
            missing = next((each for each in error.without_wheel if each not in asked), None)
            if not missing:
                raise
            if not supply:
                raise ServiceError(error.message, _how_to_build(missing)) from error
        asked.add(missing)
        options += ["--find-links", supply(missing).as_uri()]


def _how_to_build(requirement: str) -> str:
    name = re.split(r"[<>=!~]", requirement)[0]
    names = ",".join([*load_settings().build_from_source, name])
    return (
        f"{name} has no wheel for this machine. If you trust it, set FORGE_BUILD_FROM_SOURCE={names} to build it "
        "outside the sandbox, which may take a compiler."
    )


def uv(arguments: Sequence[str | Path], requirements: Sequence[str] = (), *, failure: str, help: str = "") -> str:
    """uv's output. `requirements` are its standard input."""
    argv = [find_uv_bin(), "--no-progress", "--color=never", "--no-python-downloads", "--cache-dir", cache() / "uv"]
    result = run([*argv, *arguments], "\n".join(requirements))
    if result.code:
        from_error = result.stderr[max(result.stderr.find("error:"), 0) :]
        cause = f"uv did not finish in {_TIMEOUT} seconds." if result.timed_out else tail(from_error)
        raise _Failed(f"{failure}:\n{cause}", help, from_error)
    return result.stdout


def run(argv: Sequence[str | Path], stdin: str = "") -> Completed:
    """Run a trusted program outside the sandbox."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    # uv looks for a project's settings from the working folder upwards. From the root it finds only the user's.
    with _jobs.start(argv, cwd=Path("/"), env=env, stdin=stdin.encode()) as job:
        return job.finish(_TIMEOUT)


def cancel() -> None:
    _jobs.cancel(close=False)
