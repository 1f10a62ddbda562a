"""Whole runs of a project's tests in which none failed. An edit need not repeat the one that the last change ended on.

They only stand for the tests before a change. Those after it always run.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..core.cache import Cache, results_folder
from ..core.hashing import day_stamp, installation_stamp
from ..core.suite_settings import SuiteSettings
from ..sandbox.environments import Environment
from ..sandbox.stamps import environment_stamp
from .runs import tree


@dataclass(frozen=True)
class GreenRun:
    hashes: Mapping[str, str]
    """Of every file that a test could read."""
    environment: Environment
    settings: SuiteSettings
    sandbox: str

    def recall(self) -> list[str] | None:
        """The tests that passed, if the run was made today."""
        return self._cache().get("passed")

    def keep(self, passed: Sequence[str]) -> None:
        self._cache().put("passed", sorted(passed))

    def _cache(self) -> Cache:
        # A change is attested after its tests have run.
        files = {path: each for path, each in self.hashes.items() if path not in (tree.ATTESTATION, tree.SIGNATURE)}
        setting = environment_stamp(self.environment), self.settings.suite_key(), self.sandbox, day_stamp()
        return Cache(results_folder()).within(installation_stamp(), "green run", files, setting)
