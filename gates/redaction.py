"""Keeping secrets out of what the other gates say: a type error quotes a literal, and a mutant's diff its line."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..core.findings import Finding
from .project import Project
from .results import GateResult

SCANNER = "semgrep"
_MASK = "[secret]"
_SHORTEST = 6
_START = 12
"""Tools cut long literals short, so this much of a secret's start is masked with whatever follows it."""
# The scanner may have been skipped, and it never sees the base. These stand in for it, and may mask too much.
_LITERAL = re.compile(r"""["']([^\s"']{6,})(?=["'])""")
_CREDENTIAL = re.compile(r"(?i)passw|secret|token|credential|(api|access|private|signing)_?key")
_WORDS = re.compile(r"[A-Za-z_./:{}-]+")
_RANDOM = re.compile(r"(?=(?:\D*\d){3})(?=.*[A-Za-z])[\w+/=-]{20,}")
_URL_PASSWORD = r"(?<=://)[^\s/@:]+:[^\s/@]+(?=@)"


def redact(results: Mapping[str, GateResult], projects: Sequence[Project]) -> dict[str, GateResult]:
    """`projects` are the checked tree and then, if there is one, its base."""
    found = [each for each in results[SCANNER].findings if each.line] if SCANNER in results else []
    values = {_value(projects[0], finding) for finding in found} | set(_quotable_suspects(results, projects))
    mask = _Mask(values, {finding.path for finding in found})
    return {name: mask.result(result) for name, result in results.items()}


def _quotable_suspects(results: Mapping[str, GateResult], projects: Sequence[Project]) -> Iterator[str]:
    quoted = {finding.path for result in results.values() for finding in result.findings}
    for project in projects:
        for path in quoted.intersection(project.judged):
            yield from _suspects(_text(project, path))


def starred(source: str) -> str:
    """`source` with stars in place of what may be a secret. Every column stays where it was."""
    for value in _suspects(source):
        source = source.replace(value, "*" * len(value))
    return source


def _text(project: Project, path: str) -> str:
    return (project.root / path).read_text("utf-8-sig", "replace") if path in project.files else ""


def _value(project: Project, finding: Finding) -> str:
    line = "".join(_text(project, finding.path).split("\n")[finding.line - 1 : finding.line])
    return line[max(finding.column - 1, 0) :][: finding.width]


def _suspects(source: str) -> Iterator[str]:
    for line in source.split("\n"):
        is_named = bool(_CREDENTIAL.search(line))
        for value in _LITERAL.findall(line):
            if _RANDOM.fullmatch(value) or (is_named and not _WORDS.fullmatch(value)):
                yield value


class _Mask:
    def __init__(self, values: set[str], paths: set[str]) -> None:
        usable = sorted((value for value in values if len(value) >= _SHORTEST), key=len, reverse=True)
        starts = [rf"{re.escape(value[:_START])}[^\s\"']*" for value in usable if len(value) > 2 * _START]
        # Mutants change a string's case.
        self._pattern = re.compile("|".join([*map(re.escape, usable), *starts, _URL_PASSWORD]), re.IGNORECASE)
        self._paths = paths

    def result(self, result: GateResult) -> GateResult:
        return replace(
            result,
            reason=self._within(result.reason),
            findings=tuple(map(self._finding, result.findings)),
            unchecked=tuple(map(self._finding, result.unchecked)),
            facts=self._within(dict(result.facts)),
        )

    def _finding(self, finding: Finding) -> Finding:
        withheld = finding.detail and finding.path in self._paths
        detail = "(not shown: this file holds a secret)" if withheld else self._within(finding.detail)
        return replace(finding, message=self._within(finding.message), help=self._within(finding.help), detail=detail)

    def _within(self, value: Any) -> Any:
        match value:
            case str():
                return self._pattern.sub(_MASK, value)
            case dict():
                return {key: self._within(item) for key, item in value.items()}
            case list() | tuple():
                return list(map(self._within, value))
        return value
