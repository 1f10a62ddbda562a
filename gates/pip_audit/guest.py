"""The adapter to pip-audit: its auditor, over the gate's advisories. It starts no pip and asks no service."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import NamedTuple

from packaging.version import Version

from ..guest.reply import Reply, StaticJob


class Advisory(NamedTuple):
    """One vulnerability of one pin, under all its names."""

    ids: list[str]
    summary: str
    fixes: list[str]


@dataclass(frozen=True, kw_only=True)
class AuditJob(StaticJob[list[Advisory]]):
    tool = "pip-audit"
    pins: Mapping[str, list[Advisory]]
    """By `name==version`, as is the reply's data."""


def analyse(job: AuditJob) -> Reply[list[Advisory]]:
    # Importing pip_api starts pip to learn its version, which only the audit of an installed environment needs.
    vars(sys.modules.setdefault("pip_api", ModuleType("pip_api"))).setdefault("PIP_VERSION", "0")
    from pip_audit._audit import Auditor
    from pip_audit._dependency_source import DependencySource
    from pip_audit._service import Dependency, ResolvedDependency, VulnerabilityResult, VulnerabilityService
    from pip_audit._service.interface import VulnerabilityID

    results: dict[Dependency, list[VulnerabilityResult]] = {}
    for pin, advisories in job.pins.items():
        name, _, version = pin.partition("==")
        results[ResolvedDependency(name, Version(version))] = [
            VulnerabilityResult.create(
                list(map(VulnerabilityID, each.ids)), each.summary, list(map(Version, each.fixes)), None
            )
            for each in advisories
        ]

    class Pins(DependencySource):
        def collect(self) -> Iterator[Dependency]:
            return iter(results)

        def fix(self, fix_version: object) -> None:
            raise NotImplementedError(fix_version)

    class Advisories(VulnerabilityService):
        def query(self, spec: Dependency) -> tuple[Dependency, list[VulnerabilityResult]]:
            return spec, results[spec]

    audited = {
        f"{pin.name}=={pin.version}": [
            Advisory([each.id, *sorted(each.aliases)], each.description, list(map(str, each.fix_versions)))
            for each in found
        ]
        for pin, found in Auditor(Advisories()).audit(Pins())
        if isinstance(pin, ResolvedDependency)
    }
    return Reply(data=audited)
