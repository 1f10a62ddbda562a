"""The project as it grows: its files, its locked tests and its approved dependencies."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from packaging.requirements import Requirement

from ....core.hashing import digest
from ....sandbox.environments import resolve
from ...dependencies import REQUIREMENTS, REQUIRES_PYTHON, Pins, name_of
from ...results import Dependencies
from ...runs.session import Session
from ...stages.approve import ApprovalRequest
from ...testing import Verdict, run_pytest
from .spec import Dependency, Spec

_SECONDS = 90


@dataclass(frozen=True)
class Budget:
    size: str
    attempts: int
    """For one node."""
    repairs: int
    """Rounds of the gates' findings."""

    @classmethod
    def of(cls, spec: Spec) -> "Budget":
        criteria = sum(len(story.acceptance) for story in spec.stories)
        if criteria <= 10 and len(spec.files) <= 3:
            return cls("small", 3, 2)
        return cls("medium", 4, 3) if criteria <= 30 and len(spec.files) <= 8 else cls("large", 6, 4)


@dataclass
class ProjectState:
    session: Session
    spec: Spec
    spec_text: str
    notes: list[str]
    code: dict[str, str] = field(default_factory=dict)
    """What the model has written under `src/`."""
    locked: dict[str, str] = field(default_factory=dict)
    """Tests, and all that follows from rules."""
    tests: list[str] = field(default_factory=list)
    """Each locked test. All must be seen to pass."""
    dependencies: list[Dependency] = field(default_factory=list)
    pins: Pins = field(default_factory=lambda: Pins((), REQUIREMENTS))

    @property
    def budget(self) -> Budget:
        return Budget.of(self.spec)

    def files(self, changes: Mapping[str, str] | None = None) -> dict[str, str]:
        """With an `__init__.py` for each package that has none."""
        files = self.code | self.locked | dict(changes or {})
        sources = [PurePosixPath(path) for path in (f"src/{self.spec.package}/_", *files) if path.startswith("src/")]
        return {f"{folder}/__init__.py": "" for path in sources for folder in path.parents[:-2]} | files

    def run(self, changes: Mapping[str, str], paths: Sequence[str] = ("tests",)) -> tuple[dict[str, Verdict], Verdict]:
        with self.session.staged(self.files(changes)) as root:
            return run_pytest(self.session, root, paths, [*self.pins.running, *self.pins.testing], _SECONDS)

    def depend_on(self, wanted: Sequence[Dependency]) -> Iterator[ApprovalRequest]:
        """Nothing is looked up or installed before a person approves."""
        known = {Requirement(each.requirement).name.lower() for each in self.dependencies}
        if new := [each for each in wanted if Requirement(each.requirement).name.lower() not in known]:
            self._publish([*self.dependencies, *new])
            yield ApprovalRequest("scope", digest([each.requirement for each in new]), "A new dependency")
            self.take(new)

    def take(self, approved: Sequence[Dependency]) -> None:
        self.dependencies += [each for each in approved if each not in self.dependencies]
        if wanted := [each.requirement for each in self.dependencies]:
            running = self.session.remember("pins", wanted, lambda: resolve(wanted, REQUIRES_PYTHON))
            testing = [pin for pin in REQUIREMENTS if name_of(pin) not in map(name_of, running)]
            self.pins = Pins(tuple(running), tuple(testing))
        self._publish(self.dependencies)

    def _publish(self, dependencies: Sequence[Dependency]) -> None:
        self.session.publish(
            Dependencies([f"{each.requirement}: {each.why}" for each in dependencies], self.pins.running)
        )
