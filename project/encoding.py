"""Source files as text with `\\n`, and back to bytes with the encoding and the line ends that they had."""

import io
import re
import tokenize
from difflib import SequenceMatcher

from ..core.errors import BlockedError

_LINE_END = re.compile(r"\r\n|\r|\n")


def decode(data: bytes) -> str:
    """Raises SyntaxError or ValueError where Python could not read it either."""
    return _LINE_END.sub("\n", data.decode(_encoding(data)))


def encode(text: str, like: bytes) -> bytes:
    """Each line ends as its counterpart in `like` does, and a new one as its neighbour."""
    encoding = _encoding(like)
    ends = _LINE_END.findall(like.decode(encoding)) or ["\n"]
    if len(set(ends)) == 1:
        text = text.replace("\n", ends[0])
    else:
        text = _with_ends(text.split("\n"), decode(like).split("\n"), ends)
    try:
        return text.encode(encoding)
    except UnicodeEncodeError as error:
        character = text[error.start : error.end]
        raise BlockedError(f"A file in {encoding} cannot hold `{character}`.", "Convert it to UTF-8 first.") from error


def _encoding(data: bytes) -> str:
    return tokenize.detect_encoding(io.BytesIO(data).readline)[0]


def _with_ends(new: list[str], old: list[str], ends: list[str]) -> str:
    chosen = [
        ends[min(start + step, max(start, stop - 1), len(ends) - 1)]
        for _, start, stop, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        for step in range(last - first)
    ]
    return "".join(line + end for line, end in zip(new[:-1], chosen, strict=False)) + new[-1]
