"""The gates' policy. A project may set all of it; with a base, the base's values hold."""

from datetime import date
from typing import Literal, Self

from pathspec import GitIgnoreSpec
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator


class Waiver(BaseModel):
    """Lets the findings pass that match every field that is given."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    gate: str = ""
    code: str = ""
    path: str = ""
    """A gitignore-style pattern."""
    symbol: str = ""
    mentions: str = ""
    """Text in the finding's message or detail, such as an advisory's id."""
    reason: str = Field(min_length=1)
    expires: date | None = None
    """The last day on which the waiver holds."""

    @field_validator("path")
    @classmethod
    def is_a_pattern(cls, path: str) -> str:
        GitIgnoreSpec.from_lines([path])
        return path

    @model_validator(mode="after")
    def is_narrower_than_a_gate(self) -> Self:
        if not (self.code or self.path or self.symbol or self.mentions):
            raise ValueError("give `code`, `path`, `symbol` or `mentions`; to leave out a whole gate, use `skip`")
        return self


class CheckSettings(BaseModel):
    strict: bool = False
    application: bool = False
    """No other code imports the project, so it has no public API for griffe to guard."""
    max_complexity: int = Field(default=10, ge=1)
    max_complexity_growth: int = Field(default=0, ge=0)
    """How much one change may add to a function of the base, where that takes it past `max_complexity`."""
    max_complexity_ceiling: int | None = Field(default=None, ge=1)
    """No growth may take a function past this. By default it is twice `max_complexity`."""
    min_mutation_score: float = Field(default=70, ge=0, le=100)
    max_new_survivors: int = Field(default=0, ge=0)
    """How many survivors an edit of tested functions may add, whatever its score."""
    mutate: tuple[str, ...] = ()
    """Gitignore-style patterns for the files to mutate. Empty means all shipped code."""
    mutation_tests: tuple[str, ...] = ()
    """Arguments for pytest that choose the tests which mutation runs. Empty means those of `tests`."""
    mutation_slow_tests: tuple[str, ...] = ()
    """Globs for the ids of tests, the slowest first, that a mutant meets only if no other test or the score demands."""
    tests: tuple[str, ...] = ()
    """Arguments for pytest that choose the tests which a check runs. Empty means the whole suite."""
    build: Literal["auto", "always", "never"] = "auto"
    """When the project's build backend is run before its tests. `auto` is when it does more than copy files."""
    gate_timeout: float = Field(default=3600, gt=0, le=7 * 24 * 3600)
    """Seconds that one gate may take."""
    proof_seconds: float = Field(default=5, gt=0)
    """CrossHair's budget for one condition."""
    skip: tuple[str, ...] = ()
    """Gates that run only when `--only` names them."""
    waivers: tuple[Waiver, ...] = ()

    @property
    def complexity_ceiling(self) -> int:
        return self.max_complexity_ceiling or 2 * self.max_complexity
