"""What a bench has measured so far. Each result is kept as soon as it is known, so a bench can be resumed."""

from collections import defaultdict
from typing import Literal

from pydantic import BaseModel

Arm = Literal["bare", "forge"]
Outcome = Literal["right", "stopped", "wrong"]


class Result(BaseModel):
    task: str
    group: str
    arm: Arm
    outcome: Outcome
    """`wrong` is code that was shipped, and that fails the hidden test."""
    why: str = ""
    run: str = ""
    seconds: float = 0
    prompt_tokens: int = 0
    output_tokens: int = 0
    models: list[str] = []


class Total(BaseModel):
    group: str
    arm: Arm
    tasks: int
    right: int
    stopped: int
    wrong: int
    seconds: float
    prompt_tokens: int
    output_tokens: int


class Results(BaseModel):
    version: Literal[1] = 1
    suite: str
    models: list[str]
    totals: list[Total]
    results: list[Result]


def summed(suite: str, results: list[Result]) -> Results:
    several = len({each.group for each in results}) > 1
    groups: defaultdict[tuple[str, Arm], list[Result]] = defaultdict(list)
    for group, result in [(each.group, each) for each in results] + [("all", each) for each in results] * several:
        groups[group, result.arm].append(result)
    models = sorted({model for each in results for model in each.models})
    return Results(
        suite=suite, models=models, totals=[_total(*key, each) for key, each in groups.items()], results=results
    )


def _total(group: str, arm: Arm, results: list[Result]) -> Total:
    outcomes = [each.outcome for each in results]
    counts = {name: outcomes.count(name) for name in ("right", "stopped", "wrong")}
    used = {
        name: sum(getattr(each, name) for each in results) for name in ("seconds", "prompt_tokens", "output_tokens")
    }
    return Total.model_validate({"group": group, "arm": arm, "tasks": len(results), **counts, **used})
