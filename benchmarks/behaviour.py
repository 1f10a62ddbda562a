"""The `behaviour` check on real commits: python benchmarks/behaviour.py REPOSITORIES --results DIR

REPOSITORIES is a folder with a clone of each project in behaviour.toml, under the project's name. They are only read.
Each commit is compared with its parent. Of a fix, only the code is taken, so its tests and docs stay the parent's.
Each example that is shown for a refactoring, and is a plain call, is made again with this Python, outside the sandbox.

Each result is kept in DIR, and a commit that has one there is not checked again, so a run can be stopped and resumed.
It prints Markdown, and exits 1 if a target is missed or a commit has no result.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

from history import git

from forge.gates import behaviour, check
from forge.gates.suites import Suites
from forge.project.runner import SuiteRunner

SAMPLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
KINDS = ("fixes", "refactorings")
OUTDATED = {
    "pyproject.toml": (r"(?ms)^\[tool\.poetry\.dev-dependencies\].*?(?=^\[)", ""),
    "setup.cfg": (r"(python_requires = >=[\d.]+)\.\*", r"\1"),
}
LEAST_SHARE, MOST_TIME = 0.7, 2
PLAIN_CALL = """\
import collections.abc, importlib, itertools, sys
sys.path[:0] = [".", "src"]
names = sys.argv[1].split(".")
module = importlib.import_module(names[0])
for name in names[1:]:
    try:
        module = importlib.import_module(f"{module.__name__}.{name}")
    except ImportError:
        break
try:
    result = eval(sys.argv[2], {**vars(module), **({} if "(" in sys.argv[2] else {names[0]: sys.modules[names[0]]})})
    print("returns", flush=True)
    print(list(itertools.islice(result, 200)) if isinstance(result, collections.abc.Iterator) else repr(result))
except Exception as error:
    print(repr(error))
"""

Result = dict[str, Any]


class Commit(NamedTuple):
    project: str
    kind: str
    hash: str

    def file(self, results: Path) -> Path:
        return results / f"{self.project}-{self.hash[:7]}.json"


def lay_out(clone: Path, commit: Commit, folder: Path) -> tuple[Path, Path]:
    old, new = folder / "old", folder / "new"
    for root, revision in ((old, f"{commit.hash}^"), (new, commit.hash)):
        git(folder, "clone", "-q", "--shared", "--no-checkout", clone, root)
        git(root, "checkout", "-q", "--detach", revision)
    if commit.kind == "fixes":
        changed = git(new, "diff", "--name-only", "--no-renames", "HEAD^", "HEAD").splitlines()
        if withheld := [each for each in changed if re.search(r"test|^docs/", each) or not each.endswith(".py")]:
            git(new, "restore", "--source=HEAD^", "--staged", "--worktree", "--", *withheld)
    for root in (old, new):
        unpin(root)
    return old, new


def unpin(root: Path) -> None:
    """Old commits lock a pytest that no longer starts, or spell their Pythons in a way that is now refused."""
    (root / "poetry.lock").unlink(missing_ok=True)
    for name, (pattern, replacement) in OUTDATED.items():
        if (root / name).exists():
            (root / name).write_text(re.sub(pattern, replacement, (root / name).read_text("utf-8")), "utf-8")


def timed(function: Callable[..., Any], times: list[tuple[float, float]]) -> Callable[..., Any]:
    """Adds the wall and CPU seconds of each call to `times`."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        wall, cpu = time.monotonic(), sum(os.times()[:4])
        result = function(*arguments, **keywords)
        times.append((time.monotonic() - wall, sum(os.times()[:4]) - cpu))
        return result

    return call


def measure(clone: Path, commit: Commit) -> Result:
    comparisons, suites = [], []
    with (
        tempfile.TemporaryDirectory(prefix="forge-behaviour-") as folder,
        patch.object(behaviour, "compare", timed(behaviour.compare, comparisons)),
        patch.object(SuiteRunner, "run", timed(SuiteRunner.run, suites)),
        patch.object(Suites, "base", return_value=None),  # Only other checks need the base's own run.
    ):
        old, new = lay_out(clone, commit, Path(folder))
        report = check(new, base=old, only=["behaviour"], cache=False)
        entries = list(map(asdict, report.behaviour))
        for entry in entries if commit.kind == "refactorings" else ():
            for example in entry["examples"]:
                example["reproduced"] = reproduce(entry["symbol"], example["call"], old, new)
    subject = git(clone, "log", "-1", "--format=%s", commit.hash)
    return {"subject": subject, "reason": report.reason, "entries": entries, "times": [*comparisons, *suites[-1:]]}


