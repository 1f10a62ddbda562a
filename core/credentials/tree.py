"""What every format is read into, and the named values in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise


@dataclass(frozen=True)
class Scalar:
    value: str
    start: int
    end: int
    quoted: bool = True
    joined: bool = False
    """It is a sum of literals, which is how a test marks a random value as made up."""

    @property
    def span(self) -> range:
        return range(self.start, self.end)


@dataclass
class Table:
    """A mapping whose keys may repeat."""

    items: list[tuple[str, "Node"]] = field(default_factory=list)


Node = Scalar | Table | list["Node"]


@dataclass(frozen=True)
class Field:
    name: str
    scalar: Scalar
    doubtful: bool = False
    """The name may not be this value's own, so only a random value counts."""
    within: tuple[str, ...] = ()
    """The keys that lead to it. A Kubernetes object adds its kind."""


_NAME_KEYS = {"name", "key", "parameterkey", "parametername", "optionname", "variable", "env", "id"}
_VALUE_KEYS = {"", "value", "default", "defaultvalue", "parametervalue", "currentvalue", "val", "string", "plaintext"}
_SETTING = re.compile(r"([\w.-]+)=(\S+)")
_CONNECTION = re.compile(r"(?:[\w ]+=[^;]*;\s*+)+(?:[\w ]+=[^;]*)?|(?:\w+=\S+ +)+\w+=\S+")
_URL_PASSWORD = re.compile(r"""://[^\s:/@"']{0,100}:([^\s/"]{1,200})@(?!(?:[\w.-]+\.)?example\b)[\w.-]+(?=[:/?]|$)""")


def fields(node: Node, name: str = "", within: tuple[str, ...] = ()) -> Iterator[Field]:
    match node:
        case Scalar():
            yield Field(name, node, within=within)
        case Table():
            yield from _table_fields(node, name, within)
        case list():
            for item in node:
                yield from fields(item, name, within)
            for option, value in pairwise(node):
                if isinstance(option, Scalar) and isinstance(value, Scalar) and option.value.startswith("--"):
                    yield Field(option.value, value, within=within)


def _table_fields(table: Table, name: str, within: tuple[str, ...]) -> Iterator[Field]:
    names = _words(table, _NAME_KEYS)
    within = (*within, name, *_words(table, {"kind"}))
    for key, item in table.items:
        if _normalise(key) in _VALUE_KEYS:
            # The value of a pair, or of a setting that has attributes.
            for each in (name, *names) if isinstance(item, Scalar) else names[:1] or [name]:
                yield from fields(item, each, within)
        else:
            yield from fields(item, key, within)


def _words(table: Table, keys: set[str]) -> list[str]:
    values = [item.value for key, item in table.items if isinstance(item, Scalar) and _normalise(key) in keys]
    return [value for value in values if " " not in value]


def _normalise(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "")


def inner_fields(scalar: Scalar, text: str) -> Iterator[Field]:
    """The settings inside one string: `NAME=value`, those of a connection string, and an address's password."""
    if len(scalar.value) <= 4000 and "\n" not in scalar.value:
        for name, part in _settings(scalar.value):
            yield Field(name, _part(scalar, part.strip("\"'"), text))
        for match in _URL_PASSWORD.finditer(scalar.value):
            yield Field("password", _part(scalar, match[1], text))


def _settings(value: str) -> Iterator[tuple[str, str]]:
    for each in re.split(r";\s*" if ";" in value else " +", value) if _CONNECTION.fullmatch(value) else [value]:
        # A query string is the patterns' to split.
        if (match := _SETTING.fullmatch(each)) and not re.search(r"&[a-z_]{2,}=", each):
            yield match[1], match[2]


def _part(scalar: Scalar, value: str, text: str) -> Scalar:
    start = text.rfind(value, scalar.start, scalar.end)
    if start < 0:  # It is spelt with escapes.
        return replace(scalar, value=value, quoted=False)
    return replace(scalar, value=value, start=start, end=start + len(value), quoted=False)
