"""What tox's settings say about the tests: the environment that all of its test environments start from."""

import configparser
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .declarations import Declarations, read_toml

_CONDITIONAL = re.compile(r"(?P<factors>[\w!{},.-]+):\s+(?P<line>.+)")
_REFERENCE = re.compile(r"\{\[([^]]+)\](\w+)\}")
_ROOT = re.compile(r"\{tox_?(?:inidir|root)\}(/|\{/\})?")


class ToxEnvironment(NamedTuple):
    dependencies: list[str]
    """Lines of a requirements file."""
    variables: dict[str, str]
    commands: list[str]


def read_tox(declared: Declarations) -> ToxEnvironment:
    lists = _from_toml(declared) or _from_ini(declared)

    def lines(*keys: str) -> list[str]:
        return [_ROOT.sub(lambda root: "" if root[1] else ".", line) for key in keys for line in lists.get(key, [])]

    def unconditional(*keys: str) -> list[str]:
        return [line for line in lines(*keys) if not _CONDITIONAL.fullmatch(line)]

    pairs = (line.partition("=") for line in unconditional("setenv", "set_env"))
    return ToxEnvironment(
        [line for line in dict.fromkeys(_dependencies(lines("deps"))) if "{" not in line],
        {name.strip(): value.strip() for name, equals, value in pairs if equals and "{" not in value},
        [re.sub(r"\{posargs:?([^}]*)\}", r"\1", line) for line in unconditional("commands_pre", "commands")],
    )


def _dependencies(lines: list[str]) -> Iterator[str]:
    """Of a matrix such as `django42: Django~=4.2.0`, the package in any version. Other conditions do not hold."""
    for line in lines:
        if not (conditional := _CONDITIONAL.fullmatch(line)):
            yield line
        elif (name := re.match(r"[\w.-]+(?=$|[\s<>=~!\[])", conditional["line"])) and any(
            name[0].lower().startswith(factor) and factor != "py"
            for factor in re.findall(r"([a-z]{2,})[\d{]", conditional["factors"])
        ):
            yield name[0]


def _from_toml(declared: Declarations) -> dict[str, list[str]]:
    table = read_toml(declared.root, "tox.toml").get("env_run_base") or declared.get("tool.tox.env_run_base", {})
    return {key: list(_lines(value)) for key, value in table.items()}


def _lines(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from (f"{name}={text}" for name, text in value.items() if isinstance(text, str))
    elif isinstance(value, list):
        for each in value:
            if isinstance(each, list):
                yield shlex.join(word for word in each if isinstance(word, str))
            elif isinstance(each, str):
                yield each


def _from_ini(declared: Declarations) -> dict[str, list[str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=["#"])
    try:
        parser.read([declared.root / "setup.cfg", declared.root / "tox.ini"], encoding="utf-8-sig")
        parser.read_string(declared.get("tool.tox.legacy_tox_ini", ""))
    except (configparser.Error, ValueError):
        return {}  # tox cannot read it either.

    def resolve(text: str) -> str:
        return _REFERENCE.sub(lambda named: parser.get(named[1], named[2], fallback=""), text).replace("\\\n", " ")

    section = parser["testenv"] if parser.has_section("testenv") else {}
    return {key: [line.strip() for line in resolve(text).splitlines() if line.strip()] for key, text in section.items()}
