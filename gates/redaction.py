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
_NAMED = re.compile(r"""(?i)(?:passw|secret|token|key|credential)[^\n"']{0,40}?["']?\s*[:=]\s*b?["']([^"'\n]{8,})""")
_RANDOM = re.compile(r"""["']((?=\S{0,40}\d)(?=\S{0,40}[A-Z])[\w+/=-]{20,})["']""")


def redact(results: Mapping[str, GateResult], projects: Sequence[Project]) -> dict[str, GateResult]:
    """`projects` are the checked tree and then, if there is one, its base."""
    found = [each for each in results[SCANNER].findings if each.line] if SCANNER in results else []
    quoted = {finding.path for result in results.values() for finding in result.findings}
    values = {_value(projects[0], finding) for finding in found}
    values.update(*(_suspects(project, quoted) for project in projects))
    mask = _Mask(values, {finding.path for finding in found})
    return {name: mask.result(result) for name, result in results.items()}


def _text(project: Project, path: str) -> str:
    return (project.root / path).read_text("utf-8-sig", "replace") if path in project.files else ""


def _value(project: Project, finding: Finding) -> str:
    if not finding.path.endswith(".py"):
        return ""
    line = "".join(_text(project, finding.path).split("\n")[finding.line - 1 : finding.line])
    return line[max(finding.column - 1, 0) :][: finding.width]


def _suspects(project: Project, paths: set[str]) -> Iterator[str]:
    for text in (_text(project, path) for path in paths if path.endswith(".py")):
        yield from _RANDOM.findall(text)
        yield from (value for value in _NAMED.findall(text) if not re.fullmatch(r"[A-Za-z_. -]+", value))


class _Mask:
    def __init__(self, values: set[str], paths: set[str]) -> None:
        usable = sorted((value for value in values if len(value) >= _SHORTEST), key=len, reverse=True)
        starts = [rf"{re.escape(value[:_START])}[^\s\"']*" for value in usable if len(value) > 2 * _START]
        # Mutants change a string's case.
        self._pattern = re.compile("|".join([*map(re.escape, usable), *starts]) or "(?!)", re.IGNORECASE)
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
