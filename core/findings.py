"""The one finding type. Terminal text, JSON and a model's feedback are all renderings of it."""

from dataclasses import dataclass, replace
from typing import Literal

Excuse = Literal["base", "baseline", "suppression", "waiver"]
"""What lets a finding pass that would otherwise block."""
EXCUSES: dict[Excuse, str] = {
    "base": "already in the base",
    "baseline": "in the baseline",
    "suppression": "suppressed",
    "waiver": "waived",
}


@dataclass(frozen=True, kw_only=True)
class Finding:
    code: str
    message: str
    help: str = ""
    """What to do about it."""
    path: str = ""
    """Relative to the project, with `/`. Empty when no one file is at fault."""
    line: int = 0
    """From 1; 0 when no one line is at fault."""
    column: int = 0
    """From 1, in characters; 0 when unknown."""
    width: int = 0
    """How many characters the caret underlines."""
    blocking: bool = True
    symbol: str = ""
    """The enclosing function or class, dotted, without its module."""
    detail: str = ""
    """Preformatted evidence, such as a mutant's diff."""
    note: str = ""
    """For people: why the finding blocks or does not, where that needs saying."""
    identity: str = ""
    """What makes this the same fault in another revision, where its source line does not."""
    gate: str = ""
    """The gate whose result holds the finding. Empty for one that no gate made."""
    excuse: Excuse | None = None

    def excused(self, excuse: Excuse, remark: str = "") -> "Finding":
        """The finding, no longer blocking. In its note, `remark` follows the excuse's own words."""
        return replace(self, blocking=False, excuse=excuse, note=EXCUSES[excuse] + remark)

    @property
    def place(self) -> str:
        parts = [self.path, self.line, self.line and self.column]
        return ":".join(str(part) for part in parts if part)
