"""Which host a clone belongs to. Its address and token come from the environment, never from the clone or an issue."""

import ipaddress
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from json import JSONDecodeError
from urllib.parse import urlsplit

from ...core.errors import ServiceError, UsageError
from ...core.events import Listener
from ...core.secrets import redacted
from .api import Api
from .github import GitHub
from .gitlab import GitLab
from .host import Host


@dataclass(frozen=True)
class _Kind:
    host: type[GitHub] | type[GitLab]
    variable: str
    default: str
    tokens: tuple[str, ...]
    headers: dict[str, str]

    @property
    def root(self) -> str:
        return os.environ.get(self.variable) or self.default


_GITHUB_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_KINDS = {
    "github": _Kind(GitHub, "GITHUB_API_URL", "https://api.github.com", ("GH_TOKEN", "GITHUB_TOKEN"), _GITHUB_HEADERS),
    "gitlab": _Kind(GitLab, "CI_API_V4_URL", "https://gitlab.com/api/v4", ("GITLAB_TOKEN",), {}),
}
_REMOTE = re.compile(r"(?:\w+://)?(?:[^/]*@)?(?P<server>[\w.-]+)(?::\d+/|[:/])/?(?P<path>.+?)(?:\.git)?/?")
_REPOSITORY = re.compile(r"\w[\w.-]*(/(?!\.\.?(/|$))[\w.-]+)+")


def locate(remote: str, kind: str | None, repository: str | None) -> tuple[str, str]:
    """The kind of host and the repository's name, from the remote's address where they are not given."""
    parts = _REMOTE.fullmatch(remote)
    servers = {str(urlsplit(each.root).hostname).removeprefix("api."): name for name, each in _KINDS.items()}
    kind = kind or (parts and servers.get(parts["server"].lower()))
    repository = repository or (parts and parts["path"])
    if not kind or not repository:
        raise UsageError(
            f"The remote {redacted(remote)} is on no GitHub or GitLab that Forge knows of.",
            "Set GITHUB_API_URL or CI_API_V4_URL to your server's API, or give --host and --repo.",
        )
    if not _REPOSITORY.fullmatch(repository):
        raise UsageError(f"`{repository}` is not a repository's name.", "Write --repo OWNER/NAME.")
    return kind, repository


def _is_private_channel(root: str) -> bool:
    address = urlsplit(root)
    with suppress(ValueError):
        return address.scheme == "https" or ipaddress.ip_address(address.hostname or "").is_loopback
    return address.hostname == "localhost"


@contextmanager
def connect(name: str, repository: str, listener: Listener) -> Iterator[Host]:
    kind = _KINDS[name]
    token = next(filter(None, (os.environ.get(variable, "").strip() for variable in kind.tokens)), "")
    if not re.fullmatch(r"[!-~]+", token):
        raise UsageError(f"There is no token for {kind.host.name}.", f"Put one in {' or '.join(kind.tokens)}.")
    if not _is_private_channel(kind.root):
        raise UsageError(f"{kind.variable} is not an https address, so the token would be exposed.", "Use https.")
    with closing(Api(kind.host.name, kind.root, kind.headers | {"Authorization": f"Bearer {token}"}, listener)) as api:
        try:
            yield kind.host(api, repository)
        except JSONDecodeError as error:
            raise ServiceError(f"{kind.root} did not answer in JSON.", f"Check {kind.variable}.") from error
