"""The OSV service."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import requests
from packaging.version import Version
from pydantic import BaseModel, ConfigDict
from requests.adapters import HTTPAdapter, Retry  # pyright: ignore[reportPrivateImportUsage]

from ...core.errors import ServiceError
from .records import Record

TIMEOUT = 30
_MOST_PAGES = 100
_RETRY = Retry(
    total=3,
    connect=1,
    read=1,
    backoff_factor=0.5,
    status_forcelist=(429, 500, 502, 503, 504),
    allowed_methods=None,  # A query is a POST that changes nothing.
    respect_retry_after_header=False,
    raise_on_status=False,
)


class _Page(BaseModel):
    # An empty object means "no advisories", so any other server's JSON must not read as one.
    model_config = ConfigDict(extra="forbid")

    vulns: list[Record] = []
    next_page_token: str = ""


@dataclass(frozen=True)
class Service:
    url: str

    @property
    def description(self) -> str:
        return "the OSV service"

    def affecting(self, name: str, version: Version) -> list[Record]:
        query: dict[str, Any] = {"package": {"name": name, "ecosystem": "PyPI"}, "version": str(version)}
        records: list[Record] = []
        try:
            for _ in range(_MOST_PAGES):
                page = _Page.model_validate_json(self._ask("POST", "query", query).content)
                records += page.vulns
                if not page.next_page_token:
                    return records
                query["page_token"] = page.next_page_token
        except (requests.RequestException, ValueError) as error:
            raise self._failure(describe(error)) from error
        raise self._failure("its answer has no last page")

    def named(self, id: str) -> Record | None:
        try:
            return Record.model_validate_json(self._ask("GET", f"vulns/{quote(id, safe='')}").content)
        except (requests.RequestException, ValueError) as error:
            if _status(error) == HTTPStatus.NOT_FOUND:
                return None
            raise self._failure(describe(error)) from error

    def _ask(self, method: str, path: str, body: dict[str, Any] | None = None) -> requests.Response:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
            response = session.request(method, f"{self.url.rstrip('/')}/v1/{path}", json=body, timeout=TIMEOUT)
        response.raise_for_status()
        return response

    def _failure(self, cause: str) -> ServiceError:
        return ServiceError(
            f"The OSV service at {self.url} could not be asked: {cause}.",
            "Check the network, or work offline with --advisories and an export from `forge advisories update`.",
        )


def describe(error: Exception) -> str:
    if status := _status(error):
        return f"it answered with HTTP status {status}"
    return "the connection failed" if isinstance(error, requests.RequestException) else "its answer is not OSV's"


def _status(error: Exception) -> int | None:
    return error.response.status_code if isinstance(error, requests.HTTPError) and error.response is not None else None
