"""`forge --help` beside a bare Typer app: python benchmarks/startup.py"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

TARGET = 1.5
ROUNDS = 21
BARE = """
import typer
app = typer.Typer({options})
@app.command()
def one(name: str): ...
@app.command()
def two(name: str): ...
app()
"""


def time_help(argv: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run([*argv, "--help"], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def main() -> int:
    commands = {
        "forge": [str(Path(sys.executable).with_name("forge"))],
        "bare Typer": [sys.executable, "-c", BARE.format(options="")],
        "bare Typer, plain help": [sys.executable, "-c", BARE.format(options="rich_markup_mode=None")],
    }
    rounds = [{name: time_help(argv) for name, argv in commands.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in commands}
    for name, median in medians.items():
        print(f"{name:24} {median * 1000:5.0f} ms   forge takes {medians['forge'] / median:.2f} times this")
    return int(medians["forge"] > TARGET * medians["bare Typer"])


if __name__ == "__main__":
    sys.exit(main())
