"""What a plan makes up: files, symbols, arguments, and a wrong `await`. Its code is checked as one set."""

import ast
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from ....core.findings import Finding
from ....project.index.lookup import matches
from ...stages.gate import check_types
from ...workspace import Changes, Workspace
from . import await_check
from .plan import Change, Phase, Plan
from .proposed import lay_over

_SETTINGS = b'{"typeCheckingMode": "standard", "reportUnusedCoroutine": "error"}'
"""In the place of the project's own, which may leave files or rules out."""


def inventions(work: Workspace, plan: Plan) -> list[str]:
    if plan.exists.verdict != "yes" and not (plan.changes and plan.phases):
        return ["The behaviour does not exist yet, so the plan needs `changes` and `phases`."]
    cited = [*plan.exists.evidence, *(each for decision in plan.decisions for each in decision.evidence)]
    uncited = [f"The evidence `{each}` is not in the project." for each in cited if not _exists(work, each)]
    return uncited + code_faults(work, plan.changes, plan.phases)


def code_faults(work: Workspace, changes: Sequence[Change], phases: Sequence[Phase]) -> list[str]:
    files, faults = lay_over(work, changes)
    faults += [fault for phase in phases for fault in _in_phase(work, files, phase)]
    if files:
        faults += work.session.remember("inventions", work.key(files), lambda: _as_a_set(work, files))
    return faults


def _exists(work: Workspace, cited: str) -> bool:
    """A file, a line or lines of one, or a symbol."""
    path, lines, *_ = *re.split(r":(\d{1,9}(?:-\d{1,9})?)$", cited.strip("`")), ""
    if path in work.project.files:
        return all(1 <= int(each) <= len((work.read(path) or b"").splitlines()) for each in re.findall(r"\d+", lines))
    return not lines and bool(matches(work.codebase.index, path))


def _in_phase(work: Workspace, files: Changes, phase: Phase) -> Iterator[str]:
    named = list(phase.paths)
    for command in phase.verify:
        try:
            named += [word for word in shlex.split(command) if re.fullmatch(r"[\w./-]+(\.py|/)(::[\w:]+)?", word)]
        except ValueError:
            yield f"The command `{command}` has an open quote."
    for each in (each for each in named if not _will_exist(work, files, each)):
        yield f"The phase `{phase.title}` names {each}, which neither exists nor is planned."


def _will_exist(work: Workspace, files: Changes, named: str) -> bool:
    """A file, a folder or a test."""
    path, _, test = named.removeprefix("./").partition("::")
    if not any(PurePosixPath(file).is_relative_to(path) for file in (*work.project.files, *files)):
        return False
    is_read = path.endswith(".py") and (path in files or path in work.codebase.index.sources)
    return not (test and is_read) or test.replace("::", ".") in work.outline(path, files).parts


def _as_a_set(work: Workspace, files: Changes) -> list[str]:
    before, after = (await_check.mistakes(_trees(work, each)) for each in ({}, files))
    return [*_type_errors(work, files), *sorted(after - before)]


def _trees(work: Workspace, files: Changes) -> dict[str, ast.Module]:
    trees = {}
    for path in dict.fromkeys([*work.project.sources, *work.project.tests, *files]):
        with suppress(SyntaxError, ValueError, RecursionError):
            trees[path] = work.outline(path, files).tree
    return trees


def _type_errors(work: Workspace, files: Changes) -> list[str]:
    """The type errors that the plan adds, in any file. The gate leaves tests alone, so it gets those as scripts."""
    with work.changed(files) as project:
        scripts = {f"planned_{at}.py": path for at, path in enumerate(files) if path in project.tests}

    def staged(changes: Changes) -> Changes:
        copies = {name: work.read(path, changes) or b"" for name, path in scripts.items()}
        return changes | copies | {"pyrightconfig.json": _SETTINGS}

    faults = check_types(work, staged({}), staged(files)).faults
    found = (each for each in faults if not _is_a_tests_own_import(work, each, scripts))
    return list(dict.fromkeys(f"{scripts.get(e.path, e.path)}:{e.line}: {e.message}" for e in found))


def _is_a_tests_own_import(work: Workspace, finding: Finding, scripts: dict[str, str]) -> bool:
    """A test's helper cannot be found from where its copy stands."""
    module = re.search(r'"\.*([\w.]+)"', finding.message) if finding.code == "reportMissingImports" else None
    helpers = {PurePosixPath(path).stem for path in work.project.tests}
    return finding.path in scripts and module is not None and module[1].rpartition(".")[2] in helpers
