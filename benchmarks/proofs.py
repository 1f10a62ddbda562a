"""What the lifter proves of built services: python benchmarks/proofs.py [--mutants N] [RULES ...]

With `--mutants`, it also tries to prove up to N mutants of each operation, and runs each on tables in memory. It
exits 1 if a rule is proved of a mutant that breaks it.
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from random import Random

from forge.rules.load import load, read
from forge.rules.model import Module
from forge.rules.state import is_stateful

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.emitted import lowered_package  # noqa: E402  # deptry: ignore[DEP001]
from support.service_proofs import proofs, trials  # noqa: E402  # deptry: ignore[DEP001]


def show_grades(module: Module) -> None:
    files, start = lowered_package(module), time.process_time()
    found = {label: each.grade for one in module.operations for label, each in proofs(module, one, files).items()}
    grades = Counter(
        found.get(rule.label, "refused") for one in module.operations for rule in one.rules if not rule.call
    )
    print(f"{module.name}: {dict(grades)} in {time.process_time() - start:.1f} CPU seconds", flush=True)


def false_proofs(module: Module, most: int) -> int:
    counts = Counter[str]()
    for operation in (each for each in module.operations if is_stateful(module, each)):
        with tempfile.TemporaryDirectory() as folder:
            for trial in trials(
                module, operation, Path(folder), lambda all: Random(0).sample(all, min(most, len(all)))
            ):
                verdict = (
                    "falsely proved" if trial.proved & trial.broken else "refuted" if trial.refuted else "unproved"
                )
                counts[verdict if trial.broken else "breaks no rule"] += 1
                if verdict == "falsely proved":
                    print(trial)
    print(f"  mutants: {dict(counts)}", flush=True)
    return counts["falsely proved"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mutants", type=int, default=0)
    parser.add_argument("rules", nargs="*", type=Path, default=sorted((ROOT / "examples").glob("*.rules")))
    options, wrong = parser.parse_args(), 0
    for module in (load(read(path)) for path in options.rules):
        if module.is_service:
            show_grades(module)
            wrong += false_proofs(module, options.mutants) if options.mutants else 0
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
