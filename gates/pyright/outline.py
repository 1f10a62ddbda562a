"""What a file's comments and structure mean for pyright's errors in it."""

import re

from ..analysis import analyse
from ..protocol import Context
from .guest import OutlineJob, Structure
from .tool import Diagnostic

_WORTH_READING = re.compile(r"type:\s*ignore|pyright:|no_type_check|sys\.(platform|version_info)|os\.name")
_TYPE_IGNORE = re.compile(r"#\s*type:\s*ignore(?![\w-])")
_PYRIGHT_IGNORE = re.compile(r"#\s*pyright:\s*ignore(?![\w-])(?:\s*\[([^\]]*)\])?")
_LOOSENING = re.compile(r"#\s*pyright:(?!\s*(ignore|strict\s*$))")


class Outline(Structure):
    def lines_for(self, minor: int, own: int) -> set[int]:
        """The lines of each `if` that turns between Python 3.`own` and 3.`minor`, right beside the latter."""
        turning = [(first, last) for turn, first, last in self.versions if minor == turn - (own >= turn)]
        return {line for first, last in turning for line in range(first, last + 1)}

    @property
    def loosens_file(self) -> bool:
        return bool(self.no_type_check) or any(_LOOSENING.match(comment) for _, comment in self.comments)

    def ignores(self, error: Diagnostic, *, type_comments: bool) -> bool:
        for line, comment in self.comments:
            is_on_it = error.line <= line <= error.last_line
            if type_comments and (is_on_it or line < self.first_code) and _TYPE_IGNORE.search(comment):
                return True
            if is_on_it and _names_rule(comment, error.rule):
                return True
        return False


def worth_reading(text: str) -> bool:
    return bool(_WORTH_READING.search(text))


def outlines(context: Context, files: list[str]) -> dict[str, Outline]:
    """A file that does not parse has an empty outline, and pyright reports its syntax."""
    found = analyse(context, OutlineJob(), files).data if files else {}
    return {path: Outline(**vars(found.get(path, Structure()))) for path in files}


def _names_rule(comment: str, rule: str) -> bool:
    return any(not rules or rule in re.findall(r"\w+", rules) for rules in _PYRIGHT_IGNORE.findall(comment))
