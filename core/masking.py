"""Placeholders for known secrets, and the way back.

`[secret:1a2b3c]` is what people and models see. Its label comes from where the secret stands and never from its
value, so it gives nothing away and means the same in the next run. `[secret:1a2b3c:9f8e7d6c]` is what a journal
stores: it stands for one exact spelling, so that text comes back byte for byte.
"""

import dataclasses
import json
import os
import re
import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from threading import RLock
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from .cache import Cache
from .hashing import digest

T = TypeVar("T")

PLACEHOLDER = re.compile(r"\[secret:([0-9a-f]{6})(:[0-9a-f]{8})?\]")
MASK = "[secret]"
"""For a secret that is not to be put back."""

_SHORTEST = 6
_UNMISTAKABLE = 12
"""A shorter secret counts only as a whole word."""
_LINE_BREAK = re.compile(r"""(?:\\+[rn])*["']?[ \t,+\\]*[\r\n]\s*[+#]?\s*(?:[rbf]{0,2}["'])?|(?:\\+[rn])+(?=.{32})""")
_QUOTED = re.compile(r"""(["']?)(\[secret:[0-9a-f]{6}\])\1""")
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_DEFINITION = re.compile(r"\b(?:def|class) (\w+)")
_LITERAL = re.compile(r"""(?is)[rbuf]{0,2}(["'])(.*)\1[,;)]*""")
_ELLIPSES = ("...", "…")


