"""Answering a run in the model's place."""

import json
from pathlib import Path

from forge.compiler import Run, RunReport
from forge.compiler.stages import gate
from forge.gates import check

TRANSCRIPTS = Path(__file__).parents[1] / "transcripts"


def transcript(name: str) -> list[str]:
    return [path.read_text(encoding="utf-8") for path in sorted((TRANSCRIPTS / name).iterdir())]


def replay(run: Run, *replies: str | dict) -> RunReport:
    """Advance `run`, giving it `replies` as the model's. Each must be asked for."""
    report = run.advance()
    for reply in replies:
        assert report.waiting_for == "model", (report.status, report.message)
        run.answer(reply if isinstance(reply, str) else json.dumps(reply))
        report = run.advance()
    return report


def only_gates(patch, *names: str) -> None:
    """A build takes no `skip`. For tests that are not about the other gates, which change no file."""
    patch.setattr(gate, "check", lambda root, **options: check(root, **options | {"only": names}))
