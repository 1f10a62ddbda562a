"""Running a static gate's job under a Python that can read the code, and holding it to its list of files."""

import json
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from ..core.errors import ServiceError
from ..core.hashing import digest
from ..core.text import tail
from ..project.model import Project
from ..sandbox.command import Command, Completed
from ..sandbox.environments import Environment, build_environment
from ..sandbox.interpreters import Interpreter, describe, find_python
from ..sandbox.launch import EndedEarly, Launcher, decode
from .guest.reply import UNREADABLE, Reply, StaticJob, unanalysed
from .protocol import Context, GateError, NotApplicable, Outcome

EXPLANATIONS = {
    UNREADABLE: "No installed Python can parse the file, so the gate could not judge it and cannot pass. "
    "Correct the syntax or the encoding, or install a Python that is as new as the code.",
    "unanalysed": "The tool did not get through the file, so the gate cannot pass. The message gives the cause.",
}

D = TypeVar("D")


def require_sources(context: Context) -> Project:
    if not context.project.sources:
        raise NotApplicable("the project has no Python but its tests")
    return context.project


def analyse(context: Context, job: StaticJob[D], files: Iterable[str]) -> Reply[D]:
    """Run `job` on `files`. The reply accounts for each of them."""
    job = replace(job, root=job.root or str(context.project.root), files=list(files))
    python = describe(Path(sys.executable))
    reply = _ask(context, job, _own_environment(python))
    if any(finding.code == UNREADABLE for finding in reply.unchecked) and (newest := _newest(context, python)):
        # If the tool cannot be had for that Python, the first reply still says which files were not read.
        with suppress(ServiceError):
            pins = [f"{job.tool}=={version(job.tool)}"] if job.tool else []
            reply = _ask(context, job, build_environment(newest.executable, pins, context.listener))
    accounted = {*reply.examined, *(finding.path for finding in reply.unchecked)}
    reply.unchecked += [unanalysed(path, "the tool left it out") for path in job.files if path not in accounted]
    return reply


def analyse_each(context: Context, project: Project, job: StaticJob[D]) -> Reply[D]:
    """For a job that judges each file alone, and keys its data by file. It is given only the files it has not seen."""
    asked = digest([type(job).__name__, vars(job)])
    keys = {path: [asked, path, project.digests[path]] for path in project.sources}
    known = {path: entry for path, key in keys.items() if (entry := context.cache.get(key))}
    due = [path for path in keys if path not in known]
    reply = analyse(context, replace(job, root=str(project.root)), due) if due else Reply[D]()
    for path, part in _by_file(reply).items():
        context.cache.put(keys[path], asdict(part))
    kind = job.record_type()
    for part in (decode(kind, entry) for entry in known.values()):
        reply.examined += part.examined
        reply.findings += part.findings
        reply.suppressed += part.suppressed
        reply.data |= part.data
    return reply


def _by_file(reply: Reply[D]) -> dict[str, Reply[D]]:
    parts = {path: Reply[D](examined=[path]) for path in reply.examined}
    for path in parts.keys() & reply.data.keys():
        parts[path].data[path] = reply.data[path]
    for silenced, findings in ((False, reply.findings), (True, reply.suppressed)):
        for finding in findings:
            if finding.path in parts:
                parts[finding.path].report(finding, silenced=silenced)
    return parts


def outcome(summary: str, reply: Reply[Any]) -> Outcome:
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
    if done.code in codes and not done.timed_out:
        with suppress(ValueError):
            return json.loads(done.stdout), done
    raise _failure(tool, done)


def _failure(tool: str, done: Completed) -> GateError:
    if done.timed_out:
        return GateError(f"{tool} did not finish in time.", "Raise `gate_timeout`.")
    cause = tail(done.stderr, lines=3) or "it printed no report"
    return GateError(f"{tool} failed with exit code {done.code}: {cause}", "Run `forge doctor` to test the tools.")


def _own_environment(python: Interpreter) -> Environment:
    """The tools that are installed beside Forge."""
    libraries = tuple(Path(folder) for folder in sys.path if folder.endswith("-packages") and Path(folder).is_dir())
    return Environment(python.executable, python.version, libraries, (*python.readable, *libraries), key="")


def _ask(context: Context, job: StaticJob[D], environment: Environment) -> Reply[D]:
    launcher = Launcher(context.sandbox, environment, context.scratch, context.settings.gate_timeout)
    try:
        return launcher.run(job, readable=[each.root for each in (context.project, context.base) if each]).records[-1]
    except EndedEarly as error:
        raise _failure(job.tool or "Reading the code", error.done) from error


def _newest(context: Context, own: Interpreter) -> Interpreter | None:
    # The Python that the project requires may have to be fetched first.
    with suppress(ServiceError):
        context.interpreter()
    return _newest_after(own)


def _newest_after(python: Interpreter) -> Interpreter | None:
    try:
        newer = describe(find_python("", accepts=lambda found: found > python.version))
    except ServiceError:
        return None
    return _newest_after(newer) or newer
