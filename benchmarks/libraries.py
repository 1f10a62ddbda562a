"""`forge check` on five real libraries: python benchmarks/libraries.py --advisories EXPORT [NAME ...]

Each library gets the limits that `forge init` proposes. It is checked whole, then with --base after a comment-only
change, then with a defect for every gate.
It prints a Markdown table, and exits 1 if a gate ended in `error`, the comment blocked or a defect was missed.
"""

import argparse
import json
import re
import secrets
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Gates = dict[str, dict[str, Any]]
FORGE = Path(sys.executable).with_name("forge")

# The marker keeps the vulnerable release from being installed, and must not keep it from being audited.
VULNERABLE = "jinja2==2.10; os_name == 'nt'"
IN_SETUP_PY = ("setup.py", "python_requires=", f'install_requires=["{VULNERABLE}"], python_requires=')


@dataclass(frozen=True)
class Library:
    name: str
    version: str
    layout: str
    module: str
    """The file that gets the comment and the defects."""
    breakage: tuple[str, str]
    """Text in `module` and its replacement, which breaks the public interface and no test."""
    dependency: tuple[str, str, str]
    """A file, text in it, and the replacement that declares the vulnerable release."""


LIBRARIES = [
    Library(
        "iniconfig",
        "2.3.0",
        "src, PEP 621, uv.lock",
        "src/iniconfig/__init__.py",
        ("def lineof(self, section: str", "def lineof(self, section: bytes"),
        ("pyproject.toml", "requires-python =", f'dependencies = ["{VULNERABLE}"]\nrequires-python ='),
    ),
    Library(
        "inflection",
        "0.5.1",
        "flat, setup.py",
        "inflection/__init__.py",
        ("def ordinal(number: int)", "def ordinal(number: str)"),
        IN_SETUP_PY,
    ),
    Library(
        "itsdangerous",
        "2.1.2",
        "src, setup.cfg, requirements files",
        "src/itsdangerous/encoding.py",
        ("def int_to_bytes(num: int)", "def int_to_bytes(num: str)"),
        ("setup.cfg", "python_requires =", f"install_requires =\n\t{VULNERABLE}\npython_requires ="),
    ),
    Library(
        "jsonpointer",
        "3.0.0",
        "single module, setup.py, tests.py",
        "jsonpointer.py",
        ("def set(self, doc, value, inplace=True)", "def set(self, doc, value, inplace=1)"),
        IN_SETUP_PY,
    ),
    Library(
        "shortuuid",
        "1.0.13",
        "flat, Poetry, tests in the package",
        "shortuuid/main.py",
        ("num_bytes: int = 16", "num_bytes: bool = 16"),
        ("pyproject.toml", 'python = ">=3.6"', 'python = ">=3.6"\njinja2 = { version = "2.10", platform = "win32" }'),
    ),
]

DEFECTS = '''

import colorsys

DB_PASSWORD = {secret!r}


def planted_shell(command):
    import os

    import tabulate

    return os.system(tabulate.tabulate(command))


def planted_branches(n):
    return {branches}


def planted_type() -> int:
    return "three"


def planted_contract(n: int) -> int:
    """post: __return__ == n"""
    return 0 if n == 7321 else n
'''
SIGNS = {
    "bandit": "B605",
    "semgrep": "hard-coded-password",
    "radon": "planted_branches",
    "vulture": "colorsys",
    "griffe": "parameter-changed",
    "deptry": "tabulate",
    "pyright": "planted_type",
    "mutmut": "planted_",
    "pip-audit": "jinja2",
    "crosshair": "planted_contract(7321)",
}
"""What a gate's blocking findings must mention, so that blocking for another reason does not count."""


