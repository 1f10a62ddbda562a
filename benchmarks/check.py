"""`forge check` beside the ten stock tools: python benchmarks/check.py --advisories EXPORT [NAME ... | scaling]

It prints Markdown tables, and exits 1 if a ratio is over its limit. Libraries are downloaded, and installing is not
timed. Run it on an idle machine.
"""

import argparse
import itertools
import json
import os
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from baseline import run_stock_tools
from libraries import download, edit
from usage import Usage, measure

LIMITS = {"cold": 0.3, "one function, `--base`": 0.05, "unchanged": 0.01}
"""As shares of the stock tools' wall time."""
TENFOLD_LIMIT = 12
MEMORY_LIMIT = 500
REPEATS = 3


@dataclass(frozen=True)
class Library:
    version: str
    change: tuple[str, str, str]
    """A file, text in one of its functions, and what does the same in other words."""
    for_tests: tuple[str, ...] = ()
    """What the stock mutmut needs installed besides pytest."""


LIBRARIES = {
    "cachetools": Library(
        "6.2.1", ("src/cachetools/__init__.py", "        if curr is root:\n", "        if root is curr:\n")
    ),
    "itsdangerous": Library(
        "2.2.0",
        ("src/itsdangerous/encoding.py", 'b"=" * (-len(string) % 4)', '(-len(string) % 4) * b"="'),
        ("freezegun",),
    ),
    "parse": Library("1.20.2", ("parse.py", "elif len(format) > 1 and", "elif len(format) >= 2 and")),
}


@dataclass(frozen=True)
class TimedCheck:
    usage: Usage
    gates: dict[str, dict[str, Any]]

    @property
    def answers(self) -> list[object]:
        return [[gate[field] for field in ("status", "reason", "findings")] for gate in self.gates.values()]


def check(root: Path, results: Path, *options: str) -> TimedCheck:
    argv = [Path(sys.executable).with_name("forge"), "check", "--json", *options]
    usage, done = measure(argv, root, {"FORGE_RESULTS": str(results)})
    gates = {gate["name"]: gate for gate in json.loads(done.stdout)["gates"]}
    if broken := [f"{name}: {gate['reason']}" for name, gate in gates.items() if gate["status"] == "error"]:
        raise SystemExit(f"A check of {root.name} that could not judge is not worth timing. {broken[0]}")
    return TimedCheck(usage, gates)


def median(runs: list[TimedCheck]) -> TimedCheck:
    return sorted(runs, key=lambda run: run.usage.wall)[len(runs) // 2]


def check_change(root: Path, library: Library, results: Path) -> TimedCheck:
    """As in CI, with the cache that a check of the main branch left."""
    file, old, new = library.change
    before = (root / file).read_bytes()
    edit(root / file, old, new)
    with tempfile.TemporaryDirectory() as copy:
        run = check(root, shutil.copytree(results, Path(copy, "results")), "--base", "main")
    (root / file).write_bytes(before)
    return run


def compare(name: str, folder: Path) -> bool:
    library, results = LIBRARIES[name], folder / "results"
    root = download(name, library.version, folder)
    results.mkdir()
    check_change(root, library, results)  # Installs what the gates need.
    stock = run_stock_tools(root, library.for_tests)
    cold = median([check(root, each) for each in [*(folder / f"cold-{n}" for n in range(1, REPEATS)), results]])
    unchanged = median([check(root, results) for _ in range(REPEATS)])
    if unchanged.answers != cold.answers:
        raise SystemExit(f"The cache changed an answer on {name}.")
    one = median([check_change(root, library, results) for _ in range(REPEATS)])
    print(f"{name}, stock mutmut: {stock.killed} of {stock.mutants} killed in {stock.tools['mutmut']}", file=sys.stderr)
    for run in (cold, one):
        print(f"{name}, Forge: {run.gates['mutmut']['reason']}", file=sys.stderr)
    print_row(f"{name} {library.version}", "ten stock tools", *figures(stock.total), "1", "")
    ratios = {kind: run.usage.wall / stock.total.wall for kind, run in zip(LIMITS, (cold, one, unchanged), strict=True)}
    for (kind, ratio), run in zip(ratios.items(), (cold, one, unchanged), strict=True):
        print_row("", kind, *figures(run.usage), f"{ratio:.3f}", str(LIMITS[kind]))
    return all(ratios[kind] <= limit for kind, limit in LIMITS.items())


def measure_scaling(folder: Path) -> bool:
    """The static gates, uncached, on 1, 10 and 100 renamed copies of cachetools and its tests."""
    original = download("cachetools", LIBRARIES["cachetools"].version, folder)
    print_header("Copies", "Lines of Python", "Wall s", "CPU s", "Peak MB", "Forge's own MB", "Times the row above")
    used: list[Usage] = []
    for copies in (1, 10, 100):
        root = write_copies(original, copies, folder / f"times-{copies}")
        lines = sum(len(file.read_bytes().splitlines()) for file in root.rglob("*.py"))
        options = ["--no-cache", "--skip", "mutmut,crosshair"]
        runs = [check(root, folder / "results", *options) for _ in range(REPEATS if copies < 100 else 1)]
        used.append(usage := median(runs).usage)
        growth = f"{usage.wall / used[-2].wall:.1f}" if used[1:] else ""
        print_row(str(copies), f"{lines:,}", *figures(usage), f"{usage.own_memory:.0f}", growth)
    linear = all(larger.wall <= TENFOLD_LIMIT * smaller.wall for smaller, larger in itertools.pairwise(used))
    return linear and used[-1].own_memory < MEMORY_LIMIT


def write_copies(original: Path, copies: int, root: Path) -> Path:
    for number in range(copies):
        for source, target in (("src/cachetools", f"src/copy{number}"), ("tests", f"tests/copy{number}")):
            (root / target).mkdir(parents=True)
            for file in (original / source).glob("*.py"):
                (root / target / file.name).write_bytes(file.read_bytes().replace(b"cachetools", b"copy%d" % number))
    return root


def figures(usage: Usage) -> tuple[str, str, str]:
    return f"{usage.wall:.2f}", f"{usage.cpu:.2f}", f"{usage.memory:.0f}"


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--advisories", type=Path, required=True, help="An export from `forge advisories update`.")
    parser.add_argument("names", nargs="*", default=[*LIBRARIES, "scaling"], help="Only these.")
    arguments = parser.parse_args()
    if unknown := {*arguments.names} - {*LIBRARIES, "scaling"}:
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    os.environ["FORGE_ADVISORIES"] = str(arguments.advisories.absolute())
    names, held = sorted(arguments.names, key=lambda name: name == "scaling"), []
    if names[0] != "scaling":
        print_header("Library", "Run", "Wall s", "CPU s", "Peak MB", "Ratio", "Limit")
    for name in names:
        with tempfile.TemporaryDirectory(prefix="forge-benchmark-") as folder:
            held.append(measure_scaling(Path(folder)) if name == "scaling" else compare(name, Path(folder)))
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main())
