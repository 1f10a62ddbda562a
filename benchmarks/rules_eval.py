"""`forge rules eval --data` beside zen-engine, on a table of 100 rows: python benchmarks/rules_eval.py [ROWS]

Both read a CSV file and write one with the results. zen-engine is slow, so it gets only the first SAMPLE rows, and
rates are compared. Forge's figure includes its start, and zen-engine's does not.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from decimal import Decimal
from importlib import import_module
from importlib.metadata import version
from itertools import islice, product
from pathlib import Path
from random import Random

from forge.rules.evaluate import Evaluator
from forge.rules.load import load

SAMPLE = 5_000
MOST_GROWTH = 1.1
"""Of peak memory, from a tenth of the rows to all."""
ZONES = ["home", "islands", "europe", "america", "asia"]
WEIGHTS = [f"[{low}..{low + 3000})" for low in range(0, 30_000, 3000)]
ROWS = [
    (f'"{zone}"', weight, total, f"{number}.50")
    for number, (zone, weight, total) in enumerate(product(ZONES, WEIGHTS, ["< 50", ">= 50"]), 1)
]
RULES = "\n".join(
    [
        "MODULE postage",
        f"OPERATION postage(zone: Literal{json.dumps(ZONES)}, grams: int, total: Decimal) -> Decimal",
        "ASSUME 0 <= grams < 30000",
        "TABLE FIRST",
        "| rule | zone | grams | total | result |",
        *(f"| R{number} | {' | '.join(row)} |" for number, row in enumerate(ROWS, 1)),
    ]
)
COLUMNS = ["zone", "grams", "total", "price"]


def write_data(path: Path, rows: int) -> Path:
    random = Random(0)
    with path.open("w", encoding="utf-8") as file:
        file.write("order,zone,grams,total\n")
        for order in range(rows):
            file.write(f"{order},{random.choice(ZONES)},{random.randrange(30_000)},{random.randrange(10_000) / 100}\n")
    return path


def run_forge(folder: Path, rows: int) -> tuple[float, float, int]:
    """Wall seconds, CPU seconds, and peak memory in the system's unit."""
    data, output = write_data(folder / f"{rows}.csv", rows), folder / f"{rows}-forge.csv"
    forge = Path(sys.executable).with_name("forge")
    argv = [forge, "rules", "eval", folder / "postage.rules", "--data", data, "--output", output]
    started = time.perf_counter()
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("forge rules eval failed.")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def zen_model() -> str:
    columns = [{"id": name, "name": name, "field": name} for name in COLUMNS]
    rules = [{"_id": str(number), **dict(zip(COLUMNS, row, strict=True))} for number, row in enumerate(ROWS)]
    table = {"hitPolicy": "first", "inputs": columns[:-1], "outputs": columns[-1:], "rules": rules}
    nodes = [
        {"id": "in", "name": "in", "type": "inputNode"},
        {"id": "table", "name": "table", "type": "decisionTableNode", "content": table},
        {"id": "out", "name": "out", "type": "outputNode"},
    ]
    edges = [{"id": a, "type": "edge", "sourceId": a, "targetId": b} for a, b in (("in", "table"), ("table", "out"))]
    return json.dumps({"nodes": nodes, "edges": edges})


def run_zen(data: Path, output: Path) -> tuple[float, float]:
    decision = import_module("zen").ZenEngine().create_decision(zen_model())
    wall, cpu = time.perf_counter(), time.process_time()
    with data.open(encoding="utf-8") as source, output.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out)
        for row in islice(csv.DictReader(source), SAMPLE):
            given = {"zone": row["zone"], "grams": int(row["grams"]), "total": float(row["total"])}
            writer.writerow([*row.values(), decision.evaluate(given)["result"]["price"]])
    return time.perf_counter() - wall, time.process_time() - cpu


def count_mismatches(ours: Path, theirs: Path, rows: int) -> int:
    """With zen-engine on its rows, and with the reference evaluator on as many, spread over the whole file."""
    module = load(RULES)
    evaluator, operation, wrong, seen = Evaluator(module), module.operations[0], 0, 0
    with ours.open(encoding="utf-8-sig") as file, theirs.open(encoding="utf-8") as other:
        prices = [Decimal(row[-1]) for row in csv.reader(other)]
        for seen, row in enumerate(csv.DictReader(file), 1):
            wrong += int(seen <= len(prices) and Decimal(row["result"]) != prices[seen - 1])
            if seen % max(rows // SAMPLE, 1) == 0:
                given = {"zone": row["zone"], "grams": int(row["grams"]), "total": Decimal(row["total"])}
                labels = " ".join(rule.label for rule in evaluator.decide(operation, given).rules)
                wrong += int((row["result"], row["rules"]) != (str(evaluator.result(operation, given)), labels))
    return wrong + abs(rows - seen)


def main(rows: int = 1_000_000) -> int:
    with tempfile.TemporaryDirectory(prefix="forge-") as scratch:
        folder = Path(scratch)
        (folder / "postage.rules").write_text(RULES, encoding="utf-8")
        *_, least = run_forge(folder, rows // 10)
        wall, cpu, peak = run_forge(folder, rows)
        zen_wall, zen_cpu = run_zen(folder / f"{rows}.csv", folder / "zen.csv")
        wrong = count_mismatches(folder / f"{rows}-forge.csv", folder / "zen.csv", rows)
    sample = min(SAMPLE, rows)
    ratios = [(theirs / sample) / (ours / rows) for ours, theirs in ((wall, zen_wall), (cpu, zen_cpu))]
    print(f"forge: {rows:,} rows in {wall:.1f} s ({cpu:.1f} s of CPU)")
    print(f"zen-engine {version('zen-engine')}: {sample:,} rows in {zen_wall:.2f} s ({zen_cpu:.2f} s of CPU)")
    print(f"Forge is {ratios[0]:.1f} times as fast by the clock, and {ratios[1]:.1f} times by CPU time.")
    print(f"Peak memory is {peak / least:.3f} times that for a tenth of the rows. {wrong} results differ.")
    return int(min(ratios) < 1 or peak > MOST_GROWTH * least or wrong > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
