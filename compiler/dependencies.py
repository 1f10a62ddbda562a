"""What a built project depends on. Fixed, so that the same rules give the same project, also offline."""

from dataclasses import dataclass

from ..rules import emit
from ..rules.model import Module

REQUIRES_PYTHON = ">=3.11"
REQUIREMENTS = (
    "colorama==0.4.6 ; sys_platform == 'win32'",
    "hypothesis==6.177.3",
    "iniconfig==2.3.1",
    "packaging==26.4",
    "pluggy==1.7.0",
    "pygments==2.21.1",
    "pytest==9.2.0",
    "sortedcontainers==2.4.0",
)
"""pytest, Hypothesis and all that they need."""
_SERVICE = (
    "alembic==1.20.1",
    "annotated-doc==0.0.7",
    "annotated-types==0.8.0",
    "anyio==4.16.0",
    "click==8.5.1",
    "fastapi==0.168.4",
    "h11==0.16.0",
    "idna==3.22",
    "mako==1.4.3",
    "markupsafe==3.0.4",
    "opentelemetry-api==1.46.2",
    "psycopg==3.3.11",
    "psycopg-binary==3.3.11 ; implementation_name != 'pypy'",
    "pydantic==2.14.4",
    "pydantic-core==2.50.5",
    "sqlalchemy==2.1.10",
    "starlette==1.11.2",
    "typing-extensions==4.16.0",
    "typing-inspection==0.4.5",
    "tzdata==2026.6 ; sys_platform == 'win32'",
    "uvicorn==0.58.0",
)
_EXPORTER = (
    "certifi==2026.10.19.post1",
    "charset-normalizer==3.5.3",
    "googleapis-common-protos==1.76.0",
    "opentelemetry-exporter-http-transport==0.67b2",
    "opentelemetry-exporter-otlp-common==0.67b2",
    "opentelemetry-exporter-otlp-proto-common==1.46.2",
    "opentelemetry-exporter-otlp-proto-http==1.46.2",
    "opentelemetry-proto==1.46.2",
    "protobuf==7.37.1",
    "requests==2.34.2",
    "urllib3==2.8.1",
)
"""For FastAPI's export by OTLP, which a variable switches on."""
_EXPORTER_MODULES = {"charset_normalizer", "google", "requests", "urllib3"}
"""A service with one of these names would hide that package, and so does without the exporter."""
_SDK = ("opentelemetry-sdk==1.46.2", "opentelemetry-semantic-conventions==0.67b2")
_CFFI = ("cffi==2.1.1", "pycparser==3.12 ; implementation_name != 'PyPy'")
_PASSWORDS = (
    "argon2-cffi==25.1.0",
    "argon2-cffi-bindings==26.2.0",
    *_CFFI,
)
_OIDC = ("cryptography==51.0.1", "pyjwt==2.15.1", *_CFFI)
_HTTP_CLIENT = ("httpcore2==2.18.2", "httpx2==2.18.2", "truststore==0.10.5")
_EVENT_TESTS = ("standardwebhooks==1.4.2",)
_IMPORTED = {
    "alembic",
    "argon2-cffi",
    "fastapi",
    "httpx2",
    "opentelemetry-api",
    "psycopg",
    "pydantic",
    "pyjwt",
    "sqlalchemy",
    "starlette",
    "uvicorn",
}
_TEST_TOOLS = {"httpx2", "hypothesis", "opentelemetry-sdk", "pytest", "standardwebhooks"}


@dataclass(frozen=True)
class Pins:
    running: tuple[str, ...]
    testing: tuple[str, ...]

    @property
    def dependencies(self) -> list[str]:
        """The requirements that the package uses itself. An application pins them."""
        own = [_with_extras(pin) for pin in self.running if name_of(pin) in _IMPORTED]
        exports = set(_EXPORTER) <= set(self.running)
        return [pin.replace("fastapi=", "fastapi[opentelemetry]=") for pin in own] if exports else own

    @property
    def tools(self) -> list[str]:
        """The requirements that the tests import."""
        return [pin for pin in self.testing if name_of(pin) in _TEST_TOOLS]


def name_of(pin: str) -> str:
    return pin.partition("==")[0]


def _with_extras(pin: str) -> str:
    return pin.replace("psycopg=", "psycopg[binary]=").replace("pyjwt=", "pyjwt[crypto]=")


def _sign_in_pins(module: Module) -> set[str]:
    return {*(_PASSWORDS if emit.has_passwords(module) else ()), *(_OIDC if module.claims else ())}


def pins_for(module: Module) -> Pins:
    if not module.is_service:
        return Pins((), REQUIREMENTS)
    running = (*_SERVICE, *_sign_in_pins(module))
    running += _HTTP_CLIENT if module.events else ()
    running += () if module.name.partition(".")[0].lower() in _EXPORTER_MODULES else (*_EXPORTER, *_SDK)
    testing = {*REQUIREMENTS, *_SDK, *_HTTP_CLIENT, *(_EVENT_TESTS if module.events else ())} - {*running}
    return Pins(tuple(sorted(running, key=name_of)), tuple(sorted(testing, key=name_of)))
