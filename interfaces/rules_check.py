"""Checking one rules file, for the command line and the MCP server."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.masking import Mask
from ..rules.diagnostics import Problem, RulesError
from ..rules.load import load, read

if TYPE_CHECKING:
    from ..rules.solver import Analysis


@dataclass(frozen=True)
class RulesCheck:
    file: Path
    source: str
    problems: Sequence[Problem]
    analysis: "Analysis | None" = None
    """None if the file does not load."""

    @cached_property
    def mask(self) -> Mask:
        """A problem may quote a secret of the file, in its message or in its witness."""
        mask = Mask()
        mask.learn(self.source, "given.rules")
        return mask

    @property
    def quotable(self) -> str:
        """The source with stars for its secrets, so that no column moves."""
        text = self.source
        for secret in sorted(self.mask.secrets_in(text), key=len, reverse=True):
            text = text.replace(secret, "*" * len(secret))
        return text

    @property
    def blocking(self) -> int:
        return sum(problem.blocking for problem in self.problems)

    @property
    def grades(self) -> dict[str, str]:
        """The grades of the operations that have no blocking problem."""
        blocked = {problem.operation for problem in self.problems if problem.blocking}
        grades = self.analysis.grades if self.analysis else {}
        return {name: grade for name, grade in grades.items() if name not in blocked}

    def document(self) -> dict[str, Any]:
        document = {
            "status": "blocked" if self.blocking else "passed",
            "path": self.file.as_posix(),
            "problems": [problem.document() for problem in self.problems],
        }
        if self.analysis:
            limits = {name: list(self.analysis.limits.get(name, ())) for name in self.grades}
            document |= {"grades": self.grades, "limits": limits, "doubts": [*map(asdict, self.analysis.doubts)]}
        return self.mask.erase(document)


def check_rules(file: Path, text: str | None = None) -> RulesCheck:
    """With `text`, the file is only a name."""
    source = ""
    try:
        source = read(file) if text is None else text
        module = load(source)
    except RulesError as error:
        return RulesCheck(file, source, error.problems)

    from ..rules.solver import analyse

    analysis = analyse(module)
    return RulesCheck(file, source, analysis.problems, analysis)
