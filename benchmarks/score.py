"""The mutation score of part of a project, from all its mutants or from a seeded random sample of them.

    python benchmarks/score.py --mutate /rules/ --tests tests/rules --sample 400

Unlike the gate, it leaves out the tests that fail in the sandbox, takes no second look and sets no equivalent mutant
aside. Each of these can only lower the score.
"""

import argparse
import math
import random
import time
from collections import Counter
from pathlib import Path
from statistics import NormalDist

from forge.gates.engine.local_executor import LocalExecutor
from forge.gates.engine.workspace import CheckRequest, Workspace, open_workspace
from forge.gates.mutmut.inside.records import CAUGHT
from forge.gates.mutmut.selection import modules_to_mutate
from forge.gates.mutmut.subject import Subject
from forge.gates.protocol import Context
from forge.sandbox.choose import open_sandbox


def context_of(workspace: Workspace) -> Context:
    return Context(
        project=workspace.head.project,
        base=None,
        policy=workspace.policy,
        settings=workspace.settings,
        sandbox=open_sandbox(workspace.settings),
        scratch=workspace.scratch,
        interpreter=workspace.head.toolchain.interpreter,
        environment=workspace.head.toolchain.environment,
        listener=workspace.request.listener,
        executor=LocalExecutor(isolated=workspace.settings.isolation != "none"),
    )


def wilson(caught: int, size: int) -> tuple[float, float]:
    """The 95% confidence interval of a proportion."""
    z = NormalDist().inv_cdf(0.975)
    middle, half = caught + z * z / 2, z * math.sqrt(caught * (size - caught) / size + z * z / 4)
    return (middle - half) / (size + z * z), (middle + half) / (size + z * z)


def measure(context: Context, sample: int | None, seed: int, slowest: float) -> None:
    subject = Subject(context, context.project, modules_to_mutate(context, context.project))
    mutants = subject.mutants(subject.functions.values())
    print(f"{len(mutants):,} mutants in {len(subject.functions):,} functions", flush=True)
    subject.survey()
    suite = subject.suite
    failing = len(suite.run.failures)
    print(f"{suite.green.bit_count():,} tests pass, in {suite.seconds(suite.green):.0f} s; {failing:,} fail")
    suite.green &= sum(1 << at for at, test in enumerate(suite.tests) if test.cpu <= slowest)
    print(f"{suite.green.bit_count():,} of them are used, and take {suite.seconds(suite.green):.0f} s", flush=True)
    size = min(sample or len(mutants), len(mutants))
    select_gates = [mutants[at] for at in sorted(random.Random(seed).sample(range(len(mutants)), size))]
    started, verdicts = time.perf_counter(), subject.verdicts(select_gates)
    print(f"{size:,} tried in {time.perf_counter() - started:.0f} s: {dict(Counter(verdicts.values()).most_common())}")
    caught = sum(verdict in CAUGHT for verdict in verdicts.values())
    interval = " (a sample; 95% interval {:.1%} to {:.1%})".format(*wilson(caught, size))
    print(f"raw score {caught / size:.1%}{interval * (size < len(mutants))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parents[1])
    parser.add_argument("--mutate", nargs="+", default=[], help="as the setting `mutate`")
    parser.add_argument("--tests", nargs="+", default=[], help="as the setting `mutation_tests`")
    parser.add_argument("--sample", type=int, help="how many mutants to try; all, if not given")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--slowest", type=float, default=math.inf, help="leave out tests that take more CPU seconds")
    given = parser.parse_args()
    settings = {"mutate": given.mutate, "mutation_tests": given.tests, "gate_timeout": 7 * 24 * 3600}
    with open_workspace(CheckRequest(folder=given.folder, settings=settings)) as workspace:
        measure(context_of(workspace), given.sample, given.seed, given.slowest)


if __name__ == "__main__":
    main()
