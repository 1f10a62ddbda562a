"""The mutation score of part of a project, from all its mutants or from a seeded random sample of them.

    python benchmarks/score.py --mutate /rules/ --tests tests/rules --sample 100 --at-least 70

Unlike the gate, it leaves out the tests that fail in the sandbox, takes no second look and sets no equivalent mutant
aside. Each of these can only lower the score.
"""

import argparse
import ast
import math
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import NormalDist

from forge.core.hashing import digest
from forge.gates.engine.local_executor import LocalExecutor
from forge.gates.engine.workspace import CheckRequest, Workspace, open_workspace
from forge.gates.mutmut.guest.records import CAUGHT, Mutant
from forge.gates.mutmut.selection import modules_to_mutate
from forge.gates.mutmut.tree import MutatedTree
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


def most_mutants(node: ast.AST) -> int:
    """No fewer than mutmut makes of one node: three of a string, and two of each argument."""
    match node:
        case ast.Constant(value=str() | bytes()):
            return 3
        case ast.Call(args=positional, keywords=named):
            return 1 + len(positional) + len(named)
    return int(isinstance(node, ast.expr | ast.stmt | ast.keyword))


def mutant_bounds(subject: MutatedTree) -> dict[str, int]:
    """For each function's key, a number that its mutants do not exceed."""
    paths = {function.path for function in subject.functions.values()}
    nodes = {
        (path, node.lineno): node
        for path in paths
        for node in ast.walk(ast.parse(subject.project.source(path)))
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    }
    return {key: sum(map(most_mutants, ast.walk(nodes[f.path, f.line]))) for key, f in subject.functions.items()}


def draw(subject: MutatedTree, size: int, seed: int) -> list[Mutant]:
    """A simple random sample of the mutants, for which only the functions that are drawn are mutated.

    Each function has a numbered ticket for every mutant that it could have. Tickets are drawn in a random order, and
    one that names no mutant is a blank. The order is by a hash, so a change to one function leaves the others' draws.
    """
    bounds, drawn = mutant_bounds(subject), list[Mutant]()
    tickets = [(key, number) for key, bound in bounds.items() for number in range(bound)]
    tickets.sort(key=lambda ticket: digest([seed, *ticket]))
    while tickets and len(drawn) < size:
        wanted = 4 * (size - len(drawn)) + 8
        batch, tickets = tickets[:wanted], tickets[wanted:]
        subject.mutants(subject.functions[key] for key in dict(batch))
        for key, number in batch:
            mutants = subject.mutants([subject.functions[key]])
            if len(mutants) > bounds[key]:
                sys.exit(f"{key} has more mutants than `most_mutants` allows for, so the sample would be biased.")
            drawn += mutants[number : number + 1]
    return sorted(drawn[:size])


def choose_tests(subject: MutatedTree, slowest: float) -> None:
    subject.run_tests()
    suite = subject.coverage
    failing = len(suite.run.failures)
    print(f"{suite.green.bit_count():,} tests pass, in {suite.seconds(suite.green):.0f} s; {failing:,} fail")
    for test in suite.run.failures:
        print(f"  left out: {test.id}")
    suite.green &= sum(1 << at for at, test in enumerate(suite.tests) if test.cpu <= slowest)
    print(f"{suite.green.bit_count():,} of them are used, and take {suite.seconds(suite.green):.0f} s", flush=True)


def measure(context: Context, sample: int | None, seed: int, slowest: float) -> float:
    """The percentage of mutants that the tests catch. Those that they miss are printed."""
    subject = MutatedTree(context, context.project, modules_to_mutate(context, context.project))
    mutants = draw(subject, sample, seed) if sample else subject.mutants(subject.functions.values())
    if subject.unreadable or not mutants:
        sys.exit(" ".join(f"{each.place}: {each.message}" for each in subject.unreadable) or "There are no mutants.")
    choose_tests(subject, slowest)
    started, verdicts = time.perf_counter(), subject.verdicts(mutants)
    missed = [each for each in mutants if verdicts[each.name] not in CAUGHT]
    for each in missed:
        print(f"{verdicts[each.name]} {subject.functions[each.function].path}:{each.line}")
        print(f"  - {each.before.strip()}\n  + {each.after.strip()}")
    size, caught = len(mutants), len(mutants) - len(missed)
    print(f"{size:,} tried in {time.perf_counter() - started:.0f} s: {dict(Counter(verdicts.values()).most_common())}")
    print(f"raw score {caught / size:.1%} of {size:,} mutants, from {len(subject.functions):,} functions")
    if size == sample:
        low, high = wilson(caught, size)
        print(f"This is only a sample, with seed {seed}: the 95% interval is {low:.1%} to {high:.1%}.")
    return 100 * caught / size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parents[1])
    parser.add_argument("--mutate", nargs="+", default=[], help="as the setting `mutate`")
    parser.add_argument("--tests", nargs="+", default=[], help="as the setting `mutation_tests`")
    parser.add_argument("--sample", type=int, help="how many mutants to try; all, if not given")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--slowest", type=float, default=math.inf, help="leave out tests that take more CPU seconds")
    parser.add_argument("--at-least", type=float, default=0, help="exit with 1 if the percentage is lower")
    given = parser.parse_args()
    settings = {"mutate": given.mutate, "mutation_tests": given.tests, "gate_timeout": 7 * 24 * 3600}
    with open_workspace(CheckRequest(folder=given.folder, settings=settings)) as workspace:
        score = measure(context_of(workspace), given.sample, given.seed, given.slowest)
    if score < given.at_least:
        sys.exit(f"That is under {given.at_least:g}%. Add tests that catch the mutants above.")


if __name__ == "__main__":
    main()
