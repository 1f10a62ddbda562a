"""Which functions are mutated, and which of their mutants count."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from ...core.errors import ServiceError
from ...core.text import count
from ...project.model import Project
from ..protocol import Context, GateError, NotApplicable
from .diff import Diff, may_change_tests
from .exemptions import find_exempt
from .guest.records import Function, Mutant
from .tree import MutatedTree


@dataclass
class Selection:
    head: MutatedTree
    change: Diff | None
    functions: list[Function]
    exempt: dict[str, str] = field(default_factory=dict)
    """The files whose functions would have been mutated, and the kind of each."""
    mutants: list[Mutant] = field(default_factory=list)
    suppressed: list[Mutant] = field(default_factory=list)

    @property
    def exemptions(self) -> str:
        """Words for the summary."""
        if not self.exempt:
            return ""
        first, *others = sorted(self.exempt)
        files = f"{first} and {count(len(others), 'other file')}" if others else first
        return f"not mutated, as {' or '.join(sorted({*self.exempt.values()}))}: {files}"


def select(context: Context) -> Selection:
    head = MutatedTree(context, context.project, _required_modules(context))
    change = context.base and Diff(head, MutatedTree(context, context.base, modules_to_mutate(context, context.base)))
    asked = [each for each in head.functions.values() if _is_asked_for(each, context.functions)]
    asked, left_out = _without_exempt(context, asked, change)
    edited = list(filter(change.edits, asked)) if change else asked
    chosen = {each.key for each in edited} | _run_tests(head, change, edited, context)
    chosen |= change.abandoned() if change else set()
    return _with_mutants(Selection(head, change, [each for each in asked if each.key in chosen], left_out), context)


def _without_exempt(
    context: Context, functions: list[Function], change: Diff | None
) -> tuple[list[Function], dict[str, str]]:
    """The functions that may be mutated, and the exempt files that a reader would expect to be."""
    exempt = find_exempt(context, {each.path for each in functions})
    edited = {each.path for each in functions if not change or change.edits(each)}
    return [each for each in functions if each.path not in exempt], {path: exempt[path] for path in edited & {*exempt}}


def _run_tests(head: MutatedTree, change: Diff | None, edited: list[Function], context: Context) -> set[str]:
    """Run the tests, and meanwhile mutate what is known to be needed. Returns the functions whose tests changed."""
    compared = change if change and may_change_tests(head.project, change.base.project) else None
    with ThreadPoolExecutor(context.workers) as pool:
        runs = [pool.submit(head.run_tests)]
        runs += [pool.submit(run_base_tests, compared)] if compared else []
        head.mutants(edited)
        for run in runs:
            run.result()
    # The worth of new tests is measured where they are all that the change brings, or where a model wrote them.
    return compared.retested(by_new_tests=context.model_written or not edited) if compared else set()


def run_base_tests(change: Diff) -> None:
    """A base whose tests cannot run has, for the comparison, none."""
    with suppress(ServiceError):
        change.base.run_tests()


def _with_mutants(selection: Selection, context: Context) -> Selection:
    mutants = selection.head.mutants(selection.functions)
    honoured = _honoured_pragmas([each for each in mutants if each.pragma], selection.change, context)
    selection.mutants = [each for each in mutants if each.name not in honoured]
    selection.suppressed = [each for each in mutants if each.name in honoured]
    return selection


def _honoured_pragmas(marked: list[Mutant], change: Diff | None, context: Context) -> set[str]:
    if context.model_written or not marked:
        return set()
    if not change or context.policy is context.project:
        return {each.name for each in marked}
    earlier = [each for each in change.base.mutants(change.sources(marked)) if each.pragma]
    return change.matched(marked, earlier, loosely=False)


def _is_asked_for(function: Function, names: frozenset[str] | None) -> bool:
    return names is None or not names.isdisjoint([function.symbol, function.name])


def _required_modules(context: Context) -> dict[str, str]:
    if modules := modules_to_mutate(context, context.project):
        return modules
    if context.settings.mutate:
        patterns = ", ".join(context.settings.mutate)
        raise GateError(f"The setting `mutate` ({patterns}) matches no Python file.", "Correct it, or remove it.")
    raise NotApplicable("no code to mutate")


def modules_to_mutate(context: Context, project: Project) -> dict[str, str]:
    """Scripts count where `mutate` names them, or where there is nothing else."""
    scripts = {path: ".".join(PurePosixPath(path).with_suffix("").parts) for path in project.scripts}
    if not context.settings.mutate:
        return dict(project.modules) or scripts
    wanted = GitIgnoreSpec.from_lines(context.settings.mutate)
    return {path: module for path, module in {**project.modules, **scripts}.items() if wanted.match_file(path)}
