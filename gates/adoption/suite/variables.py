"""The variables that a project's files give, rewritten for the sandbox: for its servers, and with no secret."""

import re
from collections.abc import Collection, Mapping

from ....core.credentials import find_secrets

_PLACEHOLDER = "placeholder"
_URL = re.compile(r"(?P<scheme>(?P<kind>postgres|postgis|psql|redis)[\w+]*)://.*?(?P<number>/\d+)?")
_ADDRESSES = {
    "postgresql": "${PGUSER}:${PGPASSWORD}@${PGHOST}:${PGPORT}/${PGDATABASE}",
    "redis": ":${REDIS_PASSWORD}@${REDIS_HOST}:${REDIS_PORT}",
}
_DATABASE = r"(\w+_)?(POSTGRES(QL)?|PG|DB|DATABASE|SQL)_"
_PARTS = {
    "postgresql": {
        rf"{_DATABASE}(HOST(NAME)?|SERVER)": "PGHOST",
        rf"{_DATABASE}PORT": "PGPORT",
        rf"{_DATABASE}USER(NAME)?": "PGUSER",
        rf"{_DATABASE}PASS(WORD)?": "PGPASSWORD",
        rf"{_DATABASE}(DB|NAME|DATABASE)": "PGDATABASE",
    },
    "redis": {r"\w+_REDIS_HOST": "REDIS_HOST", r"\w+_REDIS_PORT": "REDIS_PORT"},
}
_SERVED = {
    "postgresql": {"PGHOST", "PGHOSTADDR", "PGPORT", "PGPASSWORD", "PGSERVICE", "DATABASE_URL"},
    "redis": {"REDIS_HOST", "REDIS_PORT", "REDIS_PASSWORD", "REDIS_URL"},
}
_FOR_TOOLS = re.compile(
    r"(PIP|UV|POETRY|PDM|TOX|COVERAGE|CODECOV|COVERALLS|GITHUB|GH|GIT|DOCKER)_.*|.*COLORS?|PATH|HOME"
)


def service_named_by(value: str) -> str:
    """The service whose address `value` is, if any."""
    url = _URL.fullmatch(value)
    return "" if not url else "redis" if url["kind"] == "redis" else "postgresql"


def rewrite(variables: Mapping[str, str], services: Collection[str]) -> dict[str, str]:
    kept: dict[str, str] = {}
    for name, given in variables.items():
        value = _point_at_services(name, given, services)
        if value == given:
            value = _make_harmless(name, given, kept)
        if value is not None and re.fullmatch(r"[A-Za-z0-9_]+", name) and not _FOR_TOOLS.fullmatch(name):
            kept[name] = value
    return kept


def _point_at_services(name: str, value: str, services: Collection[str]) -> str | None:
    """None if the service sets it."""
    is_served = any(name in _SERVED[each] for each in services)
    if (url := _URL.fullmatch(value)) and service_named_by(value) in services:
        return None if is_served and url["scheme"] in ("postgres", "postgresql", "redis") else _readdress(url)
    return None if is_served else _as_part(name, services) or value


def _readdress(url: re.Match[str]) -> str:
    """The driver stays, and so does the number of a Redis database."""
    if url["kind"] == "redis":
        return f"redis://{_ADDRESSES['redis']}{url['number'] or ''}"
    return f"{url['scheme']}://{_ADDRESSES['postgresql']}"


def _as_part(name: str, services: Collection[str]) -> str:
    """The service's own variable for one such as DB_HOST."""
    parts = (part for each in services for pattern, part in _PARTS[each].items() if re.fullmatch(pattern, name))
    return next((f"${{{part}}}" for part in parts), "")


def _make_harmless(name: str, value: str, known: Collection[str]) -> str | None:
    """None if it depends on the machine that CI runs on."""
    if re.search(r"\$\{\{\s*secrets\.", value) or find_secrets(f'{name} = "{value}"\n', "pyproject.toml"):
        return _PLACEHOLDER
    value = re.sub(r"\$\{\w+:?-([^}]*)\}", r"\1", value)
    value = re.sub(r"\$\{\{\s*github\.workspace\s*\}\}|\$\{?CI_PROJECT_DIR\}?", "${PWD}", value)
    value = re.sub(r"\$([A-Z_]\w*)", r"${\1}", value)
    return value if set(re.findall(r"\$[{(]([^})]*)", value)) <= {"PWD", *known} else None
