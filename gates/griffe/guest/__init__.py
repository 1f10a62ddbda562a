"""The griffe gate's step in the sandbox, and its job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...guest.reply import StaticJob


class DeclaredField(NamedTuple):
    name: str
    type: str
    default: str | None


class Declared(NamedTuple):
    """An operation, a record or an error of a rules file."""

    name: str
    signature: str
    line: int
    fields: Sequence[DeclaredField] = ()
    returns: str = ""


class DeclaredRoute(NamedTuple):
    address: str
    status: int
    parameters: list[str]
    line: int


class RulesFile(NamedTuple):
    path: str
    module: str
    aliases: Mapping[str, str]
    operations: Sequence[Declared]
    records: Sequence[Declared]
    errors: Sequence[Declared]
    routes: Sequence[DeclaredRoute]
    enums: Sequence[Declared] = ()
    """The fields of each are its members."""


@dataclass(frozen=True, kw_only=True)
class GriffeJob(StaticJob[None]):
    """Its data names the base's files that could not be read."""

    step, tool = ".scan", "griffe"
    modules: Mapping[str, str]
    rules: Sequence[RulesFile]
    base_root: str
    """Empty if there is no base."""
    base_modules: Mapping[str, str]
