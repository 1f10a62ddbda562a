"""From a profiler's folded stacks to the project's own part of them, and advice."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path

_FRAME = re.compile(r"(.*?) \((.*?)(?::(\d+))?\)")
_OUTSIDE = 2
"""Frames of libraries to keep below the project's last."""
_FEW = 30
"""Fewer samples than this say nothing about single lines."""
_MUCH = 10 << 20


def own_stacks(folded: str, source: Path) -> dict[str, int]:
    """Those that pass through `source`, from their first frame there. Only those frames name a line."""
    stacks: Counter[str] = Counter()
    shown = cache(partial(_frame, source))  # A few thousand frames recur in millions of places.
    for line in folded.splitlines():
        stack, _, weight = line.rpartition(" ")
        frames = list(filter(None, map(shown, stack.split(";"))))
        if own := [at for at, frame in enumerate(frames) if frame.endswith(")") and "<module>" not in frame]:
            stacks[";".join(frames[own[0] : own[-1] + 1 + _OUTSIDE])] += int(weight)
    return dict(stacks.most_common())


def _frame(source: Path, text: str) -> str:
    if not (match := _FRAME.fullmatch(text)):
        return ""
    name, path, line = match.groups()
    return f"{name} ({Path(path).name}:{line or 0})" if Path(path).is_relative_to(source) else name


def advice(tool: str, stacks: Mapping[str, int], workload: str) -> list[str]:
    total, top = sum(stacks.values()), _heaviest(stacks) or "no line stands out"
    if tool == "memray":
        held = f"At the peak of {workload}, the project's code held {total:,} bytes"
        if total < _MUCH:
            return [f"{held}. That needs no work."]
        return [f"{held}: {top}.", "See whether those lines can stream what they collect."]
    if total < _FEW:
        return [f"Only {total} samples of {workload} fell in the project's code: too few to rank its lines."]
    found = f"Of {total:,} samples in the project's code over {workload}: {top}."
    return [found, "These inputs are small. Time your own before you tune."]


def _heaviest(stacks: Mapping[str, int]) -> str:
    total, lines = sum(stacks.values()), Counter[str]()
    for stack, weight in stacks.items():
        lines[[frame for frame in stack.split(";") if frame.endswith(")")][-1]] += weight
    shares = ((line, weight / total) for line, weight in lines.most_common(3) if weight)
    return ", ".join(f"{share:.0%} at {line}" for line, share in shares if share >= 0.1)