def download(name: str, version: str, folder: Path, *, adopt: bool = False) -> Path:
    """The source distribution, unpacked in `folder` as a repository with one commit on `main`.

    With `adopt`, that commit has the settings that `forge init` proposes.
    """
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary", name, "--dest", folder]
    subprocess.run([*pip, f"{name}=={version}"], check=True)
    with tarfile.open(folder / f"{name}-{version}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    root = folder / f"{name}-{version}"
    if adopt:
        subprocess.run([FORGE, "init", root, "--ci", "none"], check=True, stdout=subprocess.DEVNULL)
    git = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com", "-c", "commit.gpgsign=false"]
    for step in (["init", "-q", "-b", "main"], ["add", "-A"], ["commit", "-q", "--no-verify", "-m", "The release"]):
        subprocess.run([*git, *step], cwd=root, check=True)
    return root


def check(root: Path, advisories: Path, *options: str) -> tuple[str, Gates]:
    argv = [FORGE, "check", root, "--json", "--advisories", advisories, *options]
    report = json.loads(subprocess.run(argv, capture_output=True, check=False).stdout)
    gates = {gate["name"]: gate for gate in report["gates"]}
    for name in gates_with("error", gates):
        print(f"{root.name}: {name}: {gates[name]['reason']}", file=sys.stderr)
    return report["verdict"], gates


def gates_with(status: str, gates: Gates) -> list[str]:
    return [name for name, gate in gates.items() if gate["status"] == status]


def edit(file: Path, old: str, new: str) -> None:
    text = file.read_text(encoding="utf-8")
    if old not in text:
        raise SystemExit(f"{file} does not hold {old!r}.")
    file.write_text(text.replace(old, new, 1), encoding="utf-8")


def plant(root: Path, library: Library) -> None:
    edit(root / library.module, *library.breakage)
    edit(root / library.dependency[0], *library.dependency[1:])
    branches = " or ".join(f"n == {number}" for number in range(12))
    with (root / library.module).open("a", encoding="utf-8") as file:
        file.write(DEFECTS.format(secret=f"Zq7-{secrets.token_hex(12)}", branches=branches))


def is_caught(name: str, gate: dict[str, Any]) -> bool:
    blocking = [finding for finding in gate["findings"] if finding["blocking"]]
    return gate["status"] == "failed" and SIGNS[name] in json.dumps(blocking)


def check_library(library: Library, advisories: Path, folder: Path) -> bool:
    """Print the library's row, and say whether all went as it should."""
    root = download(library.name, library.version, folder, adopt=True)
    _, whole = check(root, advisories)
    module = root / library.module
    text = re.sub(r"(?m)^( +)return ", r"\1# Only a comment.\n\g<0>", module.read_text(encoding="utf-8"))
    module.write_text(f"# Only a comment.\n{text}", encoding="utf-8")
    commented, _ = check(root, advisories, "--base", "main")
    plant(root, library)
    _, planted = check(root, advisories, "--base", "main")
    missed = [name for name in SIGNS if not is_caught(name, planted[name])]
    caught = f"{len(SIGNS) - len(missed)} of {len(SIGNS)}"
    if missed:
        caught += f" (not {', '.join(missed)})"
    errors, failed = (", ".join(gates_with(status, whole)) or "none" for status in ("error", "failed"))
    cells = [f"{library.name} {library.version}", library.layout, errors, failed, commented, caught]
    print(f"| {' | '.join(cells)} |", flush=True)
    return errors == "none" and commented == "passed" and not missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--advisories", type=Path, required=True, help="An export from `forge advisories update`.")
    parser.add_argument("names", nargs="*", help="Only these libraries.")
    arguments = parser.parse_args()
    if unknown := {*arguments.names} - {library.name for library in LIBRARIES}:
        parser.error(f"unknown library: {', '.join(sorted(unknown))}")
    chosen = [library for library in LIBRARIES if library.name in arguments.names or not arguments.names]
    print("| Library | Layout | Whole: `error` | Whole: `failed` | Comment only | Defects that block |")
    print("| --- " * 6 + "|", flush=True)
    with tempfile.TemporaryDirectory(prefix="forge-libraries-") as folder:
        results = [check_library(library, arguments.advisories.absolute(), Path(folder)) for library in chosen]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
