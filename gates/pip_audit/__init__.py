"""The pip-audit gate: dependencies with known vulnerabilities."""

import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from textwrap import shorten

from packaging.requirements import Requirement
from packaging.version import Version

from ...core.findings import Finding
from ...core.hashing import day_stamp
from ...core.text import count
from ...project.model import Project
from ...sandbox.launch import decode
from .. import analysis
from ..advisories.export import open_export
from ..advisories.pins import Pin, declared, resolve_pins, unauditable
from ..advisories.records import SEVERITIES, AdvisorySource, Record
from ..protocol import PATIENT, Context, Defect, NotApplicable, Outcome
from .guest import Advisory, AuditJob

TOOL = "pip-audit"
COMPARES_BASE = False
# The marker keeps the vulnerable release from being installed, and must not keep it from being audited.
DEFECT = Defect("jinja2 2.10", "pyproject.toml", f"""{PATIENT}dependencies = ["jinja2==2.10; os_name == 'nt'"]\n""")

EXPLANATIONS = {
    "vulnerable-dependency": "A release that the project's users may get has a published vulnerability. Its severity "
    "is the worst that any of the advisory's names gives. HIGH, CRITICAL and unrated ones block, and with --strict all "
    "do. Require a release with the fix, or waive the advisory with the reason why it cannot be reached.",
    "unaudited": "A dependency could not be tied to a release, so nothing is known of it or of what it needs, and the "
    "gate cannot pass. Correct the requirement, or commit a lock file.",
}

_TOLERATED = {"NONE", "LOW", "MEDIUM"}


def run(context: Context) -> Outcome:
    project = context.project
    # Opened first: a source that cannot be read is a fault in the call, with or without dependencies.
    with _open_source(context) as source:
        if not (declared(project.manifest) or project.manifest.locked or unauditable(project.manifest)):
            raise NotApplicable("the project has no runtime dependencies")
        releases, gaps = _pins(context)
        with ThreadPoolExecutor(8) as pool:
            records = dict(zip(releases, pool.map(lambda pin: _current(source, pin), releases), strict=True))
        audited = _audit(context, records)
        gaps += [f"pip-audit did not report on {pin}." for pin in releases if str(pin) not in audited]
        findings = [
            _finding(context, pin, advisory, _severity(source, pin, advisory, records[pin]))
            for pin in releases
            for advisory in _merged(audited.get(str(pin), ()))
        ]
    help = "Correct the requirement, or commit a lock file."
    return Outcome(
        summary=f"{count(len(audited), 'release')} against {source.description}",
        findings=tuple(findings),
        unchecked=tuple(
            Finding(code="unaudited", message=gap, help=help, path=project.manifest.source) for gap in gaps
        ),
        facts={"audited": sorted(audited), "source": source.description},
    )


def _open_source(context: Context) -> AbstractContextManager[AdvisorySource]:
    if context.settings.advisories:
        return open_export(context.settings.advisories.expanduser())
    from ..advisories.service import Service

    return nullcontext(Service(context.settings.osv_url))


def _pins(context: Context) -> tuple[list[Pin], list[str]]:
    """Kept for the day, because resolving asks the package index."""
    manifest = context.project.manifest
    wanted = [list(map(str, declared(manifest))), sorted(manifest.sources), unauditable(manifest)]
    key = [wanted, manifest.locked, manifest.requires_python, day_stamp()]
    if known := context.cache.get(key):
        return [Pin(name, Version(version)) for name, version in known], []
    releases, gaps = resolve_pins(manifest, lambda wanted: context.builder.build_release(context.interpreter(), wanted))
    if not gaps:
        context.cache.put(key, [[pin.name, str(pin.version)] for pin in releases])
    return releases, gaps


def _current(source: AdvisorySource, pin: Pin) -> list[Record]:
    return [record for record in source.affecting(*pin) if not record.withdrawn]


def _audit(context: Context, records: dict[Pin, list[Record]]) -> dict[str, list[Advisory]]:
    given = {str(pin): [_advisory(pin, record) for record in found] for pin, found in records.items()}
    if known := context.cache.get(given):
        return decode(dict[str, list[Advisory]], known)
    audited = analysis.analyse(context, AuditJob(pins=given), ()).data
    context.cache.put(given, audited)
    return audited


def _advisory(pin: Pin, record: Record) -> Advisory:
    ids = [record.id, *sorted(record.ids - {record.id})]
    return Advisory(ids, record.summary or record.details, list(map(str, record.fixes(*pin))))


def _merged(reported: Iterable[Advisory]) -> list[Advisory]:
    """pip-audit reports a vulnerability twice when two records both give its PYSEC name."""
    merged: list[Advisory] = []
    for advisory in reported:
        twin = next((other for other in merged if {*other.ids} & {*advisory.ids}), None)
        if twin:
            twin.ids.extend(id for id in advisory.ids if id not in twin.ids)
        else:
            merged.append(advisory)
    return merged


def _severity(source: AdvisorySource, pin: Pin, advisory: Advisory, records: list[Record]) -> str:
    known = {record.id: record for record in records}
    named = (known.get(id) or source.named(id) for id in advisory.ids)
    ratings = [rating for record in named if record and not record.withdrawn for rating in record.ratings(pin.name)]
    return max(ratings, key=SEVERITIES.index, default="unrated")


def _finding(context: Context, pin: Pin, advisory: Advisory, severity: str) -> Finding:
    manifest = context.project.manifest
    is_direct = any(_mention(pin.name).fullmatch(Requirement(line).name) for line in manifest.for_users)
    blocking = context.settings.strict or severity not in _TOLERATED
    fix = (
        f"Require {pin.name}>={advisory.fixes[0]}." if advisory.fixes else "No release has a fix: replace the package."
    )
    subject = str(pin) if is_direct else f"{pin}, an indirect dependency,"
    aliases = f"Also known as {', '.join(advisory.ids[1:])}" if advisory.ids[1:] else ""
    return Finding(
        code="vulnerable-dependency",
        message=f"{subject} is affected by {advisory.ids[0]} ({severity}).",
        help=fix,
        detail="\n".join(filter(None, (shorten(advisory.summary, 200, placeholder="…"), aliases))),
        path=manifest.source,
        line=_line(context.project, pin.name) if is_direct else 0,
        symbol=pin.name,
        identity=f"{pin.name} {advisory.ids[0]}",
        blocking=blocking,
        note="" if blocking else f"{severity} blocks only with --strict",
    )


def _mention(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![\w.-]){name.replace('-', '[-_.]+')}(?![\w.-])")


def _line(project: Project, name: str) -> int:
    path = project.manifest.source
    text = (project.root / path).read_text(encoding="utf-8", errors="replace") if path in project.files else ""
    lines = (line.partition("#")[0] for line in text.split("\n"))
    prose = re.compile(r"\s*(description|keywords|name)\b")
    return next((n for n, line in enumerate(lines, 1) if _mention(name).search(line) and not prose.match(line)), 0)
