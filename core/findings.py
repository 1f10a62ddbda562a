"""The one finding type. Terminal text, JSON and a model's feedback are all renderings of it."""

from dataclasses import dataclass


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
    """Why a finding that would block does not: suppressed, waived, already in the base."""
    identity: str = ""
    """What makes this the same fault in another revision, where its source line does not."""

    @property
    def place(self) -> str:
        parts = [self.path, self.line, self.line and self.column]
        return ":".join(str(part) for part in parts if part)
