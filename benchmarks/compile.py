"""`forge compile --rules` of the shipping example, beside the ten tools on its output: python benchmarks/compile.py"""

import statistics
import sys
import tempfile
from pathlib import Path

from baseline import run_stock_tools
from usage import Usage, measure

TARGET = 1.5
ROUNDS = 3
RULES = Path(__file__).resolve().parents[1] / "examples/shipping.rules"


def measure_round() -> tuple[Usage, Usage]:
    """The journal and the cache of results start empty."""
    with tempfile.TemporaryDirectory() as folder:
        forge = [Path(sys.executable).with_name("forge"), "compile", "--rules", RULES, "--auto-approve"]
        used, done = measure(forge, Path(folder), {"FORGE_HOME": f"{folder}/home", "FORGE_RESULTS": f"{folder}/cache"})
        if done.returncode:
            raise SystemExit(done.stdout + done.stderr)
        return used, run_stock_tools(Path(folder, "shipping")).total


def main() -> int:
    measure_round()  # Installs the tools.
    rounds = [measure_round() for _ in range(ROUNDS)]
    for forge, tools in rounds:
        print(f"forge: {forge}; the ten tools: {tools}")
    ratio = statistics.median(forge.wall / tools.wall for forge, tools in rounds)
    print(f"forge takes {ratio:.2f} times as long; the target is {TARGET}")
    return int(ratio > TARGET)


if __name__ == "__main__":
    sys.exit(main())
