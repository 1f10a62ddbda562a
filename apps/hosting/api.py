"""A REST API that pages by `Link` headers and limits its rate."""

from collections.abc import Container, Iterator, Mapping
from time import sleep, time
from typing import Any

import httpx2

from ...core.errors import ServiceError, UsageError
from ...core.events import Listener, Notice
from ...core.secrets import redacted

LONGEST_WAIT = 300
MOST_PAGES = 50
_TRIES = 4
_UNSTATED_WAIT = 60
"""What GitHub asks for when a secondary limit names no time."""


class Api:
    def __init__(self, name: str, root: str, headers: Mapping[str, str], listener: Listener) -> None:
        self._name = name
        self._listener = listener
        self.root = root.rstrip("/")
        self._client = httpx2.Client(headers=headers, timeout=30)

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, *, absent: Container[int] = ()) -> Any:
        """None for a status in `absent`."""
        response = self._request("GET", self.root + path, absent=absent)
        return response.json() if response.is_success else None

    def pages(self, path: str, *, absent: Container[int] = (), **query: str) -> Iterator[Any]:
        url = str(httpx2.URL(self.root + path, params={**query, "per_page": "100"}))
        for _ in range(MOST_PAGES):
            response = self._request("GET", url, absent=absent)
            yield from response.json() if response.is_success else ()
            if not (url := response.links.get("next", {}).get("url", "")):
                return
            if not url.startswith(f"{self.root}/"):
                raise ServiceError(f"{self._name} put the next page outside {self.root}.", "Check the API's address.")
        raise UsageError(f"{path} has more than {MOST_PAGES} pages.", "Open a new issue that sums this one up.")

    def send(self, method: str, path: str, **body: str) -> Any:
        return self._request(method, self.root + path, body=body).json()

    def query(self, graphql: str) -> Any:
        """A company's own server has `/api/graphql` beside `/api/v3`."""
        answer = self._request("POST", f"{self.root.removesuffix('/v3')}/graphql", body={"query": graphql}).json()
        if answer.get("errors"):
            message = redacted(f"{self._name} refused the query `{graphql}`: {answer['errors'][0].get('message')}")
            raise UsageError(message, "Check that the token is valid.")
        return answer["data"]

    def _request(self, method: str, url: str, body: object = None, absent: Container[int] = ()) -> httpx2.Response:
        response = self._once(method, url, body)
        for attempt in range(1, _TRIES):
            # A write that failed on the server may have been made, so only a refused one is repeated.
            wait = _rate_wait(response) or (attempt if response.is_server_error and method == "GET" else 0)
            if not 0 < wait <= LONGEST_WAIT:
                break
            self._listener(Notice(f"{self._name} answered {response.status_code}. Waiting {wait:.0f} s."))
            sleep(wait)
            response = self._once(method, url, body)
        if wait := _rate_wait(response):
            raise ServiceError(
                f"{self._name}'s rate limit is spent.", f"Run this again in {wait / 60 + 1:.0f} minutes."
            )
        if not response.is_success and response.status_code not in absent:
            raise self._refusal(response)
        return response

    def _once(self, method: str, url: str, body: object) -> httpx2.Response:
        try:
            return self._client.request(method, url, json=body)
        except httpx2.HTTPError as error:
            message = redacted(f"{self._name} cannot be reached at {self.root}: {error}")
            raise ServiceError(message, "Run this again. Nothing is done twice.") from error

    def _refusal(self, response: httpx2.Response) -> ServiceError | UsageError:
        request, said = response.request, " ".join(response.text.split())[:300]
        message = redacted(
            f"{self._name} answered {response.status_code} to {request.method} {request.url.path}: {said}"
        )
        if response.is_server_error:
            return ServiceError(message, "Run this again. Nothing is done twice.")
        if response.is_redirect:
            return UsageError(message, "The repository has moved. Give its new name with --repo.")
        return UsageError(message, "Check the number and the repository, and that the token is valid and may do this.")


def _rate_wait(response: httpx2.Response) -> float:
    """Seconds, or 0 if this is no rate limit."""
    headers = response.headers
    if response.status_code not in (403, 429):
        return 0
    if headers.get("retry-after", "").isdecimal():
        return max(int(headers["retry-after"]), 1)
    if headers.get("x-ratelimit-remaining") == "0":
        return max(int(headers["x-ratelimit-reset"]) - time(), 0) + 1
    return _UNSTATED_WAIT if response.status_code == 429 or "rate limit" in response.text else 0
