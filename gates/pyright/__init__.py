"""The pyright gate: type errors, under the project's own pyright settings."""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from ...core.findings import Finding
from ...core.text import count
from ...project import providers
from ...sandbox.guest.source import prefixes
from ...sandbox.interpreters import describe
from .. import analysis
from ..guest.reply import Reply
from ..protocol import Context, Defect, GateError, Outcome
from . import settings, tool
from .frameworks import Error, Frameworks
from .incremental import KnownErrors
from .outline import Outline, outlines, worth_reading
from .stubs import add_stubs
from .tool import Diagnostic
from .workspace import ProjectCopy

TOOL = "pyright"
COMPARES_BASE = False
DEFECT = Defect("a wrong type", "src/patient/typed.py", 'COUNT: int = "three"\n')

_ADVICE = {
    "invalid-code": "Correct the code, so that every Python that the project supports accepts it.",
    "reportArgumentType": "Pass a value of the declared type, or widen the parameter's annotation.",
    "reportAssignmentType": "Assign a value of the declared type, or widen the annotation.",
    "reportAttributeAccessIssue": "Correct the name, or narrow the value to a type that has it.",
    "reportCallIssue": "Make the call's arguments match the function's parameters.",
    "reportGeneralTypeIssues": "Change the code or its annotations so that they agree.",
    "reportIncompatibleMethodOverride": "Accept all that the base method accepts, and return no more than it does.",
    "reportIndexIssue": "Index only a type that supports it, with a key of the right type.",
    "reportMissingImports": "Correct the module's name, or declare the package that provides it.",
    "reportOperatorIssue": "Convert the operands to types that support the operator.",
    "reportOptionalMemberAccess": "Handle None before using the value.",
    "reportOptionalOperand": "Handle None before using the value.",
    "reportOptionalSubscript": "Handle None before using the value.",
    "reportPossiblyUnbound": "Give the name a value on every path that reaches this line.",
    "reportRedeclaration": "Rename or remove one of the declarations.",
    "reportReturnType": "Return a value of the declared type on every path, or correct the annotation.",
    "reportUndefinedVariable": "Correct the name, or define or import it first.",
}
EXPLANATIONS = {
    code: f"pyright found code that may fail or that contradicts its annotations. {advice} "
    f"If pyright is wrong, mark the line `# pyright: ignore[{code}]`."
    for code, advice in _ADVICE.items()
} | {"not-type-checked": "The project's pyright settings leave these files out, so nothing is known of their types."}

_HOST = {"darwin": "Darwin", "win32": "Windows"}.get(sys.platform, "Linux")
_KNOWN_MINORS = range(10, 15)
"""The versions of Python 3 that pyright's stubs of the standard library describe."""
_DISARMED = "disarmed"
_UNRESOLVED = {"reportMissingImports", "reportMissingModuleSource"}


def run(context: Context) -> Outcome:
    sources, own = list(analysis.require_sources(context).sources), settings.load(context.policy)
    if not (files := own.checked(sources)):
        raise GateError(
            f"The pyright settings in {own.source} switch checking off for every file.",
            "Switch it on, or pass `--skip pyright` to go without this gate.",
        )
    copy = ProjectCopy(context.project, own, files, context.scratch / "project", context.environment().products)
    check = _Check(context, copy)
    reply = check.reply()
    summary = count(len(files), "file")
    if left_out := sorted({*sources} - {*files}):
        summary += f"; {own.source} leaves {len(left_out)} more unchecked"
        reply.findings.append(_left_out(own.source, left_out))
    if own.relaxed:
        summary += f"; {own.source} relaxes {count(len(own.relaxed), 'rule')}"
    summary = "; ".join(filter(None, [summary, *check.remarks()]))
    facts = {"files": len(files), "left_out": left_out, "relaxed_rules": own.relaxed}
    return replace(analysis.outcome(summary, reply), facts=facts, reusable=check.typed.is_complete)


