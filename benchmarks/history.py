"""`forge check` on accepted commits: python benchmarks/history.py REPOSITORIES --results DIR --advisories EXPORT

REPOSITORIES is a folder with a clone of each project in history.toml, under the project's name. They are only read.
`forge init` runs once for a project, on the parent of its oldest commit. Each commit is then checked against its
parent, with every gate and with those settings in both.

Each report is kept in DIR, and a commit that has one there is not checked again, so a run can be stopped and resumed.
It prints Markdown, and exits 1 if a commit ended in an error or has no report, or if more than 6 were blocked.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SAMPLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
FORGE = Path(sys.executable).with_name("forge")
MOST_BLOCKED = 6
VERDICTS = ("passed", "blocked", "error", "not run")

Result = dict[str, Any]


def git(root: Path, *arguments: str | Path) -> str:
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=root, text=True).strip()


def check_out(root: Path, commit: str) -> None:
    git(root, "checkout", "-q", "--force", "--detach", commit)
    git(root, "clean", "-qfdx")


def proposed_settings(root: Path, commit: str, kept: Path) -> bytes:
    """What `forge init` adds to pyproject.toml at `commit`."""
    if not kept.exists():
        check_out(root, commit)
        before = (root / "pyproject.toml").read_bytes()
        subprocess.run([FORGE, "init", root, "--ci", "none"], check=True, stdout=sys.stderr)
        kept.write_bytes((root / "pyproject.toml").read_bytes().removeprefix(before))
    return kept.read_bytes()


def lay_out(root: Path, commit: str, settings: bytes) -> None:
    """Leave the parent as HEAD and the commit as the working tree, each with `settings`."""

    def add_settings() -> None:
        with (root / "pyproject.toml").open("ab") as file:
            file.write(settings)

    check_out(root, f"{commit}^")
    add_settings()
    git(root, "commit", "-qam", "Adopt Forge", "--no-verify")
    git(root, "read-tree", "--reset", "-u", commit)
    add_settings()


def check(root: Path, advisories: Path) -> Result:
    def cpu_seconds() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    wall, cpu = time.monotonic(), cpu_seconds()
    argv = [FORGE, "check", root, "--base", "HEAD", "--json", "--advisories", advisories]
    done = subprocess.run(argv, capture_output=True, text=True, check=False)
    if done.returncode < 0:
        raise SystemExit(f"The check was ended by signal {-done.returncode}. Run this again to resume.")
    report = json.loads(done.stdout or "{}")
    if "verdict" not in report:
        report = {"verdict": "error", "reason": (done.stdout + done.stderr).strip(), "gates": [], "tests": None}
    return {"seconds": time.monotonic() - wall, "cpu_seconds": cpu_seconds() - cpu, "report": report}


def replay(name: str, arguments: argparse.Namespace) -> None:
    commits, results = SAMPLE[name]["commits"], arguments.results
    if not (due := [each for each in commits if not result_file(results, name, each).exists()]):
        return
    if not (arguments.repositories / name).is_dir():
        raise SystemExit(f"Clone {SAMPLE[name]['repository']} into {arguments.repositories / name}.")
    with tempfile.TemporaryDirectory(prefix="forge-history-") as folder:
        root = Path(folder, name)
        git(Path(folder), "clone", "-q", (arguments.repositories / name).resolve(), root)
        settings = proposed_settings(root, f"{commits[0]}^", results / f"{name}.toml")
        for commit in due:
            lay_out(root, commit, settings)
            result = check(root, arguments.advisories.absolute())
            result["subject"] = git(root, "log", "-1", "--format=%s", commit)
            draft = results / "draft"
            draft.write_text(json.dumps(result), encoding="utf-8")
            draft.replace(result_file(results, name, commit))
            print(f"{name} {commit[:8]}: {result['report']['verdict']} in {result['seconds']:.0f} s", file=sys.stderr)


def result_file(results: Path, name: str, commit: str) -> Path:
    return results / f"{name}-{commit[:8]}.json"


def reasons(report: dict[str, Any]) -> Iterator[str]:
    """Every gate that did not pass, with each of its blocking findings."""
    results = [*report["gates"], report["tests"], report.get("behaviour_check")]
    gates = [gate for gate in results if gate and gate["status"] in ("failed", "error")]
    if not gates:
        yield f"  - {report['reason']}"
    for gate in gates:
        yield f"  - {gate['name']} {gate['status']}: {gate['reason']}"
        findings = Counter(
            f"{each['path']}:{each['line']} `{each['code']}` {each['message']}"
            for each in gate["findings"]
            if each["blocking"]
        )
        yield from (
            f"    - {text} ({times} times)" if times > 1 else f"    - {text}" for text, times in findings.items()
        )


def summarise(names: list[str], results: Path) -> Counter[str]:
    """Print the table and the blocks, and count the verdicts."""
    verdicts, seconds, lines = defaultdict(Counter), Counter(), []
    for name, commit in [(project, each) for project in names for each in SAMPLE[project]["commits"]]:
        if not (file := result_file(results, name, commit)).exists():
            verdicts[name]["not run"] += 1
            continue
        result = json.loads(file.read_text(encoding="utf-8"))
        verdicts[name][verdict := result["report"]["verdict"]] += 1
        seconds[name] += result["seconds"]
        if verdict != "passed":
            lines += [f"- {name} {commit[:8]}, {verdict}: {result['subject']}", *reasons(result["report"])]
    print("| Project | Passed | Blocked | Error | Not run | Seconds |", "| --- " * 6 + "|", sep="\n")
    for name in names:
        print(f"| {name} | {' | '.join(str(verdicts[name][each]) for each in VERDICTS)} | {seconds[name]:.0f} |")
    print("", *lines, sep="\n")
    return sum(verdicts.values(), Counter())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", type=Path, help="The folder that holds the clones.")
    parser.add_argument("--results", type=Path, required=True, help="The folder that keeps the reports.")
    parser.add_argument("--advisories", type=Path, required=True, help="An export from `forge advisories update`.")
    parser.add_argument("--only", action="append", choices=SAMPLE, help="Only this project. It may be repeated.")
    parser.add_argument("--list", action="store_true", help="Check nothing, and print the results so far.")
    arguments = parser.parse_args()
    names = arguments.only or list(SAMPLE)
    arguments.results.mkdir(parents=True, exist_ok=True)
    for name in [] if arguments.list else names:
        replay(name, arguments)
    verdicts = summarise(names, arguments.results)
    return int(bool(verdicts["error"] or verdicts["not run"] or verdicts["blocked"] > MOST_BLOCKED))


if __name__ == "__main__":
    sys.exit(main())
