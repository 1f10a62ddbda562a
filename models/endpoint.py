"""Where a server is, and the one key that may be sent to it."""

import os
from dataclasses import dataclass, field

import httpx2

from ..core.errors import UsageError
from ..core.model_settings import ModelSettings
from .providers import HOSTED, LOCAL, Provider

_LOOPBACK = {"localhost", "127.0.0.1", "::1"}


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str | None
    key: str = field(repr=False)
    timeout: float
    key_variable: str = ""
    embedded: bool = False
    hosted: Provider | None = None
    slots: int = 1

    def __str__(self) -> str:
        return "The embedded runtime" if self.embedded else f"The model server at {self.url}"

    @property
    def is_loopback(self) -> bool:
        return httpx2.URL(self.url).host in _LOOPBACK


def endpoint_for(name: str, model: str | None, settings: ModelSettings, *, is_main: bool) -> Endpoint:
    """`base_url` and the key in `api_key_variable` belong to the main provider, and go to no other."""
    known = HOSTED.get(name) or LOCAL.get(name)
    url = address_of((is_main and settings.base_url) or (known.url if known else ""))
    hosted = HOSTED.get(name) or _vendor_at(httpx2.URL(url))
    variables = ([settings.api_key_variable] if is_main else []) + ([hosted.key_variable] if hosted else [])
    variable = next(filter(os.environ.get, variables), variables[-1] if variables else "")
    key, slots = _key(variable, hosted), settings.parallel_requests or 1
    return Endpoint(url, model, key, settings.model_timeout, variable, hosted=hosted, slots=slots)


def _vendor_at(url: httpx2.URL) -> Provider | None:
    """A vendor's variable is set on many machines. Unless the vendor is named, it goes only to its own address."""
    site = (url.scheme, url.netloc)
    return next((each for each in HOSTED.values() if site == ("https", httpx2.URL(each.url).netloc)), None)


def _key(variable: str, hosted: Provider | None) -> str:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds characters that no key has.", "Set it to the key alone.")
    if hosted and not key:
        raise UsageError(f"This provider needs a key, and {variable} is not set.", f"Put the key in {variable}.")
    return key


def address_of(text: str) -> str:
    way_out = "Give one such as --base-url http://localhost:11434/v1."
    try:
        url = httpx2.URL(text.strip())
    except httpx2.InvalidURL as error:
        raise UsageError("The base URL is not a URL.", way_out) from error
    if url.scheme not in {"http", "https"} or not url.host:
        raise UsageError("A model server needs a base URL that starts with http:// or https://.", way_out)
    return str(url.copy_with(path="/v1") if url.path == "/" else url)