class _Check:
    def __init__(self, context: Context, workspace: ProjectCopy) -> None:
        self.context, self.workspace = context, workspace
        self.outlines = outlines(context, [path for path, text in workspace.texts.items() if worth_reading(text)])
        self.typed, self.frameworks = add_stubs(context), Frameworks(context)
        self.known = KnownErrors(context.cache, workspace, self.typed.environment)
        self.explained: set[Diagnostic] = set()
        """The errors that are about what a framework makes at run time."""

    def remarks(self) -> Iterator[str]:
        yield self.typed.remark
        if self.explained:
            yield f"{count(len(self.explained), 'error')} left out, about what a framework makes at run time"

    def reply(self) -> Reply:
        reply = Reply(examined=list(self.workspace.copies))
        errors = [*self.run_pyright("all", reply.examined), *self.on_other_platforms(), *self.on_other_versions()]
        unresolved = {self.path(error) for error in errors if error.rule in _UNRESOLVED}
        self.outlines |= outlines(self.context, sorted(unresolved - self.outlines.keys()))
        type_comments = self.workspace.settings.values.get("enableTypeIgnoreComments", True)
        for error in dict.fromkeys(errors):
            reply.report(self.finding(error), silenced=self.outline(error).ignores(error, type_comments=type_comments))
        reply.suppressed += [self.finding(error) for error in self.without_file_directives() if error not in errors]
        return reply

    def run_pyright(self, name: str, files: list[str], *options: str) -> list[Diagnostic]:
        def check(due: list[str]) -> list[Diagnostic]:
            copies, config = [self.workspace.copies[path] for path in due], self.workspace.config(name, due)
            return tool.errors(self.context, self.typed.environment, config, copies, *options)

        if not files:
            return []
        errors = check(files) if name == _DISARMED else self.known.fetch(files, options, check)
        self.explained.update(error for error in errors if self.frameworks.explain(self.quoted(error)))
        return [error for error in errors if error not in self.explained]

    def on_other_platforms(self) -> Iterator[Diagnostic]:
        """pyright skips branches for other platforms. Their packages are not installed here, and may be missing."""
        if "pythonPlatform" in self.workspace.settings.values:
            return
        for platform in sorted({name for outline in self.outlines.values() for name in outline.platforms} - {_HOST}):
            files = [path for path, outline in self.outlines.items() if platform in outline.platforms]
            for error in self.run_pyright(platform, files, "--pythonplatform", platform):
                if error.line in self.outline(error).platforms[platform] and error.rule not in _UNRESOLVED:
                    yield error

    def on_other_versions(self) -> Iterator[Diagnostic]:
        """pyright also skips branches for other versions of Python."""
        if "pythonVersion" in self.workspace.settings.values:
            return
        own = describe(self.context.environment().python).version[1]
        allowed = providers.supported_minors(self.context.project.manifest)
        for minor in sorted(allowed.intersection(_KNOWN_MINORS)):
            files = [path for path, outline in self.outlines.items() if outline.lines_for(minor, own)]
            for error in self.run_pyright(f"3.{minor}", files, "--pythonversion", f"3.{minor}"):
                if error.line in self.outline(error).lines_for(minor, own) and error.rule not in _UNRESOLVED:
                    yield error

    def without_file_directives(self) -> list[Diagnostic]:
        """Only pyright knows what `# pyright: basic` or `@no_type_check` hides, so it is asked again without them."""
        files = [path for path, outline in self.outlines.items() if outline.loosens_file]
        for path in files:
            self.workspace.disarm_whole_file(path, self.outlines[path].no_type_check)
        return self.run_pyright(_DISARMED, files)

    def path(self, error: Diagnostic) -> str:
        return self.workspace.originals[error.file]

    def outline(self, error: Diagnostic) -> Outline:
        return self.outlines.get(self.path(error), Outline())

    def quoted(self, error: Diagnostic) -> Error:
        path = self.path(error)
        units = [*self.workspace.texts[path].split("\n"), ""][error.line - 1].encode("utf-16-le", "surrogatepass")
        end = error.end_column * 2 if error.last_line == error.line else None
        before, marked = (part.decode("utf-16-le", "replace") for part in (units[: error.column * 2], units[:end]))
        message, _, detail = error.message.replace(f"{self.workspace.root}/", "").partition("\n")
        return Error(path, error.line, message, detail, before, marked[len(before) :])

    def finding(self, error: Diagnostic) -> Finding:
        quoted = self.quoted(error)
        excuse = self.excuse(error) if error.rule in _UNRESOLVED else ""
        return Finding(
            code=error.rule,
            message=quoted.message,
            detail=quoted.detail,
            help=_ADVICE.get(error.rule, _ADVICE["reportGeneralTypeIssues"]),
            path=quoted.path,
            line=error.line,
            column=len(quoted.before) + 1,
            width=len(quoted.marked),
            blocking=not excuse,
            note=excuse,
        )

    def excuse(self, unresolved: Diagnostic) -> str:
        if unresolved.line in self.outline(unresolved).optional:
            return "optional: the code carries on without it"
        names = re.findall(r'^Import "([\w.]+)', unresolved.message)
        if any(name in prefixes(module) or module in prefixes(name) for name in names for module in self.absent):
            return "declared and not installed here, so its uses were not type-checked"
        return ""

    @cached_property
    def absent(self) -> set[str]:
        return providers.absent_modules(self.context.project.manifest, self.context.environment().site_packages)


def _left_out(source: str, paths: list[str]) -> Finding:
    return Finding(
        code="not-type-checked",
        message=f"The pyright settings leave {count(len(paths), 'file')} unchecked.",
        help="Narrow `exclude` and `ignore`, or widen `include`, to have them checked.",
        path=source,
        detail="\n".join([*paths[:10], "…"] if len(paths) > 10 else paths),
        blocking=False,
        identity=source,
    )
