"""A journal as a list of who did what and when."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from ...core.hashing import digest
from ...core.secrets import redacted
from .journal import Entry, Journal


class AuditEvent(BaseModel):
    number: int
    time: str
    kind: str
    summary: str
    hash: str
    """The entry's link in the chain. It covers the entry as stored, not as it is redacted here."""
    detail: dict[str, Any]


class Audit(BaseModel):
    run: str
    entries: int
    head: str
    """The last link. Kept somewhere else, it shows whether the journal was later cut short or rewritten."""
    broken_at: int | None
    events: list[AuditEvent]


def audit(run: str, journal: Journal) -> Audit:
    entries = journal.everything()
    head = entries[-1].hash if entries else ""
    return Audit(
        run=run, entries=len(entries), head=head, broken_at=journal.broken_at(), events=[*_events(entries, journal)]
    )


def _events(entries: list[Entry], journal: Journal) -> Iterator[AuditEvent]:
    for entry in entries:
        if entry.kind in _SUMMARIES and entry.value:
            value = redacted(journal.shown(entry.value))
            try:
                summary = _SUMMARIES[entry.kind](value)
                value = value if isinstance(value, dict) else {}
            except (LookupError, TypeError, AttributeError):
                summary, value = "an entry that Forge did not write", {"value": value}
            yield AuditEvent(
                number=entry.number, time=entry.time, kind=entry.kind, summary=summary, hash=entry.hash, detail=value
            )


def _job(value: dict[str, Any]) -> str:
    if value["kind"] == "chat":
        return f"a chat about {value['folder']}"
    return f"started from {value['rules_path'] or value['intent'] or value['source_path']}"


def _decision(value: dict[str, Any]) -> str:
    who = f"{value['by']} automatically" if value["automatic"] else value["by"]
    what = f"{who} {'approved' if value['approved'] else 'rejected'} the {value['of']} {value['sha256'][:12]}"
    return f"{what}: {value['feedback']}" if value["feedback"] else what


def _model(value: dict[str, Any]) -> str:
    request, reply = value["request"], value["reply"]
    used = "declined" if reply["declined"] else f"{reply['prompt_tokens']} tokens in, {reply['output_tokens']} out"
    return f"{reply['model']} as {request['role']}, request {digest(request)[:12]}: {used}"


_SUMMARIES = {
    "job": _job,
    "options": lambda value: ", ".join(f"{key} = {each}" for key, each in value.items()),
    "model": _model,
    "answer": lambda value: f"{value['question']} {value['text']} (from a {value['source']})",
    "decision": _decision,
    "queue": str,
    "write": lambda value: f"{value['action']} {value['target']}",
}
