"""Ten renames in each of three real libraries: python benchmarks/renames.py --advisories EXPORT [NAME ...]

The symbols are a seeded sample of the library's classes, functions and methods. Each rename goes through
`forge compile --edit` with uncertain references accepted. Then the library's tests are run apart from Forge, and
`forge undo` must restore the tree. It exits 1 if a library has under eight renames, or if one of them broke a test.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from libraries import download

from forge.core.events import ignore
from forge.project.discovery import discover
from forge.project.index.codebase import Codebase
from forge.project.index.lookup import definitions, is_local
from forge.project.index.names import Symbol
from forge.project.toolchain import Toolchain

LIBRARIES = {"cachetools": "6.2.1", "itsdangerous": "2.1.2", "inflection": "0.5.1"}
"""No library here is one that pytest itself imports: renaming its public names stops every test."""
FORGE = Path(sys.executable).with_name("forge")


def own_symbols(codebase: Codebase, *kinds: str) -> list[Symbol]:
    index, shipped = codebase.index, set(codebase.index.project.modules.values())
    found = (each for each in definitions(index) if each.module in shipped and not is_local(index, each))
    return sorted(each for each in found if index.kind(each) in kinds)


def run_pytest(
    root: Path, codebase: Codebase, *options: str, path: Path | None = None
) -> subprocess.CompletedProcess[str]:
    python = Toolchain(codebase.index.project, ignore).environment().python
    env = {"PYTHONPATH": os.pathsep.join(map(str, [root / "src", root, path or root])), "PYTHONDONTWRITEBYTECODE": "1"}
    env["HYPOTHESIS_STORAGE_DIRECTORY"] = str(root.parent / "hypothesis")
    argv = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *options]
    return subprocess.run(argv, cwd=root, env=os.environ | env, capture_output=True, text=True, check=False)


def run_forge(*args: object) -> dict:
    return json.loads(subprocess.run([FORGE, *map(str, args), "--json"], capture_output=True, check=False).stdout)


def rename(root: Path, codebase: Codebase, symbol: str, name: str, advisories: Path) -> str:
    options = ["--workdir", root, "--auto-approve", "--accept-uncertain", "--advisories", advisories]
    report = run_forge("compile", "--edit", f"rename {symbol} to {name}", *options)
    if report["status"] != "done":
        return f"refused: {report['message']}"
    tests = run_pytest(root, codebase)
    run_forge("undo", report["run"])
    left = subprocess.run(["git", "status", "--porcelain"], cwd=root, capture_output=True, check=True).stdout
    edit = report["edit"]
    account = f"{len(edit['files'])} files, {len(edit['impact']['uncertain'])} uncertain, {edit['tests_after']} tests"
    return "BROKEN" if tests.returncode or left else f"renamed: {account}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(LIBRARIES))
    parser.add_argument("--advisories", type=Path, required=True)
    parser.add_argument("--start", type=int, default=0, help="with --stop: only a part of the ten")
    parser.add_argument("--stop", type=int, default=10)
    args, failed = parser.parse_args(), False
    for library in args.names:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name).resolve()
            os.environ["FORGE_HOME"] = str(folder / "home")
            root = download(library, LIBRARIES[library], folder)
            codebase = Codebase(discover(root, folder / "copy"), folder)
            symbols = [
                each for each in own_symbols(codebase, "class", "function", "method") if not each.last.endswith("__")
            ]
            outcomes = []
            for symbol in random.Random(0).sample(symbols, 10)[args.start : args.stop]:  # nosec B311: a sample
                new = f"{symbol.last}Renamed" if codebase.index.kind(symbol) == "class" else f"{symbol.last}_renamed"
                outcomes.append(rename(root, codebase, str(symbol), new, args.advisories.absolute()))
                print(f"  {symbol}: {outcomes[-1]}", flush=True)
        done = sum(outcome.startswith("renamed") for outcome in outcomes)
        print(f"{library} {LIBRARIES[library]}: {done} of {len(outcomes)} renamed")
        failed |= done < 0.8 * len(outcomes) or "BROKEN" in outcomes
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
