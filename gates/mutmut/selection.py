"""Which functions are mutated, and which of their mutants count."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from ...core.errors import ServiceError
from ...core.text import count
from ...project.model import Project
from ..protocol import Context, GateError, NotApplicable
from .diff import Diff, may_change_tests
from .exemptions import MIGRATIONS, changed_outside_functions, find_exempt
from .guest.records import Function, Mutant
from .tree import MutatedTree


@dataclass
class Selection:
    head: MutatedTree
    change: Diff | None
    functions: list[Function]
    exempt: dict[str, str] = field(default_factory=dict)
    """The files whose functions would have been mutated, and the kind of each."""
    outside: list[str] = field(default_factory=list)
    """The files in which the change adds or alters code outside functions."""
    grown: int = 0
    """How many tests have only grown, and so selected nothing."""
    as_well_tested: int = 0
    """In how many functions the changed tests were seen to catch all that they did."""
    mutants: list[Mutant] = field(default_factory=list)
    suppressed: list[Mutant] = field(default_factory=list)

    @property
    def exemptions(self) -> str:
        """Words for the summary."""
        reasons = {" or ".join(sorted({*self.exempt.values()})): self.exempt, "code outside functions": self.outside}
        files = [f"not mutated, as {why}: {_name_files(paths)}" for why, paths in reasons.items() if paths]
        grown = f"{count(self.grown, 'test')} only grew, and selected no function" if self.grown else ""
        kept = f"the changed tests still catch what they did in {count(self.as_well_tested, 'other function')}"
        return "; ".join(filter(None, [*files, grown, kept if self.as_well_tested else ""]))


def _name_files(paths: Iterable[str]) -> str:
    first, *others = sorted(paths)
    return f"{first} and {count(len(others), 'other file')}" if others else first


def select(context: Context) -> Selection:
    head = MutatedTree(context, context.project, modules := _required_modules(context))
    change = context.base and Diff(head, MutatedTree(context, context.base, modules_to_mutate(context, context.base)))
    asked = [each for each in head.functions.values() if _is_asked_for(each, context.functions)]
    asked, left_out = _without_exempt(context, asked, change)
    edited = list(filter(change.edits, asked)) if change else asked
    selection = Selection(head, change, edited, left_out)
    are_tests_compared = _run_tests(head, change, edited, context)
    if change:
        chosen = {each.key for each in edited} | change.abandoned()
        chosen |= _choose_by_tests(selection, change, asked, context) if are_tests_compared else set()
        selection.functions = [each for each in asked if each.key in chosen]
        selection.outside = changed_outside_functions(context.project, change.base.project, modules)
    return _with_mutants(selection, context)


def _choose_by_tests(selection: Selection, change: Diff, asked: list[Function], context: Context) -> set[str]:
    """The worth of new tests is measured where they are all that the change brings, or where a model wrote them."""
    retested = change.retested()
    if context.model_written:
        return retested | change.newly_tested(by_altered_tests=True)
    chosen = {each.key for each in selection.functions} or change.newly_tested(by_altered_tests=False)
    spared = change.as_well_tested(each for each in asked if each.key in retested - chosen)
    selection.grown, selection.as_well_tested = len(change.grown_tests), len(spared)
    return chosen | (retested - spared)


def _without_exempt(
    context: Context, functions: list[Function], change: Diff | None
) -> tuple[list[Function], dict[str, str]]:
    """The functions that may be mutated, and the exempt files that a reader would expect to be."""
    exempt = find_exempt(context, {each.path for each in functions})
    is_vetted = context.policy is context.project

    def is_exempt(function: Function) -> bool:
        """Anyone can write logic into settings, or below a generator's header. A migration is new by its nature."""
        is_new_logic = change and not is_vetted and function.has_logic and change.edits(function)
        return function.path in exempt and (exempt[function.path] == MIGRATIONS or not is_new_logic)

    left_out = [each for each in functions if is_exempt(each) and (not change or change.edits(each))]
    return list(filterfalse(is_exempt, functions)), {each.path: exempt[each.path] for each in left_out}


def _run_tests(head: MutatedTree, change: Diff | None, edited: list[Function], context: Context) -> bool:
    """Run the tests, and meanwhile mutate what is known to be needed. Returns whether the base's may differ."""
    compared = change if change and may_change_tests(head.project, change.base.project) else None
    with ThreadPoolExecutor(context.workers) as pool:
        runs = [pool.submit(head.run_tests)]
        runs += [pool.submit(run_base_tests, compared)] if compared else []
        head.mutants(edited)
        for run in runs:
            run.result()
    return compared is not None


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
