"""Forge's verdicts beside stock mutmut's, mutant by mutant: python benchmarks/mutants.py [NAME VERSION]

Stock mutmut runs with one worker and `forkserver`, so that its mutants share no state. It runs the library's tests
outside any sandbox. The exit code is 1 if any verdict differs, time-outs aside, or if Forge lacks a mutant.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from libraries import download

from forge.core.events import ignore
from forge.gates import check
from forge.gates.mutmut import TOOL
from forge.gates.mutmut.guest.records import CAUGHT
from forge.project.discovery import discover
from forge.project.layout import lay_out
from forge.project.toolchain import Toolchain
from forge.sandbox.environments import build_environment, join
from forge.sandbox.guest.protocol import TIMEOUT

STOCK = {0: "survived", 1: "killed", 3: "killed", 5: "no tests", 33: "no tests", 36: TIMEOUT, -24: TIMEOUT}
STOCK |= {-9: "crashed", -11: "crashed"}


def run_stock_mutmut(library: Path, scratch: Path) -> dict[str, str]:
    project = discover(library, scratch / "snapshot")
    layout, own = lay_out(project, scratch / "stock"), Toolchain(project, ignore).environment()
    python = join(build_environment(own.python, [TOOL]), own).python
    sources = ["src"] if layout.root / "src" in layout.import_roots else list(project.installs)
    others = sorted({path.partition("/")[0] for path in layout.paths} - set(sources))
    with (layout.root / "pyproject.toml").open("a", encoding="utf-8") as settings:
        settings.write(f"\n[tool.mutmut]\nsource_paths = {json.dumps(sources)}\nalso_copy = {json.dumps(others)}\n")
        settings.write('process_isolation = "forkserver"\n')
    command = [python, "-m", "mutmut", "run", "--max-children", "1"]
    done = subprocess.run(command, cwd=layout.root, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"Stock mutmut failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return read_stock(layout.root / "mutants")


def read_stock(folder: Path) -> dict[str, str]:
    codes = (json.loads(meta.read_bytes())["exit_code_by_key"] for meta in folder.rglob("*.py.meta"))
    return {name: STOCK.get(code, "suspicious") for some in codes for name, code in some.items()}


def run_forge(library: Path) -> dict[str, str]:
    """Forge's verdicts. There is no threshold, since under it survivors get a second look that stock mutmut omits."""
    report = check(library, only=["mutmut"], settings={"min_mutation_score": 0}, cache=False)
    gate = next(gate for gate in report.gates if gate.name == "mutmut")
    return gate.facts.get("mutants") or sys.exit(f"Forge could not judge: {gate.reason}")


def agree(stock: str, forge: str) -> bool:
    return forge != "missing" and (TIMEOUT in (stock, forge) or (stock in CAUGHT) == (forge in CAUGHT))


def compare(stock: dict[str, str], forge: dict[str, str]) -> int:
    pairs = {name: (verdict, forge.get(name, "missing")) for name, verdict in stock.items()}
    print("| Stock mutmut | Forge | Mutants |\n| --- | --- | ---: |")
    for (theirs, ours), number in Counter(pairs.values()).most_common():
        print(f"| {theirs} | {ours} | {number:,} |")
    differing = {name: pair for name, pair in pairs.items() if not agree(*pair)}
    print(f"\n{len(differing)} of {len(stock):,} differ. Forge makes {len(forge.keys() - stock.keys()):,} more.")
    for name, (theirs, ours) in differing.items():
        print(f"{name}: {theirs} there, {ours} here")
    return int(bool(differing) or not stock)


def main(name: str = "cachetools", version: str = "6.2.1") -> int:
    with tempfile.TemporaryDirectory() as scratch:
        library = download(name, version, Path(scratch))
        return compare(run_stock_mutmut(library, Path(scratch)), run_forge(library))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
