"""A project's software bill of materials, in CycloneDX."""

import json
import subprocess
import sys
import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ...core.errors import ServiceError
from ...core.text import tail
from ...project.providers import distributions_in
from ...sandbox.environments import build_environment
from ...sandbox.interpreters import find_python
from ..dependencies import REQUIRES_PYTHON, Pins, name_of

SBOM = "sbom.cdx.json"
_ROOT = ""


def sbom(root: Path, pins: Pins, *, is_application: bool) -> str:
    kind = "application" if is_application else "library"
    options = ["--pyproject=pyproject.toml", f"--mc-type={kind}", "--output-reproducible", "--no-validate"]
    argv = [sys.executable, "-I", "-m", "cyclonedx_py", "requirements", *options, "requirements-dev.txt"]
    done = subprocess.run(argv, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        raise ServiceError(f"cyclonedx-bom could not write the SBOM:\n{tail(done.stderr)}")
    document = json.loads(done.stdout)
    for number, component in enumerate(document["components"], 1):
        # The tool names a component after its line, and at random where two files share one. An approval needs the
        # same text each time.
        component["bom-ref"] = f"component-{number}"
        # "excluded" is CycloneDX's word for what only the tests need.
        component["scope"] = "required" if component["name"] in map(name_of, pins.running) else "excluded"
        # A requirements file does not say which index serves it; the tool assumes one.
        component.pop("externalReferences", None)
    document["dependencies"] = _dependencies(document, _graph(_requirements(root, pins)))
    return json.dumps(document, indent=2) + "\n"


def _requirements(root: Path, pins: Pins) -> dict[str, list[Requirement]]:
    """By package, from the environment that the project's tests run in."""
    installed = build_environment(find_python(REQUIRES_PYTHON), (*pins.running, *pins.testing))
    declared = tomllib.loads((root / "pyproject.toml").read_text("utf-8-sig"))
    own = [*declared["project"].get("dependencies", ()), *declared.get("dependency-groups", {}).get("dev", ())]
    lines = {
        str(canonicalize_name(each.name)): each.requires or [] for each in distributions_in(installed.site_packages)
    }
    lines[_ROOT] = [line for line in own if isinstance(line, str)]
    return {name: list(map(Requirement, each)) for name, each in lines.items()}


def _graph(requirements: Mapping[str, Sequence[Requirement]]) -> dict[str, set[str]]:
    """What each package needs on any platform, with the extras that some other asks of it."""
    graph: dict[str, set[str]] = defaultdict(set)
    asked = [(name, "") for name in requirements]
    for name, extra in asked:
        needed = [each for each in requirements.get(name, ()) if _is_for(each, extra)]
        graph[name].update(canonicalize_name(each.name) for each in needed)
        more = {(canonicalize_name(each.name), canonicalize_name(one)) for each in needed for one in each.extras}
        asked += more.difference(asked)
    return {name: graph[name] for name in requirements}


def _is_for(requirement: Requirement, extra: str) -> bool:
    marker = str(requirement.marker)
    return f'extra == "{extra}"' in marker if extra else "extra ==" not in marker


def _dependencies(document: Mapping[str, Any], graph: Mapping[str, set[str]]) -> list[dict[str, Any]]:
    """Another platform's package was not installed, so it has no entry, which in CycloneDX means unknown."""
    refs = {str(canonicalize_name(each["name"])): each["bom-ref"] for each in document["components"]}
    refs[_ROOT] = document["metadata"]["component"]["bom-ref"]
    return [
        {"ref": refs[name], "dependsOn": [refs[each] for each in sorted(graph[name] & refs.keys() - {name})]}
        for name in sorted(graph.keys() & refs.keys())
    ]
