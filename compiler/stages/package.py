"""A new project's files, seen to build into a wheel that passes the tests."""

import re
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from ...core.errors import BlockedError, ServiceError
from ...core.suite_settings import SuiteSettings
from ...core.text import count, tail
from ...rules import emit
from ...rules.model import Module
from ...rules.state import is_command
from ...sandbox import installer
from ..build import Build
from ..dependencies import REQUIRES_PYTHON, Pins, pins_for
from ..formatters import LINE_LENGTH, formatted
from ..green_runs import GreenRun
from ..results import CheckedRules, Listing
from ..runs import tree
from ..runs.session import Progress, Session
from ..scaffold import TEMPLATES
from ..testing import environment_for, run_tests
from .gate import check_types_ahead
from .sbom import SBOM, sbom

_MANY = 50
"""The tests of so many rules take as long as pyright, as those of a service do, so the two run side by side."""


def package(session: Session, rules: CheckedRules, build: Build) -> tree.Files:
    inputs = [build.rules_text, build.tests, build.functions, build.guarded]
    return publish_listing(session, session.stage("project", inputs, partial(_package, session, rules, build)))


def publish_listing(session: Session, files: tree.Files) -> tree.Files:
    code = {path: text for path, text in files.items() if path.startswith("src/") and text}
    session.publish(Listing(code, {path: text for path, text in files.items() if path.startswith("tests/")}))
    return files


def code_and_tests(session: Session, build: Build, functions: Mapping[str, str]) -> dict[str, str]:
    """Enough of the project to test and prove it, with `functions` in place of the build's own."""
    module = build.module
    package = emit.package(module, {**build.functions, **functions}, guarded=build.guarded)
    return {
        **formatted(package, module.name, session.scratch),
        **build.tests,
        f"rules/{module.name}.rules": build.rules_text,
        "pyproject.toml": _render("pyproject.toml", build),
    }


def readme(rules: CheckedRules) -> str:
    commands = [each.name for each in rules.module.operations if is_command(rules.module, each)]
    name = "service-README.md" if rules.module.is_service else "README.md"
    return render(name, rules.module, pins_for(rules.module), operations=rules.operations, commands=commands)


def plain_files(session: Session, build: Build) -> dict[str, str]:
    """All but the README, the migrations and the SBOM."""
    files = code_and_tests(session, build, {}) | {
        "requirements.txt": _render("requirements.txt", build),
        "requirements-dev.txt": _render("requirements-dev.txt", build),
        ".gitignore": _render("gitignore", build),
        ".gitattributes": _render("gitattributes", build),
    }
    return files | {name: _render(name, build) for name in ("Dockerfile", "compose.yaml") if build.module.is_service}


def _package(session: Session, rules: CheckedRules, build: Build, progress: Progress) -> dict[str, str]:
    files, pins = plain_files(session, build) | {"README.md": readme(rules)}, pins_for(build.module)
    if build.module.is_service and (first := emit.migration(None, build.module, 1)):
        files |= formatted({first.path: first.source}, build.module.name, session.scratch)
    with session.staged(files) as root, ThreadPoolExecutor(2) as pool:
        if build.module.is_service or len(rules.rules) >= _MANY:
            pool.submit(check_types_ahead, session, root)
        listed = pool.submit(sbom, root, pins, is_application=build.module.is_service)
        passed = test_wheel(session, root, [rule.test for rule in rules.rules], pins)
        progress.summary = f"the wheel builds and passes {count(len(passed), 'test')}"
        files |= {SBOM: listed.result()}
    environment = environment_for(session, (*pins.running, *pins.testing))
    GreenRun(tree.hashes(files), environment, SuiteSettings(), session.sandbox.name).keep(passed)
    return files


def _render(name: str, build: Build) -> str:
    return render(name, build.module, pins_for(build.module))


def render(name: str, module: Module, pins: Pins, **values: object) -> str:
    usual = {
        "module": module,
        "distribution": re.sub(r"[_.]+", "-", module.name).strip("-").lower(),
        "requires_python": REQUIRES_PYTHON,
        "pins": pins,
        "dependencies": pins.dependencies,
        "test_tools": pins.tools,
        "line_length": LINE_LENGTH,
        "scripts": {},
    }
    return TEMPLATES.get_template(f"{name}.jinja").render(usual | values)


def test_wheel(session: Session, root: Path, tests: Sequence[str], pins: Pins) -> list[str]:
    """The tests that pass on it. uv builds for its own backend without running any of the project's code."""
    with tempfile.TemporaryDirectory(dir=session.scratch) as folder:
        arguments = ["build", "--wheel", "--offline", "--python", sys.executable, "--out-dir", folder, root]
        installer.uv(arguments, failure="The project does not build")
        (wheel,) = Path(folder).glob("*.whl")
        verdicts = run_tests(session, root, tests, wheel, everything=(*pins.running, *pins.testing))
    if not verdicts:
        raise ServiceError("No test ran on the built wheel.", "Nothing was written.")
    for test, verdict in verdicts.items():
        if verdict.status != "passed":
            error = BlockedError if verdict.status == "failed" else ServiceError
            raise error(f"{test} does not pass on the built wheel:\n{tail(verdict.text)}", "Nothing was written.")
    return list(verdicts)
