"""What a bench has measured so far. Each result is kept as soon as it is known, so a bench can be resumed."""

from collections import defaultdict
from statistics import median
from typing import Literal

from pydantic import BaseModel, Field

Arm = Literal["bare", "forge"]
Outcome = Literal["right", "stopped", "wrong"]

ALL = "all"
"""The group that sums the others."""


class Result(BaseModel):
    task: str
    group: str
    arm: Arm
    outcome: Outcome
    """Unattended. `wrong` is code that was shipped, and that fails the hidden test."""
    why: str = ""
    answers: int = 0
    """Questions that the reference answered."""
    outcome_with_answers: Outcome = Field(default_factory=lambda fields: fields["outcome"])
    why_with_answers: str = Field(default_factory=lambda fields: fields["why"])
    run: str = ""
    seconds: float = 0
    request_seconds: float | None = None
    """The bare model's one request, without judging."""
    interview_seconds: float | None = None
    """Every pass of Forge's interview."""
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
    answers: int
    right_with_answers: int
    stopped_with_answers: int
    wrong_with_answers: int
    seconds: float
    prompt_tokens: int
    output_tokens: int


class Medians(BaseModel):
    request_seconds: float | None
    interview_seconds: float | None
    ratio: float | None
    """The interview over the bare request."""


class Results(BaseModel):
    version: Literal[1] = 1
    suite: str
    max_answers: int
    models: list[str]
    totals: list[Total]
    medians: Medians
    results: list[Result]


def summarise(suite: str, results: list[Result], max_answers: int) -> Results:
    groups: defaultdict[tuple[str, Arm], list[Result]] = defaultdict(list)
    for result in results:
        groups[result.group, result.arm].append(result)
    if len({each.group for each in results}) > 1:
        for result in results:
            groups[ALL, result.arm].append(result)
    return Results(
        suite=suite,
        max_answers=max_answers,
        models=sorted({model for each in results for model in each.models}),
        totals=[_total(*key, each) for key, each in groups.items()],
        medians=_medians(results),
        results=results,
    )


def _total(group: str, arm: Arm, results: list[Result]) -> Total:
    counts = {
        f"{outcome}{suffix}": sum(getattr(each, f"outcome{suffix}") == outcome for each in results)
        for outcome in ("right", "stopped", "wrong")
        for suffix in ("", "_with_answers")
    }
    used = {
        name: sum(getattr(each, name) for each in results)
        for name in ("answers", "seconds", "prompt_tokens", "output_tokens")
    }
    return Total.model_validate({"group": group, "arm": arm, "tasks": len(results), **counts, **used})


def _medians(results: list[Result]) -> Medians:
    request = _median([each.request_seconds for each in results])
    interview = _median([each.interview_seconds for each in results])
    ratio = round(interview / request, 2) if request and interview is not None else None
    return Medians(request_seconds=request, interview_seconds=interview, ratio=ratio)


def _median(seconds: list[float | None]) -> float | None:
    measured = [each for each in seconds if each is not None]
    return round(median(measured), 3) if measured else None