class Mask:
    """Safe to use from several threads."""

    def __init__(self) -> None:
        self.used: dict[str, str] = {}
        """The placeholders that were handed out or adopted, each with its text."""
        self._texts: dict[str, str] = {}
        """By label: the secret as its file spells it."""
        self._labels: dict[str, str] = {}
        """By every spelling."""
        self._exact: dict[str, str] = {}
        self._lock = RLock()

    def learn(self, text: str, path: str = "typed.py") -> bool:
        """Know the secrets of a file from now on, and say whether it has any. What was typed is read like code."""
        from .credentials import find_secrets

        taken = [range(*match.span()) for match in PLACEHOLDER.finditer(text)]
        found = [
            secret
            for secret in find_secrets(text, path)
            if not any(span.start < secret.end and secret.start < span.stop for span in taken)
        ]
        places: Counter[str] = Counter()
        after, scope = 0, ""
        for secret in found:
            before = text[after : secret.start]
            after, scope = secret.end, [scope, *_DEFINITION.findall(before)][-1]
            place = " ".join([path, scope, before.rpartition("\n")[2].strip()[-80:]])
            for piece in _pieces(text[secret.start : secret.end], secret.value):
                places[place] += 1
                self._add(piece, [place, places[place]])
        return bool(found)

    def suspect(self, value: str) -> None:
        """Treat `value` as a secret, though it was not recognised as one."""
        if len(value) >= _SHORTEST:
            self._add((value,), secrets.token_hex(8))

    def notice(self, value: object, clean: Cache | None = None) -> None:
        """Know whatever in `value` is a secret wherever it came from: a known shape, or a random value so named.

        `clean` remembers the hashes of values that hold none.
        """
        text = self.hide("\n\0\n".join(dict.fromkeys(each for each in _strings(value) if len(each) > 14)))
        if not (clean and clean.get(text)) and not self.learn(text, "tests/output.py") and clean:
            clean.put(text, True)

    def adopt(self, placeholders: Mapping[str, str]) -> None:
        """Take over what another mask has `used`."""
        with self._lock:
            for placeholder, text in placeholders.items():
                self.used[placeholder] = text
                match = PLACEHOLDER.fullmatch(placeholder)
                if match and match[2]:
                    self._exact[text] = placeholder
                elif match:
                    self._name(text, match[1])

    def hide(self, value: T) -> T:
        """For showing and sending. `value` is text, or JSON, models and dataclasses that hold text."""
        hidden = self._replace(value, lambda _text, label: self._hand_out(label))
        return _map_strings(hidden, lambda text: PLACEHOLDER.sub(r"[secret:\1]", text))

    def erase(self, value: T) -> T:
        """For text that goes on to where nothing is put back."""
        return _map_strings(self.hide(value), lambda text: PLACEHOLDER.sub(MASK, text))

    def seal(self, value: T) -> T:
        """For storing. `unseal` gives `value` again."""
        return self._replace(value, self._hand_out_exact)

    def unseal(self, value: T) -> T:
        def restore(match: re.Match[str]) -> str:
            return self.used.get(match[0], match[0]) if match[2] else match[0]

        return _map_strings(value, lambda text: PLACEHOLDER.sub(restore, text))

    def reveal(self, text: str) -> str:
        """What was written about hidden text, with the secrets in it. A placeholder that is not known stays."""

        def restore(match: re.Match[str]) -> str:
            mark, secret = match[1], self._texts.get(match[2][8:-1], match[2])
            if mark and re.search(rf"(?<!\\){mark}", secret):  # The writer could not see why the quotes were chosen.
                mark = "'" if mark == '"' else '"'
            return f"{mark}{secret}{mark}"

        return _QUOTED.sub(restore, text)

    def reveal_json(self, text: str) -> str:
        def restore(token: re.Match[str]) -> str:
            if not PLACEHOLDER.search(token[0]):
                return token[0]
            try:
                return json.dumps(self.reveal(json.loads(token[0], strict=False)))
            except ValueError:
                return token[0]

        start = max(text.find("{"), 0)
        return text[:start] + _JSON_STRING.sub(restore, text[start:])

    def spellings(self) -> list[str]:
        """Every known secret, in each way that it may be written."""
        with self._lock:
            return list(self._labels)

    def secrets_in(self, text: str) -> list[str]:
        with self._lock:
            return [text[start:end] for start, end, _ in self._spans(text, self._candidates(text))]

    def _add(self, spellings: tuple[str, ...], place: object) -> None:
        """The first spelling is the file's own."""
        with self._lock:
            labels = (digest([place, attempt])[:6] for attempt in count())
            label = next(each for each in labels if self._texts.get(each, spellings[0]) == spellings[0])
            self._name(spellings[0], label)
            for spelling in (each for other in spellings[1:] for each in _escapes(other)):
                self._labels.setdefault(spelling, label)

    def _name(self, secret: str, label: str) -> None:
        self._texts[label] = secret
        for spelling in _escapes(secret):
            self._labels[spelling] = self._labels.get(spelling) or label
        # Code, and mutants of it, may change the case. That is another value, so it is revealed as itself.
        for other in (secret.lower(), secret.upper()):
            self._labels.setdefault(other, "")

    def _hand_out(self, label: str) -> str:
        self.used[placeholder := f"[secret:{label}]"] = self._texts[label]
        return placeholder

    def _hand_out_exact(self, text: str, label: str) -> str:
        self._hand_out(label)
        placeholder = self._exact.setdefault(text, f"[secret:{label}:{secrets.token_hex(4)}]")
        self.used[placeholder] = text
        return placeholder

    def _replace(self, value: T, placeholder: Callable[[str, str], str]) -> T:
        def replaced(text: str) -> str:
            parts, at = [], 0
            for start, end, label in self._spans(text, candidates):
                parts += [text[at:start], placeholder(text[start:end], label or self._label_part(text[start:end]))]
                at = end
            return "".join([*parts, text[at:]])

        with self._lock:
            candidates = self._candidates("\0".join(_strings(value))) if self._labels else []
            return _map_strings(value, replaced) if candidates else value

    def _label_part(self, text: str) -> str:
        """For what is only derived from a secret."""
        label = next((label for label, known in self._texts.items() if known == text), None)
        while label is None or self._texts.setdefault(label, text) != text:
            label = secrets.token_hex(3)
        return label

    def _candidates(self, text: str) -> list[str]:
        return [each for each in self._labels if each[:_SHORTEST] in text or each[-_SHORTEST:] in text]

    def _spans(self, text: str, candidates: list[str]) -> Iterator[tuple[int, int, str]]:
        """In order and apart, each with its label if it is a whole secret."""
        found = {span for each in candidates for span in _occurrences(each, text)}
        found |= {match.span() for match in PLACEHOLDER.finditer(text)} if found else set()
        for start, end in _merge(found):
            if not PLACEHOLDER.fullmatch(text, start, end):
                yield start, end, self._labels.get(text[start:end], "")


