"""What every mode produces, and all that the pipeline needs to know to check and deliver it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, Self

from ..project.differential import Suite
from .results import CheckedRules, Scope
from .runs import tree
from .workspace import Changes, Workspace

Author = Literal["rules", "tool", "model"]
"""Code that is derived from approved rules, a refactoring that keeps all behaviour, or anything that a model wrote."""


@dataclass(frozen=True)
class Expectation:
    conditions: Mapping[str, str]
    """By function: the Python condition on a call under which it may behave differently."""
    callers: Sequence[str] = ()
    """Functions that are compared although their code stays."""
    free: Sequence[str] = ()
    """Patterns of the symbols and paths that may differ in any way, such as those that are added."""

    def is_free(self, symbol: str) -> bool:
        return any(fnmatchcase(symbol, each) for each in self.free)


@dataclass(frozen=True, kw_only=True)
class Change:
    """With only `base`, `files` and `author`, a change gets every check that the pipeline has."""

    base: Workspace | Path
    """The project as it was, or the empty folder of a new one."""
    files: Changes
    author: Author
    """The gates' policy follows from this, in `stages.gate`."""
    rules: CheckedRules | None = None
    """The approved rules that the code must keep."""
    scope: Scope | None = None
    """What the change may touch. None if the user has approved, or the rules determine, all that it touches."""
    new_tests: tuple[str, ...] | None = None
    """Tests that were seen to fail before their code was written, where the code's author could change no test.

    With None, the pipeline itself tries the change's tests on the old code, and the gates judge what it does to them.
    """
    regenerated: frozenset[str] = frozenset()
    """Test files that are derived anew, so that their old tests may go."""
    mutated: tuple[str, ...] = ()
    """The only files whose tests the mutation gate must judge again, as patterns. With none, it decides by itself."""
    slow_tests: tuple[str, ...] = ()
    """As the setting `mutation_slow_tests`."""
    spared_tests: tuple[str, ...] = ()
    """Test files that the mutation gate does without. They still run on the change."""
    before: Suite | None = None
    """The run of the base's tests, if the mode has made it."""
    commands: tuple[str, ...] = ()
    """Shell commands that must succeed on the changed project."""
    is_compared: bool = False
    """The mode has its own evidence for what behaves as before."""
    expected: Expectation | None = None
    """Which behaviour may differ. Any other difference needs consent. With None, differences are only shown."""
    excuse: str = ""
    """Why the author holds that it cannot do without those others."""
    api_changes: tuple[str, ...] = ()
    """The names whose public interface the user asked to change."""
    renamed: tuple[str, ...] = ()
    """For a rename: the old name and the new."""
    is_attested: bool = False
    is_profiled: bool = False

    @classmethod
    def new_project(
        cls, folder: Path, files: tree.Files, author: Author, rules: CheckedRules | None, tests: list[str]
    ) -> Self:
        encoded: Changes = {path: text.encode() for path, text in files.items()}
        return cls(base=folder, files=encoded, author=author, rules=rules, new_tests=tuple(tests), is_attested=True)

    def contents(self) -> dict[str, bytes]:
        """Every file of the project after the change, but for its attestation."""
        base = self.base
        kept = {} if isinstance(base, Path) else {path: base.read(path) for path in base.project.files}
        files = kept | self.files | dict.fromkeys([tree.ATTESTATION, tree.SIGNATURE])
        return {path: data for path, data in files.items() if data is not None}

    def sha256(self) -> str:
        """What the release approval is bound to. An attestation can be checked against the hash of the whole tree."""
        if self.is_attested or isinstance(self.base, Path):
            return tree.tree_hash(tree.hashes(self.contents()))
        return self.base.key(self.files)
