"""Generated Python, tidied by ruff and pyupgrade. Both only read the code."""

import json
import sys
import tempfile
from pathlib import Path

from ruff import find_ruff_bin

from ..core.formatting import run_formatter
from .runs import tree

LINE_LENGTH = 100
_OPTIONS = ("--isolated", "--no-cache", "--quiet", "--target-version=py311", f"--line-length={LINE_LENGTH}")


def formatted(files: tree.Files, package: str, scratch: Path, *, keep_imports: bool = False) -> dict[str, str]:
    """`files` with the Python among them laid out, and their imports sorted and, by default, cut to those in use."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        root = Path(folder)
        python = {path: text for path, text in files.items() if path.endswith(".py")}
        tree.write(root, python)
        own = f"lint.isort.known-first-party={json.dumps([package])}"
        rules = "--select=I" if keep_imports else "--select=I,F401"
        run_formatter([find_ruff_bin(), "check", *_OPTIONS, "--config", own, "--fix-only", rules, *python], cwd=root)
        run_formatter([find_ruff_bin(), "format", *_OPTIONS, *python], cwd=root)
        return {**files, **{path: (root / path).read_bytes().decode() for path in python}}


def modernised(source: str) -> str:
    """Valid Python, upgraded to 3.11's idioms and laid out."""
    upgraded = run_formatter(
        [sys.executable, "-I", "-m", "pyupgrade", "--py311-plus", "--exit-zero-even-if-changed", "-"], source
    )
    return run_formatter([find_ruff_bin(), "format", *_OPTIONS, "-"], upgraded)
