import json

from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from forge.compiler.dependencies import REQUIREMENTS, Pins
from forge.compiler.stages.sbom import sbom
from support.command import write


def graph_of(folder, needed, pins):
    declared = (
        f'[project]\nname = "shop"\nversion = "1"\ndependencies = {needed}\n[dependency-groups]\ndev = ["pytest"]\n'
    )
    write(folder, {"pyproject.toml": declared, "requirements-dev.txt": "\n".join([*pins.running, *pins.testing])})
    text = sbom(folder, pins, is_application=True)
    document = json.loads(text)
    assert JsonStrictValidator(SchemaVersion.from_version(document["specVersion"])).validate_str(text) is None
    names = {each["bom-ref"]: each["name"] for each in [*document["components"], document["metadata"]["component"]]}
    return {names[each["ref"]]: {names[ref] for ref in each["dependsOn"]} for each in document["dependencies"]}


def test_the_sbom_says_what_depends_on_what(tmp_path):
    graph = graph_of(tmp_path, [], Pins((), REQUIREMENTS))
    assert graph["shop"] == {"pytest"}
    assert graph["pytest"] == {"colorama", "iniconfig", "packaging", "pluggy", "pygments"}
    assert graph["hypothesis"] == {"sortedcontainers"}, "pytest is only for one of its extras"
    assert "colorama" not in graph, "another platform's package is unknown, and not known to need nothing"


def test_an_extra_that_is_asked_for_adds_its_needs(tmp_path):
    graph = graph_of(tmp_path, ["hypothesis[pytest]"], Pins((), REQUIREMENTS))
    assert graph["hypothesis"] == {"pytest", "sortedcontainers"}
