"""The project as it was when the edit began, and copies of it with changes. The user's folder is only read."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

from ..core.errors import BlockedError, ServiceError, UsageError
from ..core.hashing import digest, sha256
from ..project.differential import (
    OLD,
    Behaviour,
    Function,
    Probe,
    Question,
    Revision,
    Suite,
    compare,
    list_changes,
    probe,
    reaching_in,
    run_tests,
)
from ..project.discovery import discover
from ..project.encoding import decode, encode
from ..project.guest.preparation import find_cause
from ..project.guest.records import Trace
from ..project.index.codebase import Codebase
from ..project.model import Project
from ..project.outline import Outline
from ..project.preparation import prepare
from ..project.runner import SuiteRunner
from ..project.secrets import learn_project
from ..project.toolchain import Toolchain
from ..sandbox.launch import Launcher
from .green_runs import GreenRun
from .results import Destination
from .runs.session import Session

Changes = dict[str, bytes | None]
"""By path: the new content, or None for a file that goes."""

_WATCHED = re.compile(r".*\.(pyi?|rules|toml|cfg|ini|lock)|(.*/)?requirements[^/]*")
"""The evidence rests on these, so they may not change while a run waits. Nor may any file that the edit writes."""


def to_json(changes: Changes) -> dict[str, str | None]:
    """As the journal holds and hashes them. Latin-1 has one character for each byte."""
    return {path: None if data is None else data.decode("latin-1") for path, data in changes.items()}


def from_json(stored: Mapping[str, str | None]) -> Changes:
    return {path: None if text is None else text.encode("latin-1") for path, text in stored.items()}


class Workspace:
    def __init__(self, session: Session, folder: Path) -> None:
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder.", "Name the project's folder with --workdir.")
        self.session, self.folder = session, folder.resolve()
        self.project = discover(self.folder, self._new_folder())
        learn_project(session.journal.mask, self.project)
        if not self.project.sources:
            raise UsageError(f"There is no Python to edit in {folder}.", "Name the project's folder with --workdir.")
        # The tests of rules that are yet to be added need Hypothesis too.
        coming = ("rules/new.rules",) if session.job.into else ()
        self.toolchain = self._toolchain_for(replace(self.project, rules=(*self.project.rules, *coming)))
        self._changed_toolchain = self.toolchain
        self._began: dict[str, str] = session.remember("tree", None, lambda: _hashes(self.project))
        self._refuse_changed(self.project, {})

    @classmethod
    def open(cls, session: Session) -> Self:
        """The project in the run's folder."""
        folder = session.workdir or session.job.folder
        session.publish(Destination(str(folder)))
        return cls(session, folder)

    @cached_property
    def codebase(self) -> Codebase:
        return Codebase(self.project, self._new_folder())

    def read(self, path: str, changes: Changes | None = None) -> bytes | None:
        if changes and path in changes:
            return changes[path]
        return (self.project.root / path).read_bytes() if path in self.project.files else None

    def text(self, path: str, changes: Changes | None = None) -> str:
        return decode(self.read(path, changes) or b"")

    def outline(self, path: str, changes: Changes | None = None) -> Outline:
        return Outline(self.text(path, changes))

    def changed_parts(self, path: str, changes: Changes, since: Changes | None = None) -> list[str]:
        return self.outline(path, changes).changed_from(self.outline(path, since))

    def written(self, texts: Mapping[str, str], like: str = "") -> Changes:
        """The files that `texts` changes, each in its own encoding and line ends. A new one has those of `like`."""
        ends = b"\r\n" if b"\r\n" in (self.read(like) or b"") else b""
        files = {path: encode(text, self.read(path) or ends) for path, text in texts.items()}
        return {path: data for path, data in files.items() if data != self.read(path)}

    @contextmanager
    def staged(self, changes: Changes) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.session.scratch) as name:
            root = Path(name).resolve() / "tree"
            shutil.copytree(self.project.root, root)
            for path, data in changes.items():
                if data is None:
                    (root / path).unlink()
                else:
                    (root / path).parent.mkdir(parents=True, exist_ok=True)
                    (root / path).write_bytes(data)
            if self.project.venv:
                (root / self.project.venv.name).symlink_to(self.project.venv)
            yield root

    @contextmanager
    def changed(self, changes: Changes) -> Iterator[Project]:
        if not changes:
            yield self.project
            return
        with self.staged(changes) as root:
            yield discover(root, root.with_name("project"), origin=self.folder)

    def run_tests(self, changes: Changes, watch: Sequence[Function] = (), tests: Sequence[str] = ()) -> Suite:
        with self.changed(changes) as project:
            suite = run_tests(self._launcher(project, for_tests=True), project, watch, tests)
            if not (tests or suite.failed):
                self._green_run(project).keep(suite.passed)
            return suite

    def recall_tests(self) -> Suite | None:
        """A run in which no test of the project failed, as it is now."""
        passed = self._green_run(self.project).recall()
        return Suite(passed, {}, {}, [], {}) if passed else None

    def _green_run(self, project: Project) -> GreenRun:
        hashes = _hashes(project) | {path: sha256(content) for path, content in project.above.items()}
        return GreenRun(
            hashes, self._toolchain(project).environment(), self.session.settings, self.session.sandbox.name
        )

    def trace_tests(self, changes: Changes, tests: Sequence[str]) -> dict[str, list[Trace]]:
        with self.changed(changes) as project:
            return SuiteRunner(self._launcher(project, for_tests=True), project, ()).trace(tests)

    def compare(self, changes: Changes, asked: Mapping[str, str], also: Sequence[str]) -> list[Behaviour]:
        """What the changes do. `asked` and `also` are those of `project.differential.compare`."""
        tests, seconds = self.session.settings.tests, self.session.settings.proof_seconds
        with self.changed(changes) as project:
            old, new = (Revision(each, self._launcher(each, for_tests=True)) for each in (self.project, project))
            try:
                reaching = reaching_in(SuiteRunner(new.launcher, project, tests).run())
                return compare(old, new, reaching=reaching, arguments=tests, seconds=seconds, asked=asked, also=also)
            except ServiceError as error:
                return list_changes(self.project, project, f"the code could not be run: {find_cause(error.message)}")

    def probe(self, versions: Mapping[str, Changes], questions: Sequence[Question], suite: Suite) -> list[Probe]:
        """Call the functions as they are, under the name "old", and as each of `versions` has them."""
        with ExitStack() as stack:
            projects = {key: stack.enter_context(self.changed(each)) for key, each in {OLD: {}, **versions}.items()}
            launcher = self._launcher(self.project, for_tests=False)
            return probe(launcher, projects, questions, suite, self.session.settings.proof_seconds)

    def use_packages_of(self, changes: Changes) -> None:
        """From now on a changed tree runs with what these changes declare. Only for pins that Forge itself chose."""
        with self.staged(changes) as root:
            project = discover(root, self._new_folder(), origin=self.folder)
        self._changed_toolchain = self._toolchain_for(replace(project, venv=self.project.venv))

    def _toolchain_for(self, project: Project) -> Toolchain:
        session = self.session
        return Toolchain(
            project,
            session.listener,
            settings=session.settings,
            sandbox=lambda: session.sandbox,
            scratch=session.scratch,
        )

    def _toolchain(self, project: Project) -> Toolchain:
        return self.toolchain if project is self.project else self._changed_toolchain

    def _launcher(self, project: Project, *, for_tests: bool) -> Launcher:
        session, timeout = self.session, self.session.settings.gate_timeout
        launcher = Launcher(
            session.sandbox, self._toolchain(project).environment(), session.scratch, timeout, session.listener
        )
        return prepare(launcher, project, session.settings, for_tests=for_tests)

    def key(self, changes: Changes) -> str:
        return digest([self._began, to_json(changes)])

    def require_unchanged(self, changes: Changes) -> None:
        """That the user's folder is still what the evidence was gathered on."""
        self._refuse_changed(discover(self.folder, self._new_folder()), changes)

    def _refuse_changed(self, project: Project, changes: Changes) -> None:
        now = _hashes(project)
        paths = [path for path in now | self._began if now.get(path) != self._began.get(path)]
        if changed := sorted(path for path in paths if path in changes or _WATCHED.fullmatch(path)):
            raise BlockedError(
                f"{', '.join(changed[:5])} changed after this run began, so the edit was not applied.",
                "Your change is kept. Start the edit again, on the files as they are now.",
            )

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.session.scratch)).resolve()


def _hashes(project: Project) -> dict[str, str]:
    return {path: sha256((project.root / path).read_bytes()) for path in project.files}
