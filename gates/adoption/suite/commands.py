"""The simple commands that a CI job runs, also through the repository's scripts, and what each of them is for."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from .ci import Step, read_text

_DEPTH = 3
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.S)
_WRAPPER = re.compile(r"((uv|poetry|pdm|pipenv|hatch) run|coverage run)( --?(?!m )[\w-]+(=\S+)?| (?<=--group )\S+)* ")
_TESTS = re.compile(r"(python -m )?(pytest|unittest|tox|nox)\b|(python \S*manage\.py|django-admin) test\b|make test")
_PREPARES = re.compile(
    r"(python \S*manage\.py|django-admin) (migrate|collectstatic|compilemessages|createcachetable|loaddata)\b"
    r"|(python -m )?(alembic\b.* upgrade|flask\b.* (db upgrade|translate compile)|pybabel compile|aerich upgrade)\b"
    r"|python (?!-|\S*(setup|manage|get-pip|install-poetry)\.py)\S+\.py\b|(psql|createdb|mkdir) |cp \S+ \S*\.env$"
)


class Command(NamedTuple):
    words: list[str]
    """As it would be typed with the project's environment active."""
    folder: str
    variables: Mapping[str, str]

    @property
    def line(self) -> str:
        """A word with a variable in it keeps its meaning."""
        return " ".join(
            f'"{word}"' if re.fullmatch(r"[^\"`\\]*\$[^\"`\\]*", word) else shlex.quote(word) for word in self.words
        )

    @property
    def runs_tests(self) -> bool:
        return bool(_TESTS.match(self.line))

    @property
    def prepares(self) -> bool:
        return bool(_PREPARES.match(self.line)) and "${{" not in self.line and not {"|", "<", ">"} & {*self.words}

    def arguments_after(self, pattern: str) -> list[str] | None:
        """The rest of its words, if it starts with `pattern`."""
        start = re.match(rf"({pattern})( |$)", " ".join(self.words))
        return self.words[len(start[1].split()) :] if start else None


def read_commands(top: Path, step: Step, depth: int = _DEPTH) -> Iterator[Command]:
    folder, exported = posixpath.normpath(step.folder), dict(step.variables)
    for words in _split(step.script):
        own, words = _take_assignments(words)
        if not words:
            exported |= own
        elif words[0] == "cd" and words[1:]:
            folder = posixpath.normpath(posixpath.join(folder, words[1]))
        elif depth and (script := _script(top, folder, words)):
            yield from read_commands(top, Step(script, folder, exported | own), depth - 1)
        else:
            yield Command(words, folder, exported | own)


def _split(script: str) -> Iterator[list[str]]:
    for line in re.sub(r"\\\r?\n", " ", script).splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars="&;|<>")
        lexer.whitespace_split = True
        try:
            tokens = list(lexer)
        except ValueError:  # Its quote goes on in the next line.
            continue
        ends = [at for at, token in enumerate(tokens) if token in ("&&", ";", "||")]
        yield from (tokens[start + 1 : end] for start, end in zip([-1, *ends], [*ends, len(tokens)], strict=True))


def _take_assignments(words: list[str]) -> tuple[dict[str, str], list[str]]:
    variables, rest = {}, words[1:] if words[:1] in (["export"], ["env"]) else words
    while rest and _ASSIGNMENT.fullmatch(rest[0]):
        name, _, variables[name] = rest[0].partition("=")
        rest = rest[1:]
    while wrapper := _WRAPPER.match(" ".join(rest)):
        rest = rest[len(wrapper[0].split()) :]
    if rest and re.fullmatch(r"python[\d.]*", rest[0]):
        rest = rest[1:]
        return variables, ["python", *rest]
    return variables, ["python", *rest] if rest and (rest[0] == "-m" or rest[0].endswith(".py")) else rest


def _script(top: Path, folder: str, words: list[str]) -> str:
    """The text of the shell script that `words` run, if they run one."""
    is_shell = words[0] in ("bash", "sh", "source", ".")
    path = next((word for word in words[1:] if not word.startswith("-")), "") if is_shell else words[0]
    text = read_text(top, posixpath.join(folder, path)) if is_shell or "/" in path else ""
    return text if is_shell or re.match(r"#!.*sh\b", text) else ""
