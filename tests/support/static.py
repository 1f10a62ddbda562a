"""Projects with planted faults. A line that must block carries `# <- CODE`; no other line may."""

import re
from pathlib import Path
from textwrap import dedent

from forge.gates import GateResult
from support.command import write

PYPROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\n'
Files = dict[str, str | bytes]


def project(root: Path, files: Files, settings: str = "") -> Path:
    """A package `shop` in src/. `settings` continue the `[project]` table."""
    texts = {path: dedent(text).lstrip("\n") if isinstance(text, str) else text for path, text in files.items()}
    return write(root, {"pyproject.toml": PYPROJECT + dedent(settings), "src/shop/__init__.py": ""} | texts)


def planted(root: Path, mark: str = "<-") -> set[tuple[str, int, str]]:
    marks = set()
    for path in root.rglob("*"):
        if path.is_file() and ".git" not in path.parts:
            for number, line in enumerate(path.read_bytes().decode("latin-1").split("\n"), 1):
                codes = re.findall(rf"{mark} ([\w-]+)", line)
                marks |= {(path.relative_to(root).as_posix(), number, code) for code in codes}
    return marks


def blocking(result: GateResult) -> set[tuple[str, int, str]]:
    return {(found.path, found.line, found.code) for found in result.findings if found.blocking}


def suppressed(result: GateResult) -> set[tuple[str, int, str]]:
    """The suppressed findings, to compare with the lines marked `# <~ CODE`."""
    return {(found.path, found.line, found.code) for found in result.findings if "suppressed" in found.note}


def awkward_files(code: str) -> Files:
    """`code` under the names and in the encodings that make tools skip a file."""
    code = dedent(code).lstrip("\n")
    return {
        "src/shop/marked.py": code.encode("utf-8-sig"),
        "src/shop/latin.py": f"# coding: latin-1\n# café\n{code}".encode("latin-1"),
        "src/shop/windows.py": code.replace("\n", "\r\n").encode(),
        "src/shop/crème.py": code,
        "src/shop/CVSS/tests_support.py": code,
    }
