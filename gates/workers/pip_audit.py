"""pip-audit's auditor, over pins and advisories that the gate has gathered. It starts no pip and asks no service."""

import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from packaging.version import Version

from .reply import Reply, Request


def analyse(request: Request) -> Reply:
    # Importing pip_api starts pip to learn its version, which only the audit of an installed environment needs.
    vars(sys.modules.setdefault("pip_api", ModuleType("pip_api"))).setdefault("PIP_VERSION", "0")
    from pip_audit._audit import Auditor
    from pip_audit._dependency_source import DependencySource
    from pip_audit._service import Dependency, ResolvedDependency, VulnerabilityResult, VulnerabilityService

    pins = {ResolvedDependency(pin["name"], Version(pin["version"])): pin["advisories"] for pin in request["pins"]}
    results: dict[Dependency, list[VulnerabilityResult]] = {
        pin: [
            VulnerabilityResult.create(each["ids"], each["summary"], list(map(Version, each["fixes"])), None)
            for each in advisories
        ]
        for pin, advisories in pins.items()
    }

    class Pins(DependencySource):
        def collect(self) -> Iterator[Dependency]:
            return iter(pins)

        def fix(self, fix_version: object) -> None:
            raise NotImplementedError(fix_version)

    class Advisories(VulnerabilityService):
        def query(self, spec: Dependency) -> tuple[Dependency, list[VulnerabilityResult]]:
            return spec, results[spec]

    audited: dict[str, Any] = {
        f"{pin.name}=={pin.version}": [
            {
                "ids": [each.id, *sorted(each.aliases)],
                "summary": each.description,
                "fixes": list(map(str, each.fix_versions)),
            }
            for each in found
        ]
        for pin, found in Auditor(Advisories()).audit(Pins())
        if isinstance(pin, ResolvedDependency)
    }
    return Reply(data=audited)
