"""Reading settings that stand one to a line: .env, INI, properties, shell, Dockerfiles, and whatever did not parse."""

import re
from collections.abc import Iterator
from typing import Literal

from .tree import Field, Scalar

Dialect = Literal["settings", "shell", "code", "unknown"]
"""Without quotes, a value runs to the line's end in settings, is one word in a shell, and is no literal in code."""

_SETTING = re.compile(
    r"""(?mx) ^(?P<indent>[ \t]*+) (?:[-+\#;]\ *)?
    (?: (?:export|ENV|ARG|set|readonly|declare\ -\w+|const|let|var|val|final|static|private|public|String)\ + )*+
    ["'$]? (?P<name>[\w.:/@-]{1,100}?) ["']?
    (?: [ \t]*+ (?::=|\?=|=>|=|:(?!\S)|:(?=["'])) [ \t]*+ | (?P<block>[ \t]++"(?P<label>[\w-]+)"\ *\{) )
    (?P<rest>[^\r\n]*)
    """
)
_SPACED = re.compile(r"(?m)^[ \t]*(?:ENV[ \t]+)?(?P<name>[\w.-]{1,100})[ \t]+(?P<value>[^\s=:]\S*?);?[ \t]*\r?$")
_QUOTED = re.compile(r"""(?:"((?:[^"\\]|\\.)*+)"|'([^']*)')(?=[ \t]*(?:[,;\\]|\#|//|$))""")
_COMMENT = re.compile(r"(?:^|\s+)(?:#|;\s).*")
_BLOCK = re.compile(r"[|>][-+\d]*")


def read_lines(text: str, dialect: Dialect) -> Iterator[Field]:
    yield from _assignments(text, dialect)
    if dialect in ("settings", "shell"):
        for line in _SPACED.finditer(text):
            value = line["value"].strip("\"'")
            start = line.start("value") + line["value"].find(value)
            yield Field(line["name"], Scalar(value, start, start + len(value), quoted=False))


def _assignments(text: str, dialect: Dialect) -> Iterator[Field]:
    subject = ""
    for line in _SETTING.finditer(text):
        name, scalar = line["name"], _value(line, dialect)
        if line["label"]:
            subject = line["label"]
        elif not scalar:
            continue
        elif name.lower() in ("name", "key"):
            subject = "" if " " in scalar.value else scalar.value
        elif name.lower() in ("value", "default"):
            yield Field(subject, scalar)
            subject = ""
        else:
            yield Field(name, scalar, doubtful=dialect == "unknown" and not scalar.quoted)


def _value(line: re.Match[str], dialect: Dialect) -> Scalar | None:
    rest, start = line["rest"], line.start("rest")
    if quoted := _QUOTED.match(rest):
        group = quoted.lastindex or 0
        return Scalar(quoted[group], start + quoted.start(group), start + quoted.end(group))
    value = _COMMENT.sub("", rest).rstrip()
    if dialect == "code":
        return None
    if _BLOCK.fullmatch(value) or (not value and dialect == "settings"):
        return _continuation(line)
    if dialect == "shell" and not value.startswith(("$", "`")):
        value = value.partition(" ")[0]
    return Scalar(value, start, start + len(value), quoted=False)


def _continuation(line: re.Match[str]) -> Scalar | None:
    """A value on the next line, further in, that is not itself a setting."""
    below = re.compile(rf"\r?\n{line['indent']}[ \t]+([^\s#;]\S*)(?<!:)[ \t]*(?=\r?\n|$)").match(
        line.string, line.end()
    )
    return Scalar(below[1], *below.span(1), quoted=False) if below else None
