"""The semgrep gate: secrets written in any text file. No finding holds the secret itself."""

import codecs
import hashlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from secrets import token_urlsafe
from typing import Any

from ...core.credentials import Secret, confirm_secrets, is_illustration
from ...core.credentials.patterns import RULES, RULES_FILE
from ...core.findings import Finding
from ...core.text import count
from ...sandbox.command import Command
from ...sandbox.environments import build_environment
from .. import analysis
from ..guest.reply import Reply, unanalysed
from ..protocol import Context, Defect, GateError, NotApplicable, Outcome

COMPARES_BASE = False
DEFECT = Defect("a password", "src/patient/login.py", "DB_PASSWORD" + f' = "Zq7-{token_urlsafe(18)}"\n')
TOOL = "semgrep==1.190.0"

_HELP = "Read it from the environment or a secret store, and revoke it: the history keeps it."
EXPLANATIONS = {"unanalysed": analysis.EXPLANATIONS["unanalysed"]} | {
    code: f"{rule.message} Whoever can read the repository can use it. {_HELP} "
    f"If it is no secret, mark the line `nosemgrep: {code}` in a comment."
    for code, rule in RULES.items()
}

_OPTIONS = (
    "scan --experimental --metrics off --disable-version-check --json --quiet --disable-nosem --no-git-ignore "
    "--no-rewrite-rule-ids --max-target-bytes 0 --timeout 0"
)
_NOSEM = re.compile(r"(?:#|//|<!--|/\*|--|;)\s*nosem(?:grep)?\b(?:[:=]\s*([\w., -]+))?")
_BLOCK_HEADER = re.compile(r"^.*: +[|>][-+\d]* +")
_CONTROLS = bytes({*range(1, 32)} - {*b"\t\n\r\f\x1b"})


def run(context: Context) -> Outcome:
    copies = dict(_transcode(context))
    if not copies:
        raise NotApplicable("the project has no text files")
    report = _scan(context)
    reply = Reply()
    scanned = set(report["paths"]["scanned"]) - {error.get("path") for error in report["errors"]}
    for copy, path in copies.items():
        if copy in scanned:
            reply.examined.append(path)
        else:
            reply.unchecked.append(unanalysed(path, "semgrep did not get through it"))
    results = defaultdict(list)
    for result in report["results"]:
        results[result["path"]].append(result)
    for copy, path in sorted(copies.items(), key=lambda item: item[1]):
        _judge(context, path, (context.scratch / copy).read_bytes(), results[copy], reply)
    binary = len(context.project.files) - len(copies)
    left_out = f"; {count(binary, 'binary file')} left out" if binary else ""
    return analysis.outcome(f"{count(len(reply.examined), 'text file')}{left_out}", reply)


def _transcode(context: Context) -> Iterator[tuple[str, str]]:
    """semgrep finds nothing in a file that is not UTF-8, and skips some by name, so it reads numbered copies."""
    (context.scratch / "text").mkdir()
    for number, path in enumerate(context.project.files):
        data = (context.project.root / path).read_bytes()
        if (text := _text(data)) is not None:
            copy = f"text/{number}.txt"
            (context.scratch / copy).write_bytes(re.sub(r"\r\n?", "\n", text).encode() + b"\n")
            yield copy, path


def _text(data: bytes) -> str | None:
    """Secrets are ASCII, so no encoding needs to be known, and a stray NUL hides nothing."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace").replace("\0", "")
    sample = data[:8192].replace(b"\0", b"")
    if b"\0" in data and len(sample.translate(None, _CONTROLS)) < 0.95 * len(sample):
        return None
    return data.replace(b"\0", b"").decode("utf-8-sig", "replace")


def _scan(context: Context) -> dict[str, Any]:
    # Its pins conflict with Forge's. The engine is a native program that picks its command line by its own name;
    # starting it directly saves the seconds that the Python front end takes to load.
    environment = build_environment(Path(sys.executable), [TOOL], context.listener, alone=True)
    program = context.scratch / "osemgrep"
    program.symlink_to(environment.site_packages[0] / "semgrep" / "bin" / "semgrep-core")
    command = Command(
        argv=[program, *_OPTIONS.split(), "--config", RULES_FILE, "text"],
        cwd=context.scratch,
        readable=[*environment.readable, RULES_FILE],
        memory=None,
        inert=True,
    )
    report, _ = analysis.json_output(context, "semgrep", command)
    if faults := [error for error in report["errors"] if not error.get("path")]:
        raise GateError(f"semgrep failed: {faults[0].get('type')}.", "Run `forge doctor` to test the tools.")
    return report


def _judge(context: Context, path: str, data: bytes, results: list[dict[str, Any]], reply: Reply) -> None:
    text, wary = data.decode(), path in context.project.tests or is_illustration(path)
    for secret in confirm_secrets(text, path, _matches(data, results), wary=wary):
        reply.report(_finding(secret, path, text), silenced=_is_silenced(secret, text))


def _matches(data: bytes, results: list[dict[str, Any]]) -> Iterator[Secret]:
    """semgrep counts bytes."""
    offset = characters = 0
    for result in sorted(results, key=lambda result: result["start"]["offset"]):
        characters += len(data[offset : result["start"]["offset"]].decode())
        offset = result["start"]["offset"]
        value = data[offset : result["end"]["offset"]].decode()
        yield Secret(result["check_id"], characters, characters + len(value), value)


def _is_silenced(secret: Secret, text: str) -> bool:
    """By a comment after it, or one above it that stands alone or after the header of a YAML block."""
    start = text.rfind("\n", 0, secret.start) + 1
    above = text[text.rfind("\n", 0, max(start - 1, 0)) + 1 : start]
    comment = _NOSEM.match(_BLOCK_HEADER.sub("", above).strip())
    first_end = text.index("\n", secret.start)
    after = text[secret.end if secret.end <= first_end else secret.start : text.index("\n", secret.end)]
    return any(
        not rules or secret.rule in rules for rules in _NOSEM.findall(f"{comment[0] if comment else ''}\n{after}")
    )


def _finding(secret: Secret, path: str, text: str) -> Finding:
    return Finding(
        code=secret.rule,
        message=RULES[secret.rule].message,
        help=_HELP,
        path=path,
        line=text.count("\n", 0, secret.start) + 1,
        column=secret.start - text.rfind("\n", 0, secret.start),
        width=min(secret.end, text.index("\n", secret.start)) - secret.start,
        # Baselines are committed. 32 bits of a hash tell two secrets apart and are too few to recover one.
        identity=hashlib.sha256(secret.value.encode(errors="replace")).hexdigest()[:8],
    )
