"""One OSV record, as far as Forge reads it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Protocol

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from pydantic import BaseModel, Field

SEVERITIES = ("NONE", "LOW", "MEDIUM", "HIGH", "CRITICAL")


class _Score(BaseModel):
    type: str = ""
    score: str = ""


class _Package(BaseModel):
    ecosystem: str = ""
    name: str = ""


class _Range(BaseModel):
    type: str = ""
    events: list[dict[str, str]] = []

    def holds(self, version: Version) -> bool:
        """A bound that is no version might be anywhere, so the range then counts as holding."""
        try:
            events = sorted((_bound(kind, text), kind) for event in self.events for kind, text in event.items())
        except InvalidVersion:
            return True
        passed = [kind for (at, after), kind in events if (at, after) <= (version, 1)]
        return passed[-1:] == ["introduced"]


class _Affected(BaseModel):
    package: _Package = _Package()
    ranges: list[_Range] = []
    versions: list[str] = []
    severity: list[_Score] = []

    @property
    def releases(self) -> list[_Range]:
        return [each for each in self.ranges if each.type in {"ECOSYSTEM", "SEMVER"}]

    def holds(self, version: Version) -> bool:
        if version in _versions(self.versions):
            return True
        # A list of versions was made from the ranges, and says more than a bound that cannot be read.
        bounds = [text for each in self.releases for event in each.events for text in event.values()]
        if self.versions and len(bounds) != len(list(_versions(bounds))):
            return False
        return any(each.holds(version) for each in self.releases) or not (self.versions or self.releases)


class Record(BaseModel):
    id: str
    schema_version: str = Field(default="1", pattern=r"^1(\.|$)")
    modified: str = ""
    withdrawn: str | None = None
    aliases: list[str] | None = None
    summary: str = ""
    details: str = ""
    severity: list[_Score] | None = None
    affected: list[_Affected] | None = None
    database_specific: dict[str, object] | None = None

    @property
    def ids(self) -> set[str]:
        return {self.id, *(self.aliases or ())}

    @property
    def packages(self) -> set[str]:
        entries = self.affected or ()
        return {canonicalize_name(each.package.name) for each in entries if each.package.ecosystem == "PyPI"}

    def affects(self, name: str, version: Version) -> bool:
        return any(entry.holds(version) for entry in self._about(name))

    def fixes(self, name: str, version: Version) -> list[Version]:
        events = (event for entry in self._about(name) for each in entry.releases for event in each.events)
        return sorted(fix for fix in _versions(event.get("fixed", "") for event in events) if fix > version)

    def ratings(self, name: str) -> Iterator[str]:
        """Every severity that the record gives, by a CVSS vector or in a word."""
        scores = [*(self.severity or ()), *(score for entry in self._about(name) for score in entry.severity)]
        words = [*map(_rate, scores), str((self.database_specific or {}).get("severity") or "").upper()]
        return (word for word in (word.replace("MODERATE", "MEDIUM") for word in words) if word in SEVERITIES)

    def _about(self, name: str) -> Iterator[_Affected]:
        for entry in self.affected or ():
            if entry.package.ecosystem == "PyPI" and canonicalize_name(entry.package.name) == name:
                yield entry


class AdvisorySource(Protocol):
    @property
    def description(self) -> str: ...

    def affecting(self, name: str, version: Version) -> list[Record]: ...

    def named(self, id: str) -> Record | None: ...


def _bound(kind: str, text: str) -> tuple[Version, int]:
    """Where an event takes effect. At one version, a range closes before the next opens, and `last_affected` after."""
    lowest = kind == "introduced" and text == "0"
    return Version("0.dev0" if lowest else text), {"introduced": 1, "last_affected": 2}.get(kind, 0)


def _versions(texts: Iterable[str]) -> Iterator[Version]:
    for text in texts:
        with suppress(InvalidVersion):
            yield Version(text)


def _rate(score: _Score) -> str:
    from cvss import CVSS2, CVSS3, CVSS4, CVSSError

    calculator = {"CVSS_V2": CVSS2, "CVSS_V3": CVSS3, "CVSS_V4": CVSS4}.get(score.type)
    with suppress(CVSSError):
        return calculator(score.score).severities()[0].upper() if calculator else ""
    return ""
