"""The baseline file: the faults that a project has accepted for now, as fingerprints."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from ...core.errors import UsageError
from .fingerprints import Fingerprint

FILE = "forge-baseline.json"
Baseline = Mapping[str, Sequence[Fingerprint]]
"""By gate."""


class _Stored(BaseModel):
    version: Literal[1]
    gates: dict[str, list[Fingerprint]]


def read_baseline(folder: Path) -> Baseline:
    if not (folder / FILE).is_file():
        return {}
    try:
        return _Stored.model_validate_json((folder / FILE).read_text("utf-8-sig", "replace")).gates
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("version",):
            raise UsageError(f"{FILE} is of a format that this Forge does not read.", "Upgrade Forge.") from error
        raise UsageError(
            f"{FILE} cannot be read: {first['msg']}.", "Restore it, or delete it and run `forge baseline`."
        ) from error


def baseline_text(baseline: Baseline) -> str:
    """One entry a line, in a fixed order, so that two branches' changes merge."""
    sections = [
        f"    {json.dumps(gate)}: [\n"
        + ",\n".join(f"      {json.dumps(asdict(mark))}" for mark in sorted(marks))
        + "\n    ]"
        for gate, marks in sorted(baseline.items())
        if marks
    ]
    return '{\n  "version": 1,\n  "gates": {\n' + ",\n".join(sections) + "\n  }\n}\n"
