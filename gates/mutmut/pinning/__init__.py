"""`--write-tests`: characterization tests for the survivors. The gate only proposes them, and the engine writes.

See docs/reference/mutation.md.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ....core.masking import Mask
from ....project.discovery.runners import find_runner
from ....project.secrets import learn_project
from ...engine.redaction import find_suspects
from ...protocol import Context, Draft, Drafts
from ..guest.pinning.records import Example, Found, readable
from ..guest.records import UNSTABLE, Mutant
from ..tally import Tally
from ..tree import MutatedTree
from .printing import TestFile, print_file
from .search import find_examples, find_reaching
from .style import Style, list_paths, read_style
from .verification import Verification, verify

_ATTEMPTS = 4
_NO_PLACE = "there is no file for its test that the project's runner finds, git sees and no link leads to"
_PACKAGE = "tests/__init__.py"


@dataclass
class _Plan:
    """The tests of one module."""

    module: str
    style: Style
    paths: list[str]
    """Where they may still go."""
    examples: list[Example] = field(default_factory=list)


def propose_tests(tally: Tally, head: MutatedTree, context: Context, drafts: Drafts) -> bool:
    """Adds files to `drafts`, and says whether it did. `tally` gets the reason for each survivor that has no test."""
    unstable = {each.name for each in tally.survivors if tally.verdicts[each.name] == UNSTABLE}
    tally.without_test = dict.fromkeys(unstable, "the tests that get there are unstable")
    if not (survivors := [each for each in tally.survivors if each.name not in unstable]):
        return False
    proposal = _Proposal(survivors, head, context, drafts)
    files = proposal.make()
    tally.without_test |= proposal.reasons
    for each in files:
        drafts.add(each)
    return bool(files)


class _Proposal:
    def __init__(self, survivors: list[Mutant], head: MutatedTree, context: Context, drafts: Drafts) -> None:
        self._survivors, self._head, self._context, self._drafts = survivors, head, context, drafts
        self._project, self._mask = context.project, learn_project(Mask(), context.project)
        self.reasons = {each.name: "the project's tests could not be set up for the search" for each in survivors}
        self._homes: dict[str, list[str]] = {}

    def make(self) -> list[Draft]:
        plans = self._plan(find_examples(self._survivors, self._head, self._context, self._find_secrets()))
        for _ in range(_ATTEMPTS):
            if not (plans := self._placed(plans)):
                break
            files = self._print(plans)
            found = verify(files, self._packages(plans), self._survivors, self._head, self._context)
            if not (found.uncollected or found.rejected):
                return list(self._accept(plans, files, found))
            self._mend(plans, files, found)
        return []

    def _find_secrets(self) -> list[str]:
        for path in self._project.sources:
            for value in find_suspects((self._project.root / path).read_text("utf-8-sig", "replace")):
                self._mask.suspect(value)
        return self._mask.spellings()

    def _plan(self, found: Sequence[Found]) -> list[_Plan]:
        examples = defaultdict(list)
        for each in found:
            self.reasons |= each.reasons
            self._homes |= each.homes
            for example in each.examples:
                text = readable("\n".join(example.sources))
                self._mask.learn(text, "tests/test_pinned.py")
                is_secret = self._mask.secrets_in(text)
                self._refuse(
                    [example], "its test would hold a secret" if is_secret else "its test could not be verified"
                )
                examples[each.module] += [] if is_secret else [example]
        return [self._plan_module(module, some) for module, some in examples.items()]

    def _plan_module(self, module: str, examples: list[Example]) -> _Plan:
        head, project = self._head, self._project
        functions = [each for each in head.functions.values() if each.module == module]
        path, runner = functions[0].path, find_runner(project, self._context.settings)
        style = read_style(project, path, head.coverage.tests, find_reaching(functions, head), runner)
        paths = [each for each in list_paths(project, path, style) if self._drafts.accepts(each, each in project.files)]
        return _Plan(module, style, paths, examples)

    def _placed(self, plans: list[_Plan]) -> list[_Plan]:
        """Modules whose tests go to one file become one plan."""
        by_path: dict[str, _Plan] = {}
        for plan in plans:
            if not plan.paths:
                self._refuse(plan.examples, _NO_PLACE)
            elif plan.examples and (first := by_path.setdefault(plan.paths[0], plan)) is not plan:
                first.examples += plan.examples
                first.module = first.module.partition(".")[0]
        return list(by_path.values())

    def _print(self, plans: list[_Plan]) -> list[TestFile]:
        project, homes = self._project, self._homes
        return [print_file(project, each.paths[0], each.module, each.examples, each.style, homes) for each in plans]

    def _packages(self, plans: list[_Plan]) -> dict[str, bytes]:
        """unittest looks only in packages, and with one pytest finds a flat project's code."""
        is_first = not any(path.startswith("tests/") for path in self._project.files)
        is_needed = is_first and any(plan.paths[0].startswith("tests/") for plan in plans)
        return {_PACKAGE: b""} if is_needed and self._drafts.accepts(_PACKAGE, False) else {}

    def _mend(self, plans: list[_Plan], files: list[TestFile], found: Verification) -> None:
        for plan, file in zip(plans, files, strict=True):
            if file.path in found.uncollected:
                del plan.paths[0]
            for name, examples in file.tests.items():
                if reason := found.rejected.get((file.path, name)):
                    self._refuse(examples, reason)
                    plan.examples = [each for each in plan.examples if each not in examples]

    def _refuse(self, examples: list[Example], reason: str) -> None:
        self.reasons |= {name: reason for each in examples for name in each.mutants}

    def _accept(self, plans: list[_Plan], files: list[TestFile], found: Verification) -> Iterator[Draft]:
        self._refuse([each for plan in plans for each in plan.examples], "another run would write its test")
        yield from (Draft(path, None, content) for path, content in self._packages(plans).items())
        for file in files:
            before = (self._project.root / file.path).read_bytes() if file.path in self._project.files else None
            yield Draft(file.path, before, file.content, tuple(file.tests), found.killed[file.path])
