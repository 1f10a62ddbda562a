"""Keeping secrets out of what the other gates say: a type error quotes a literal, and a mutant's diff its line."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...core.findings import Finding
from ...core.masking import MASK, Mask
from ...project.model import Project
from ...project.secrets import learn_files, learn_project, without_secrets
from ..results import GateResult

SCANNER = "semgrep"
_ONE_FILE_AT_A_TIME = {SCANNER, "bandit", "radon", "vulture", "griffe", "deptry", "pip-audit"}
"""These quote only the file that they name. Types and tests carry a value from any file to any other."""
# Beyond what is recognised as a secret. Nothing is put back into a check's report, so these may mask too much.
_LITERAL = re.compile(r"""["']([^\s"']{6,})(?=["'])""")
_CREDENTIAL = re.compile(r"(?i)passw|secret|token|credential|(api|access|private|signing)_?key")
_WORDS = re.compile(r"[A-Za-z_./:{}-]+")
_RANDOM = re.compile(r"(?=(?:\D*\d){3})(?=.*[A-Za-z])[\w+/=-]{20,}")
_URL_PASSWORD = re.compile(r"(?<=://)[^\s/@:]+:[^\s/@]+(?=@)")


def redact(
    results: Mapping[str, GateResult], projects: Sequence[Project], *, cached: bool = True
) -> dict[str, GateResult]:
    """`projects` are the checked tree and then, if there is one, its base."""
    holders = {each.path for each in results[SCANNER].findings if each.line} if SCANNER in results else set()
    mask = _learn_secrets(results, projects, cached=cached)
    mask.notice(dict(results), without_secrets() if cached else None)
    return {name: _redact_result(result, mask, holders) for name, result in results.items()}


def _learn_secrets(results: Mapping[str, GateResult], projects: Sequence[Project], *, cached: bool) -> Mask:
    """The scanner names the files that hold a secret. If it has not read them all, they are read here."""
    mask, quoted = Mask(), {each.path for result in results.values() for each in (*result.findings, *result.unchecked)}
    is_scanned = SCANNER in results and results[SCANNER].status in ("passed", "failed")
    for project in projects:
        if _may_quote_any_file(results) and (_has_unscanned_files(project) or not is_scanned):
            learn_project(mask, project, cached=cached)
        learn_files(mask, project.root, quoted.intersection(project.files), cached=cached, selection="quoted")
        for path in quoted.intersection(project.sources):
            for value in find_suspects((project.root / path).read_text("utf-8-sig", "replace")):
                mask.suspect(value)
    return mask


def _has_unscanned_files(project: Project) -> bool:
    return bool(project.manifest.sources or project.above)


def _may_quote_any_file(results: Mapping[str, GateResult]) -> bool:
    others = (result for name, result in results.items() if name not in _ONE_FILE_AT_A_TIME)
    return any(result.findings or result.status in ("failed", "error") for result in others)


def mask_source(source: str, holders: Iterable[Path] = ()) -> str:
    """`source` with stars in place of what may be a secret, or is one in the files `holders`. No column moves."""
    mask = Mask()
    for file in holders:
        learn_files(mask, file.parent, [file.name], cached=False)
    for value in [*mask.secrets_in(source), *find_suspects(source)]:
        source = source.replace(value, "*" * len(value))
    return source


def find_suspects(source: str) -> Iterator[str]:
    for line in source.split("\n"):
        is_named = bool(_CREDENTIAL.search(line))
        for value in _LITERAL.findall(line):
            if "://" in value:
                yield from filter(_RANDOM.fullmatch, re.split("[/?&=]", value) if is_named else ())
            elif _RANDOM.fullmatch(value) or (is_named and not _WORDS.fullmatch(value)):
                yield value


def _redact_result(result: GateResult, mask: Mask, holders: set[str]) -> GateResult:
    def erase(text: str) -> str:
        return _URL_PASSWORD.sub(MASK, mask.erase(text))

    def redact_finding(finding: Finding) -> Finding:
        withheld = finding.detail and finding.path in holders
        detail = "(not shown: this file holds a secret)" if withheld else erase(finding.detail)
        return replace(finding, message=erase(finding.message), help=erase(finding.help), detail=detail)

    return replace(
        result,
        reason=erase(result.reason),
        findings=tuple(map(redact_finding, result.findings)),
        unchecked=tuple(map(redact_finding, result.unchecked)),
        facts=mask.erase(json.loads(json.dumps(dict(result.facts)))),  # As the cache would give them.
    )