def reproduce(symbol: str, call: str, *roots: Path) -> str:
    """Only results and errors are compared here, so a difference of state is left to the reader."""
    if re.search(r"<|…|\), (twice|with an error)", call):
        return "no plain call"
    command = [sys.executable, "-B", "-c", PLAIN_CALL, symbol, call]
    said = {subprocess.run(command, cwd=root, capture_output=True, timeout=60, check=False).stdout for root in roots}
    return "reproduced" if len(said) > 1 else "same result"


def describe(commit: Commit, result: Result) -> Iterator[str]:
    times = " and ".join(f"{wall:.1f}" for wall, _ in result["times"])
    yield f"- {commit.project} {commit.hash[:7]}, {times} s: {result['subject']}"
    for entry in result["entries"]:
        yield f"  - {entry['status']} `{entry['symbol']}`: {entry['reason']}"
        for each in entry["examples"]:
            yield f"    - `{each['call']}`: `{each['before']}`, now `{each['after']}` {each.get('reproduced', '')}"
    if not result["entries"]:
        yield f"  - {result['reason']}"


def shows_a_fix(entry: Result) -> bool:
    """A new name, or a new version number, tells nothing of the fault."""
    return entry["status"] == "changed" and entry["kind"] != "name" and not entry["symbol"].endswith("__version__")


def summarise(results: dict[Commit, Result]) -> bool:
    """Print the figures, and return whether the targets are met."""
    fixes, refactorings = (
        [each["entries"] for commit, each in results.items() if commit.kind == kind] for kind in KINDS
    )
    shown = sum(any(map(shows_a_fix, entries)) for entries in fixes)
    print(f"Fixes shown as changed: {shown} of {len(fixes)}")
    return all(
        [shown >= LEAST_SHARE * len(fixes), summarise_refactorings(refactorings), summarise_times(results.values())]
    )


def summarise_refactorings(commits: list[list[Result]]) -> bool:
    entries = [entry for each in commits for entry in each]
    statuses = [each["status"] for each in entries if each["kind"] == "call"]
    print(f"Functions of {len(commits)} refactorings: {tally(statuses)}")
    print(f"Their examples: {tally([one['reproduced'] for each in entries for one in each['examples']])}")
    return statuses.count("same") >= LEAST_SHARE * len(statuses)


def summarise_times(results: Iterable[Result]) -> bool:
    single = [each["times"] for each in results if len(each["entries"]) == 1 and len(each["times"]) == 2]
    wall, cpu = (sorted(ours[at] / suite[at] for ours, suite in single) or [0] for at in (0, 1))
    for name, ratios in (("Time", wall), ("CPU time", cpu)):
        spread = f"median {statistics.median(ratios):.1f}, from {ratios[0]:.1f} to {ratios[-1]:.1f}"
        print(f"{name} by that of the tests, on {len(single)} changes of one function: {spread}")
    return statistics.median(wall) <= MOST_TIME


def tally(words: list[str]) -> str:
    return ", ".join(f"{words.count(each)} {each}" for each in sorted(set(words))) or "none"


def chosen_commits(names: list[str]) -> list[Commit]:
    """Those of the sample, or the named ones, which need not be in it."""
    sample = [Commit(name, kind, each) for name, lists in SAMPLE.items() for kind in KINDS for each in lists[kind]]
    named = [Commit(*each.split(":")) for each in names if each.count(":") == 2]
    return [
        *named,
        *(each for each in sample if not names or each.project in names or each.hash.startswith(tuple(names))),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", type=Path, help="The folder that holds the clones.")
    parser.add_argument("--results", type=Path, required=True, help="The folder that keeps the results.")
    parser.add_argument(
        "--only", nargs="+", default=[], help="Projects, commits, or any other as PROJECT:fixes:COMMIT."
    )
    parser.add_argument("--list", action="store_true", help="Check nothing, and print the results so far.")
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    commits, results = chosen_commits(arguments.only), {}
    for commit in commits:
        file, clone = commit.file(arguments.results), (arguments.repositories / commit.project).resolve()
        if not (file.exists() or arguments.list):
            if not clone.is_dir():
                raise SystemExit(f"Clone {SAMPLE[commit.project]['repository']} into {clone}.")
            file.with_suffix(".draft").write_text(json.dumps(measure(clone, commit)), encoding="utf-8")
            file.with_suffix(".draft").replace(file)
        if file.exists():
            results[commit] = json.loads(file.read_text(encoding="utf-8"))
            print(*describe(commit, results[commit]), sep="\n", flush=True)
    print()
    return int(not (summarise(results) and len(results) == len(commits)))


if __name__ == "__main__":
    sys.exit(main())
