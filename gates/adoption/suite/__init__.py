"""The settings of a project's tests that `forge init` proposes. It finds them, and tries them in the sandbox."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from ....core.errors import ServiceError
from ....core.events import Finished, Listener, Started
from ....core.settings import Settings, load_settings
from ....core.suite_settings import SuiteSettings
from ....core.text import count
from ....project.discovery import discover
from ....project.guest.preparation import find_cause
from ....project.members import Members
from ....project.model import Project
from ....project.preparation import prepare
from ....project.results import SuiteRun
from ....project.runner import SuiteRunner
from ....project.toolchain import Toolchain, sandbox_on_demand
from ....sandbox.launch import Launcher
from ....sandbox.processes import temporary_folder
from ..proposals import Proposal
from .recipes import Recipe, guess_additions, read_recipe

_SECONDS = 600
"""For one run of the tests."""


class Advice(NamedTuple):
    proposals: Sequence[Proposal] = ()
    trial: str = ""
    """What came of running the tests with them."""


class _Attempt(NamedTuple):
    recipe: Recipe
    run: SuiteRun

    @property
    def is_complete(self) -> bool:
        return not (self.run.aborted or self.run.failures or self.run.idle)

    @property
    def passed(self) -> int:
        return len(self.run.passed)


def propose_suites(folder: Path, listener: Listener, *, tries: bool) -> dict[str, Advice]:
    """For the project, which is "", and for each member whose tests run by themselves, where there is any."""

    def advise(place: str, apart: frozenset[str]) -> Advice:
        with temporary_folder("forge-init-") as scratch:
            return _advise(discover(folder / place, scratch, apart=apart), folder / place, listener, tries)

    with temporary_folder("forge-init-") as scratch:
        members = frozenset(Members(discover(folder, scratch)).independent())
    found = {"": advise("", members)} | {member: advise(member, frozenset()) for member in sorted(members)}
    return {place: advice for place, advice in found.items() if advice.proposals or (advice.trial and not place)}


def _advise(project: Project, folder: Path, listener: Listener, tries: bool) -> Advice:
    """Nothing is run if there is nothing to choose from, or if the project has chosen already."""
    settings = load_settings(folder)
    if not project.tests or settings.model_fields_set & SuiteSettings.model_fields.keys():
        return Advice()
    recipe, additions = read_recipe(project, folder), list(guess_additions(project, folder))
    if not (recipe.settings() or additions):
        return Advice()
    if not tries:
        return Advice(_proposals(recipe), "The tests were not tried.")
    try:
        best = _Trial(project, settings, listener).search(recipe, additions)
    except ServiceError as error:
        return Advice(_proposals(recipe), f"The tests could not be tried. {error.message} {error.help}")
    return Advice(_proposals(best.recipe), _describe(best.run))


class _Trial:
    def __init__(self, project: Project, settings: Settings, listener: Listener) -> None:
        self._project, self._settings, self._listener = project, settings, listener
        self._sandbox = sandbox_on_demand(settings, listener)
        self._runs: dict[str, SuiteRun] = {}

    def search(self, recipe: Recipe, additions: Sequence[Recipe]) -> _Attempt:
        """Guesses may need each other, so they are tried together. Each stays if fewer tests pass without it."""
        found = self._attempt(recipe)
        if not found.is_complete and (plain := self._attempt(Recipe())).passed > found.passed:
            found = plain
        if found.is_complete:
            return found
        kept, best = list(additions), self._guess(found.recipe, additions)
        for addition in additions:
            others = [each for each in kept if each is not addition]
            if (without := self._guess(found.recipe, others)).passed >= best.passed:
                kept, best = others, without
        return best if best.passed > found.passed else found

    def _guess(self, recipe: Recipe, additions: Sequence[Recipe]) -> _Attempt:
        with suppress(ServiceError):
            return self._attempt(sum(additions, recipe))
        return _Attempt(recipe, SuiteRun())

    def _attempt(self, recipe: Recipe) -> _Attempt:
        """A command that fails is left out, since CI also prepares what the tests do not need."""
        key = repr(recipe.settings())
        if key not in self._runs:
            self._runs[key] = self._run(recipe)
        run = self._runs[key]
        working = tuple(each for each in recipe.commands if f"`{each}` failed" not in run.aborted)
        if working != recipe.commands and (other := self._attempt(replace(recipe, commands=working))).passed:
            return other
        return _Attempt(recipe, run)

    def _run(self, recipe: Recipe) -> SuiteRun:
        manifest, settings, listener = self._project.manifest, self._settings, self._listener
        project = replace(
            self._project, manifest=replace(manifest, development=manifest.development + recipe.dependencies)
        )
        environment = Toolchain(project, listener, settings=settings, sandbox=self._sandbox).environment()
        launcher = Launcher(self._sandbox(), environment, None, min(_SECONDS, settings.gate_timeout))
        launcher = prepare(launcher, project, SuiteSettings.model_validate(recipe.settings()))
        name, began = f"try the tests, run {len(self._runs) + 1}", monotonic()
        listener(Started("task", name))
        try:
            return SuiteRunner(launcher, project, settings.tests).run()
        finally:
            listener(Finished("task", name, "done", monotonic() - began))


def _proposals(recipe: Recipe) -> list[Proposal]:
    reason = (
        f"The tests' settings come from {' and '.join(recipe.sources)}."
        if recipe.sources
        else "More tests pass with this."
    )
    return [
        Proposal(key.replace("_", "-"), value, "" if at else reason)
        for at, (key, value) in enumerate(recipe.settings().items())
    ]


def _describe(run: SuiteRun) -> str:
    way_out = "See `test-env`, `test-prepare` and `test-services`."
    if run.aborted:
        return f"In a trial the tests did not run. {run.aborted}\n{way_out}"
    passed = f"In a trial {count(len(run.passed), 'test')} passed"
    if not run.failures:
        return f"{passed}, and {len(run.idle):,} did not run." if run.idle else f"{passed}."
    first = run.failures[0]
    cause = find_cause(first.reason).rstrip(".")
    return f"{passed} and {len(run.failures):,} failed, such as {first.id}: {cause}. {way_out}"
