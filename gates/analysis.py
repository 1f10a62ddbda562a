"""Running a static gate's worker under a Python that can read the code, and holding it to its list of files."""

import json
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..core.errors import ServiceError
from ..core.findings import Finding
from ..core.folders import cache
from ..core.hashing import digest
from ..core.text import tail
from ..project.model import Project
from ..sandbox.command import Command, Completed
from ..sandbox.environments import build_environment
from ..sandbox.interpreters import Interpreter, describe, find_python
from .protocol import Context, GateError, NotApplicable, Outcome
from .workers.reply import UNREADABLE, Reply, unanalysed

EXPLANATIONS = {
    UNREADABLE: "No installed Python can parse the file, so the gate could not judge it and cannot pass. "
    "Correct the syntax or the encoding, or install a Python that is as new as the code.",
    "unanalysed": "The tool did not get through the file, so the gate cannot pass. The message gives the cause.",
}

_LAUNCHER = Path(__file__).parent / "workers" / "launch.py"


def judged(context: Context) -> Project:
    if not context.project.sources:
        raise NotApplicable("the project has no Python but its tests")
    return context.project


def analyse(context: Context, worker: str, tool: str, files: Iterable[str], **request: Any) -> Reply:
    """The reply of `workers/<worker>.py`, which needs the distribution `tool`. It accounts for each of `files`."""
    request = {"root": str(context.project.root), "files": list(files), "scratch": str(context.scratch)} | request
    python = describe(Path(sys.executable))
    reply = _ask(context, worker, python, _own_libraries(), request)
    if any(finding.code == UNREADABLE for finding in reply.unchecked) and (newest := _newest_after(python)):
        # If the tool cannot be had for that Python, the first reply still says which files were not read.
        with suppress(ServiceError):
            tools = build_environment(newest.executable, [f"{tool}=={version(tool)}"] if tool else [], context.listener)
            reply = _ask(context, worker, newest, list(map(str, tools.site_packages)), request)
    accounted = {*reply.examined, *(finding.path for finding in reply.unchecked)}
    reply.unchecked += [unanalysed(path, "the tool left it out") for path in request["files"] if path not in accounted]
    return reply


def analyse_each(context: Context, project: Project, worker: str, **request: Any) -> Reply:
    """For a worker that judges each file alone, and keys its data by file. It is given only those it has not seen."""
    asked = digest(request)
    keys = {path: [worker, asked, path, project.digests[path]] for path in project.sources}
    known = {path: context.cache.get(key) for path, key in keys.items()}
    due = [path for path, entry in known.items() if entry is None]
    reply = analyse(context, worker, worker, due, root=str(project.root), **request) if due else Reply()
    for path, entry in _by_file(reply).items():
        context.cache.put(keys[path], entry)
    for path, entry in known.items():
        if entry is not None:
            reply.examined.append(path)
            reply.data[path] = entry["data"]
            for silenced, fields in entry["found"]:
                reply.report(Finding(**fields), silenced=silenced)
    return reply


def _by_file(reply: Reply) -> dict[str, dict[str, Any]]:
    entries: dict[str, dict[str, Any]] = {path: {"data": reply.data.get(path), "found": []} for path in reply.examined}
    for silenced, findings in ((False, reply.findings), (True, reply.suppressed)):
        for finding in findings:
            if finding.path in entries:
                entries[finding.path]["found"].append([silenced, asdict(finding)])
    return entries


def outcome(summary: str, reply: Reply) -> Outcome:
    return Outcome(
        summary=summary,
        findings=tuple(reply.findings),
        suppressed=tuple(reply.suppressed),
        unchecked=tuple(reply.unchecked),
        facts={"files": len(reply.examined)},
    )


def json_output(context: Context, tool: str, command: Command, codes: Iterable[int] = (0,)) -> tuple[Any, Completed]:
    """What `command` printed, if it ended with one of `codes`."""
    done = context.sandbox.run(replace(command, timeout=context.settings.gate_timeout))
    if done.timed_out:
        raise GateError(f"{tool} did not finish in time.", "Raise `gate_timeout`.")
    try:
        if done.code in codes:
            return json.loads(done.stdout), done
    except ValueError:
        pass
    cause = tail(done.stderr, lines=3) or "it printed no report"
    raise GateError(f"{tool} failed with exit code {done.code}: {cause}", "Run `forge doctor` to test the tools.")


def _own_libraries() -> list[str]:
    return [folder for folder in sys.path if folder.endswith("-packages") and Path(folder).is_dir()]


def _ask(context: Context, worker: str, python: Interpreter, libraries: list[str], request: dict[str, Any]) -> Reply:
    # Installers leave libraries uncompiled and the sandbox leaves them read-only, so without a place for bytecode
    # most of a worker's time goes to compiling its tool. No project code runs here, so none can write to that place.
    bytecode = cache() / "bytecode"
    bytecode.mkdir(parents=True, exist_ok=True)
    trees = [project.root for project in (context.project, context.base) if project]
    gates = _LAUNCHER.parents[1]
    command = Command(
        argv=[python.executable, "-I", "-S", "-X", "utf8", "-X", f"pycache_prefix={bytecode}", _LAUNCHER, worker],
        cwd=context.scratch,
        readable=[*python.readable, *map(Path, libraries), *trees, gates, gates.parent / "core"],
        writable=[context.scratch, bytecode],
        stdin=json.dumps(request | {"libraries": libraries}).encode(),
        memory=None,
        inert=True,
    )
    fields, _ = json_output(context, worker.replace("_", "-"), command)
    for kind in ("findings", "suppressed", "unchecked"):
        fields[kind] = [Finding(**finding) for finding in fields[kind]]
    return Reply(**fields)


def _newest_after(python: Interpreter) -> Interpreter | None:
    try:
        newer = describe(find_python("", accepts=lambda found: found > python.version))
    except ServiceError:
        return None
    return _newest_after(newer) or newer
