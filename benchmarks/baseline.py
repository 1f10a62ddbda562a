"""The ten stock tools, one after another, as their manuals run them: python benchmarks/baseline.py FOLDER

They run on a copy of the project, with no sandbox. Installing them is not timed. pip-audit asks a stand-in on
loopback that knows no advisory, so the figure holds no wait for the network. mutmut gets a worker for each core.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version
from pathlib import Path
from threading import Thread

import tomlkit
from usage import Usage, measure

from forge.core.credentials.patterns import RULES_FILE
from forge.gates import crosshair, mutmut, semgrep
from forge.project.discovery import discover
from forge.project.model import Project
from forge.sandbox.environments import build_environment, resolve

Commands = dict[str, list[str | Path]]

_OWN = Path(sys.executable).parent
_EXITS = {"mutmut": {0}, "vulture": {0, 3}}
"""The exit codes which mean that a tool ran to its end. For any other tool they are 0 and 1."""
_QUIET = {"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1", "SEMGREP_SEND_METRICS": "off", "SEMGREP_ENABLE_VERSION_CHECK": "0"}


@dataclass(frozen=True)
class Baseline:
    tools: dict[str, Usage]
    mutants: int
    killed: int

    @property
    def total(self) -> Usage:
        return Usage.in_sequence(list(self.tools.values()))


def run_stock_tools(folder: Path, for_tests: Iterable[str] = ()) -> Baseline:
    """`folder` holds a project in the src or flat layout, and is left as it is.

    `for_tests` is what its tests need besides pytest, its plug-ins and Hypothesis.
    """
    with tempfile.TemporaryDirectory(prefix="forge-baseline-") as scratch, _serve_empty_osv() as osv:
        project = discover(folder.resolve(), Path(scratch, "project"))
        commands = _install_tools(project, Path(scratch, "pins.txt"), osv, for_tests)
        _configure(project)
        tools = {name: _run(name, argv, project.root) for name, argv in commands.items()}
        records = (json.loads(file.read_bytes()) for file in project.root.glob("mutants/**/*.meta"))
        exits = [code for record in records for code in record["exit_code_by_key"].values()]
    return Baseline(tools, len(exits), exits.count(1))


def _run(name: str, argv: list[str | Path], root: Path) -> Usage:
    measure([argv[0], "--help"], root, _QUIET)  # Leaves the tool compiled, as it is after its first use.
    usage, done = measure(argv, root, _QUIET | {"PATH": f"{Path(argv[0]).parent}{os.pathsep}{os.environ['PATH']}"})
    crashed = name != "mutmut" and "Traceback (most recent call last)" in done.stderr
    if crashed or done.returncode not in _EXITS.get(name, {0, 1}):
        raise SystemExit(f"{name} failed with exit code {done.returncode}:\n{(done.stdout + done.stderr)[-2000:]}")
    return usage


def _install_tools(project: Project, pins: Path, osv: str, for_tests: Iterable[str]) -> Commands:
    manifest, code = project.manifest, list(project.installs)
    for_tests = [*for_tests, *(line for line in manifest.development if line.startswith(("pytest", "hypothesis")))]
    tools = [mutmut.TOOL, crosshair.TOOL, f"deptry=={version('deptry')}", "pytest"]
    python = build_environment(Path(sys.executable), [*manifest.runtime, *for_tests, *tools]).python
    scanner = build_environment(Path(sys.executable), [semgrep.TOOL]).python.with_name("semgrep")
    pins.write_text("\n".join(resolve(manifest.runtime, manifest.requires_python)))
    root = "src" if code[0].startswith("src/") else "."
    packages = [name.removesuffix(".py") for name in project.installs.values()]
    return {
        "bandit": [_OWN / "bandit", "-q", "-r", *code],
        "semgrep": [scanner, "scan", "--metrics", "off", "--disable-version-check", "--config", RULES_FILE],
        "radon": [_OWN / "radon", "cc", "--min", "C", *code],
        "vulture": [_OWN / "vulture", "--min-confidence", "80", *code],
        "griffe": [_OWN / "griffe", "check", "--search", root, "--against", "HEAD", packages[0]],
        "deptry": [python.with_name("deptry"), root],
        "pyright": [_OWN / "pyright", "--outputjson", "--pythonpath", python, *code],
        "pip-audit": [_OWN / "pip-audit", "-r", pins, "--no-deps", "--disable-pip", "-s", "osv", "--osv-url", osv],
        "crosshair": [python.with_name("crosshair"), "check", *code],
        "mutmut": [python.with_name("mutmut"), "run", "--max-children", str(len(os.sched_getaffinity(0)))],
    }


def _configure(project: Project) -> None:
    """mutmut reads only a file, deptry needs a `[project]` table or a requirements.txt, and griffe a commit."""
    path = project.root / "pyproject.toml"
    document = tomlkit.parse(path.read_bytes() if path.exists() else "")
    beside = sorted({path.partition("/")[0] for path in project.files} - {"src", *project.installs})
    document.setdefault("tool", {})["mutmut"] = {"source_paths": list(project.installs), "also_copy": beside}
    path.write_text(tomlkit.dumps(document), encoding="utf-8")
    (project.root / "requirements.txt").touch()
    git = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-q", "--no-verify", "--no-gpg-sign", "-m", "A copy"]):
        subprocess.run([*git, *step], cwd=project.root, check=True)


class _EmptyOsv(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(b"{}")


@contextmanager
def _serve_empty_osv() -> Iterator[str]:
    with HTTPServer(("127.0.0.1", 0), _EmptyOsv) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1/query"
        finally:
            server.shutdown()


if __name__ == "__main__":
    result = run_stock_tools(Path(sys.argv[1]))
    for tool, used in (result.tools | {"all ten": result.total}).items():
        print(f"{tool:10} {used}")
    print(f"{result.mutants} mutants, {result.killed} killed")
