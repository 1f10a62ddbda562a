"""The semgrep gate: secrets written in any text file. No finding holds the secret itself."""

import codecs
import hashlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ...core.findings import Finding
from ...core.text import count
from ...sandbox.command import Command
from ...sandbox.environments import build_environment
from .. import analysis
from ..protocol import Context, GateError, NotApplicable, Outcome
from ..workers.reply import Reply, unanalysed
from .values import is_secret

NAME = "semgrep"
COMPARES_BASE = False
TOOL = "semgrep==1.190.0"

_RULES_FILE = Path(__file__).with_name("secrets.yaml")
_RULES = {rule["id"]: rule for rule in yaml.safe_load(_RULES_FILE.read_bytes())["rules"]}
_HELP = "Read it from the environment or a secret store, and revoke it: the history keeps it."
EXPLANATIONS = {"unanalysed": analysis.EXPLANATIONS["unanalysed"]} | {
    code: f"{rule['message']} Whoever can read the repository can use it. {_HELP} "
    f"If it is no secret, mark the line `nosemgrep: {code}` in a comment."
    for code, rule in _RULES.items()
}

_OPTIONS = (
    "scan --experimental --metrics off --disable-version-check --json --quiet --disable-nosem --no-git-ignore "
    "--no-rewrite-rule-ids --max-target-bytes 0 --timeout 0"
)
_NOSEM = re.compile(r"(?:#|//|<!--|/\*|--|;)\s*nosem(?:grep)?\b(?:[:=]\s*([\w., -]+))?")
_CODE = (".py", ".pyi", ".pyw", ".ipynb", ".js", ".jsx", ".ts", ".tsx", ".go", ".rs", ".c", ".h", ".java", ".rb")
_ILLUSTRATION = re.compile(r"(?i)(^|/)(tests?|testing|docs?|examples?|fixtures)/|\.(md|rst|po|example|sample)$")
_CONTROLS = bytes({*range(1, 32)} - {*b"\t\n\r\f\x1b"})


@dataclass(frozen=True)
class _Match:
    rule: str
    path: str
    line: int
    column: int
    value: str
    near: str
    """Where a comment may silence it: the line above if that is only a comment, and the rest of its own."""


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
    matches = (_match(context, result, copies) for result in sorted(report["results"], key=_precedence))
    # Where several rules match one value, the most specific comes last and stays.
    secrets = {(match.path, match.line, match.column): match for match in matches if _is_secret(context, match)}
    for _, match in sorted(secrets.items()):
        reply.report(_finding(match), silenced=_is_silenced(match))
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
        argv=[program, *_OPTIONS.split(), "--config", _RULES_FILE, "text"],
        cwd=context.scratch,
        readable=[*environment.readable, _RULES_FILE],
        memory=None,
        inert=True,
    )
    report, _ = analysis.json_output(context, "semgrep", command)
    if faults := [error for error in report["errors"] if not error.get("path")]:
        raise GateError(f"semgrep failed: {faults[0].get('type')}.", "Run `forge doctor` to test the tools.")
    return report


def _precedence(result: dict[str, Any]) -> int:
    return -list(_RULES).index(result["check_id"])


def _match(context: Context, result: dict[str, Any], copies: dict[str, str]) -> _Match:
    start, end = result["start"], result["end"]
    with (context.scratch / result["path"]).open("rb") as copy:
        copy.seek(max(start["offset"] - start["col"] + 1 - 400, 0))
        above, _, before = copy.read(start["offset"] - copy.tell()).decode(errors="ignore").rpartition("\n")
        value, after = copy.read(end["offset"] - start["offset"]).decode(), copy.readline().decode()
    value = value.removesuffix("\\")  # Of an escaped quote, as in a notebook.
    comment = _NOSEM.match(above.rpartition("\n")[2].strip())
    near = f"{comment[0] if comment else ''}\n{after}"
    return _Match(result["check_id"], copies[result["path"]], start["line"], len(before) + 1, value, near)


def _is_secret(context: Context, match: _Match) -> bool:
    metadata = _RULES[match.rule]["metadata"]
    illustrates = match.path in context.project.tests or bool(_ILLUSTRATION.search(match.path))
    may_be_variable = metadata.get("bare", False) and match.path.endswith(_CODE)
    if may_be_variable and re.fullmatch(r"[\w.]*[_.][\w.]*\W*", match.value):
        return False
    return is_secret(match.value, metadata["evidence"], wary=illustrates or may_be_variable)


def _is_silenced(match: _Match) -> bool:
    return any(not rules or match.rule in rules for rules in _NOSEM.findall(match.near))


def _finding(match: _Match) -> Finding:
    return Finding(
        code=match.rule,
        message=_RULES[match.rule]["message"],
        help=_HELP,
        path=match.path,
        line=match.line,
        column=match.column,
        width=len(match.value),
        # Baselines are committed. 32 bits of a hash tell two secrets apart and are too few to recover one.
        identity=hashlib.sha256(match.value.encode()).hexdigest()[:8],
    )