def _merge(spans: set[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _pieces(written: str, value: str) -> list[tuple[str, ...]]:
    """Line by line, since diffs, excerpts and a change of line ends take a long secret apart."""
    if literal := _LITERAL.fullmatch(written):
        written = value = literal[2]
    lines = [line for line in _LINE_BREAK.split(written) if len(line) >= _SHORTEST]
    meant = [line for line in map(str.strip, value.splitlines()) if len(line) >= _SHORTEST and line not in written]
    if lines == [written]:
        return [(written, *meant)]
    return [(line,) for line in (*lines, *meant) if not re.fullmatch(r"-----[A-Z0-9 ]+-----", line)]


def _escapes(secret: str) -> list[str]:
    """As Python, JSON and URLs write it, and as its UTF-8 looks when it is read as Latin-1."""
    once = [secret, repr(secret)[1:-1], secret.replace("\\", "\\\\").replace("'", "\\'"), json.dumps(secret)[1:-1]]
    once.append(json.dumps(secret, ensure_ascii=False)[1:-1])
    data = secret.encode(errors="surrogatepass")
    return [*once, *(json.dumps(each)[1:-1] for each in once), data.decode("latin-1"), quote(data, safe="")]


def _occurrences(secret: str, text: str) -> Iterator[tuple[int, int]]:
    """Also of its start or its end alone, as tools cut long values short."""
    for start in _starts(secret[:_SHORTEST], text):
        end = start + _common_length(secret, text[start : start + len(secret)])
        if end - start < len(secret):
            yield from _if_part(text, start, end)
        elif len(secret) >= _UNMISTAKABLE or _stands_alone(text, start, end):
            yield start, end
    for end in (start + _SHORTEST for start in _starts(secret[-_SHORTEST:], text)):
        start = end - _common_length(secret[::-1], text[max(end - len(secret), 0) : end][::-1])
        if end - start < len(secret):
            yield from _if_part(text, start, end)


def _common_length(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 - These are not paths.


def _starts(part: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(part, at + 1)) >= 0:
        yield at


def _stands_alone(text: str, start: int, end: int) -> bool:
    """`XX` is how mutmut alters a string."""
    before = re.sub(r"(\\[nrt]|XX|%[0-9A-F]{2})$", " ", text[max(start - 3, 0) : start])
    return not before[-1:].isalnum() and (not text[end : end + 1].isalnum() or text.startswith("XX", end))


def _if_part(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Not a word that a secret happens to begin or end with."""
    is_cut = text.startswith(_ELLIPSES, end) or text.endswith(_ELLIPSES, 0, start)
    is_jumbled = end - start >= 8 and re.search(r"[A-Za-z]\d+[A-Za-z]|\d[A-Za-z]+\d", text[start:end])
    if is_cut or is_jumbled or end - start >= 20:
        yield start, end


def _strings(value: object) -> list[str]:
    found: list[str] = []
    _map_strings(value, lambda text: found.append(text) or text)
    return found


def _map_strings(value: Any, change: Callable[[str], str]) -> Any:
    match value:
        case str():
            return change(value)
        case dict():
            return {_map_strings(key, change): _map_strings(item, change) for key, item in value.items()}
        case list() | tuple():
            items = [_map_strings(item, change) for item in value]
            return items if isinstance(value, list) else tuple(items)
    return _map_fields(value, change)


def _map_fields(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, BaseModel):
        return value.model_copy(update={name: _map_strings(item, change) for name, item in value})
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = (field.name for field in dataclasses.fields(value))
        return dataclasses.replace(value, **{name: _map_strings(getattr(value, name), change) for name in names})
    return value
