"""How a project's tests are run: by which runner, with which variables and services, and after which commands."""

import re
from typing import Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator

ServiceName = Literal["postgresql", "redis"]

_ADDRESSES: dict[ServiceName, dict[str, str]] = {
    "postgresql": {
        "DATABASE_URL": "${PGHOST}:${PGPORT}",
        "PGHOST": "",
        "PGHOSTADDR": "",
        "PGPORT": "",
        "PGSERVICE": "",
    },
    "redis": {"REDIS_URL": "${REDIS_HOST}:${REDIS_PORT}", "REDIS_HOST": "", "REDIS_PORT": ""},
}
"""The variables that say where a service is, each with what a project's own value must hold, if it may give one."""


class SuiteSettings(BaseModel):
    test_runner: Literal["auto", "pytest", "unittest", "django"] = "auto"
    test_dependencies: tuple[str, ...] = ()
    """Lines of a requirements file. Like other dependencies, they are read from each tree's own pyproject.toml."""
    test_services: tuple[ServiceName, ...] = ()
    test_env: dict[str, str] = Field(default_factory=dict)
    """`${NAME}` in a value stands for a variable of the sandbox, and never for one of the user's."""
    test_prepare: tuple[str, ...] = ()
    """Shell commands that run in the sandbox before the tests."""

    @field_validator("test_env", mode="before")
    @classmethod
    def spell_values(cls, table: object) -> object:
        """Numbers and truth values may go without quotes."""
        if not isinstance(table, dict):
            return table
        return {name: str(value).lower() if isinstance(value, int | float) else value for name, value in table.items()}

    @field_validator("test_env")
    @classmethod
    def are_variables(cls, table: dict[str, str]) -> dict[str, str]:
        for name, value in table.items():
            if not re.fullmatch(r"[^=\s\0]+", name) or "\0" in value:
                raise ValueError(f"{name!r} cannot be set as a variable")
        return table

    @field_validator("test_services", "test_prepare", mode="before")
    @classmethod
    def accept_one(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @model_validator(mode="after")
    def names_no_other_server(self) -> Self:
        for service in self.test_services:
            for name in _ADDRESSES[service].keys() & self.test_env.keys():
                value, own = self.test_env[name], _ADDRESSES[service][name]
                if not (own and (own in value or value.startswith(f"${{{name}}}"))):
                    way_out = f", or write its address as `{own}`" if own else ""
                    raise ValueError(f"`test-services` sets {name}, so leave it out of `test-env`{way_out}")
        return self

    def suite_key(self) -> object:
        """For the key of whatever is kept from a run of the tests."""
        return self.model_dump(mode="json", include=set(SuiteSettings.model_fields))
