"""How the time of a build grows with its rules: python benchmarks/builds.py [--advisories EXPORT] [--only NAME ...]"""

import argparse
import sys
import tempfile
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

from usage import Usage, measure

FORGE = Path(sys.executable).with_name("forge")
SHORTENER = (Path(__file__).resolve().parents[1] / "examples/shortener.rules").read_text(encoding="utf-8")
RATIOS = {
    "table": ("100 rules", "3 rules", 2.5),
    "long-table": ("1,000 rules", "100 rules", 12),
    "service": ("shortener", "3 rules", 5),
    "rebuild": ("shortener, one rule changed", "shortener", 0.25),
    "entities": ("10 entities", "1 entity", 12),
}
"""What is divided by what, and the target."""
REPEATS = 3
"""The median counts. The longest table is built once."""
MOST_MEMORY = 2_000
"""MB, for any one build."""

_ENTITY = """
ENTITY items{n}: Item{n}(id: int AUTO, name: str, amount: int{field})
I{n}: INVARIANT all(item.amount >= 0 for item in items{n}.values())
"""
_OPERATIONS = """
OPERATION add{n}(name: str, amount: int{parameter}) -> int
  ROUTE POST /items{n} 201
  LET id = NEW items{n}
  {check}
  A{n}: IF amount < 0 THEN RAISES Bad
  B{n}: OTHERWISE result == id
    DO items{n}[id] = Item{n}(id=id, name=name, amount=amount{argument})
OPERATION take{n}(id: int, amount: int) -> int
  ROUTE POST /items{n}/{{id}}/takings
  C{n}: IF id not in items{n} THEN RAISES Unknown
  D{n}: IF not 0 < amount <= items{n}[id].amount THEN RAISES Bad
  E{n}: OTHERWISE result == items{n}[id].amount - amount
    DO items{n}[id].amount -= amount
OPERATION remove{n}(id: int) -> None
  ROUTE DELETE /items{n}/{{id}}
  F{n}: IF id not in items{n} THEN RAISES Unknown
  G{n}: OTHERWISE DO del items{n}[id]
"""


def bands(rules: int) -> str:
    rows = [f"R{n}: IF {10 * n} <= weight < {10 * n + 10} THEN result == {100 + 7 * n}" for n in range(rules - 2)]
    lines = ["NEG: IF weight < 0 THEN RAISES ValueError", *rows, "REST: OTHERWISE result == 9999"]
    return "MODULE bands\nOPERATION price(weight: int) -> int\n" + "".join(f"  {line}\n" for line in lines)


def chain(entities: int) -> str:
    """Each entity belongs to the one before it, so that an operation has the most tables to do with."""
    parts = [
        {
            "n": n,
            "field": f", parent: int REFERENCES items{n - 1} CASCADE" if n else "",
            "parameter": ", parent: int" if n else "",
            "check": f"P{n}: IF parent not in items{n - 1} THEN RAISES Unknown" if n else "",
            "argument": ", parent=parent" if n else "",
        }
        for n in range(entities)
    ]
    blocks = (template.format(**part) for template in (_ENTITY, _OPERATIONS) for part in parts)
    return "MODULE stock\nERROR Unknown 404\nERROR Bad 422\n" + "".join(blocks)


def run(rules: str, command: Sequence[str], folder: Path, within: str = "") -> Usage:
    """`folder` holds the journal and the cache of results. The command runs in its subfolder `within`."""
    folder.mkdir(exist_ok=True)
    (file := folder / "given.rules").write_text(rules, encoding="utf-8")
    env = {"FORGE_HOME": f"{folder}/home", "FORGE_RESULTS": f"{folder}/results"}
    used, done = measure([FORGE, *command, file], folder / within, env)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return used


def run_in_turn(cases: Mapping[str, tuple[str, Sequence[str]]], folders: Path) -> dict[str, Usage]:
    """Each round runs every case, so that a machine whose speed drifts favours none."""
    runs: dict[str, list[Usage]] = {name: [] for name in cases}
    for turn, name in product(range(REPEATS), cases):
        built, is_edit, _ = name.partition(", ")
        if not (turn and name == "1,000 rules"):
            runs[name].append(run(*cases[name], folders / f"{built} {turn}", within=built if is_edit else ""))
            print(f"{name}: {runs[name][-1]}", flush=True)
    return {name: sorted(some, key=lambda each: each.wall)[len(some) // 2] for name, some in runs.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--advisories", type=Path, help="An OSV export, in place of the service.")
    parser.add_argument("--only", nargs="+", choices=RATIOS, default=list(RATIOS))
    options = parser.parse_args()
    advisories = ["--advisories", str(options.advisories.resolve())] if options.advisories else []
    build, check = ["compile", "--coder", "rules", "--auto-approve", *advisories, "--rules"], ["rules", "check"]
    edit = ["compile", "--edit", "a link lives for a year at most", *build[1:]]
    cases = {
        "3 rules": (bands(3), build),
        "100 rules": (bands(100), build),
        "1,000 rules": (bands(1_000), build),
        "shortener": (SHORTENER, build),
        "shortener, one rule changed": (SHORTENER.replace("<= 3650", "<= 365"), edit),
        "1 entity": (chain(1), check),
        "10 entities": (chain(10), check),
    }
    ratios = [RATIOS[name] for name in options.only]
    wanted = {name for ratio in ratios for name in ratio[:2]}
    with tempfile.TemporaryDirectory() as folders:
        run(bands(3), build, Path(folders, "first"))  # Installs the tools.
        used = run_in_turn({name: case for name, case in cases.items() if name in wanted}, Path(folders))
    return int(not are_met(ratios, used))


def are_met(ratios: Sequence[tuple[str, str, float]], used: Mapping[str, Usage]) -> bool:
    """Prints each ratio."""
    for over, under, target in ratios:
        wall, cpu = used[over].wall / used[under].wall, used[over].cpu / used[under].cpu
        print(f"{over}, over {under}: {wall:.2f} by wall time, {cpu:.2f} by CPU time; the target is {target}")
    is_fast = all(used[over].wall / used[under].wall <= target for over, under, target in ratios)
    return is_fast and max(each.memory for each in used.values()) <= MOST_MEMORY


if __name__ == "__main__":
    sys.exit(main())
