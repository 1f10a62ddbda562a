"""Finding the secrets in a file's text. The secrets gate and the masking of requests and reports both rest on this.

Patterns find what has a known shape or stands beside a telling name, in any text. A format's parser adds what only its
structure shows: a whole value whatever it holds, a name that stands apart from it, and ciphertext.
"""

import base64
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import replace

from .formats import CODE, read_fields
from .patterns import RULES, Rule, Secret, match_patterns, rule_for
from .tree import Field
from .values import is_secret

__all__ = ["Secret", "confirm_secrets", "find_secrets", "is_illustration"]

_ILLUSTRATION = re.compile(r"(?i)(^|/)(tests?|testing|docs?|examples?|fixtures)/|\.(md|rst|po|example|sample)$")
_HARMLESS = r"(?:public[_.-]?key[_.-]?|(?:page|next|continuation|pagination|idempotency)[_.-]?)token"
_HARMLESS_NAME = re.compile(rf"(?i){_HARMLESS}s?$")
_HARMLESS_BEFORE = re.compile(rf"(?i){_HARMLESS}(?:: ?\w+)?\W{{1,8}}$")
_ENCRYPTED = re.compile(r"(?i)(?<!un)(encrypted|sealed|ciphertext)|^secure$")
_BASE64 = re.compile(r"[\w+/\s-]+={0,2}")
_KEY_BODY = re.compile(
    r"""(?:(?:[\s"'+,#]|\\[rn]?|b(?=["']))*+[A-Za-z0-9+/=]++)*?(?=(?:[\s"'+,#b]|\\[rn]?)*+-----END )"""
)
_KEY_LINES = re.compile(r"(?:=*(?:\s|\\[rn])+[A-Za-z0-9+/]{32,})*=*")


def find_secrets(text: str, path: str = "", *, dummies: bool = False) -> list[Secret]:
    """In order, and never overlapping. `path` tells the format. With `dummies`, weak passwords in tests count too."""
    return confirm_secrets(text, path, match_patterns(text), wary=not dummies and is_illustration(path))


def is_illustration(path: str) -> bool:
    return bool(_ILLUSTRATION.search(path))


def confirm_secrets(text: str, path: str, matches: Iterable[Secret], *, wary: bool) -> list[Secret]:
    """The secrets among the patterns' `matches`, and those that parsing adds. If `wary`, only random values count."""
    fields = _fields(text, path)
    ciphertext = [field.scalar.span for field in filter(_is_ciphertext, fields)]
    matched = [
        _extend(match, text) for match in matches if _is_confirmed(match, text, wary=wary, in_code=path.endswith(CODE))
    ]
    parsed = filter(None, (_secret_in(field, wary=wary) for field in fields if _may_count(field, wary=wary)))
    secrets: list[Secret] = []
    for secret in [*sorted(matched, key=lambda match: list(RULES).index(match.rule)), *parsed]:
        if RULES[secret.rule].evidence == "shape" or not any(secret.start in span for span in ciphertext):
            _add(secret, secrets)
    return secrets


def _fields(text: str, path: str) -> list[Field]:
    if not text.startswith("\ufeff"):
        return list(read_fields(text, path))
    return [
        replace(field, scalar=replace(field.scalar, start=field.scalar.start + 1, end=field.scalar.end + 1))
        for field in read_fields(text[1:], path)
    ]


def _add(secret: Secret, secrets: list[Secret]) -> None:
    """One that overlaps another only widens it, so the first keeps the rule and value that a baseline knows it by."""
    first = bisect_right(secrets, secret.start, key=lambda known: known.end)
    last = bisect_left(secrets, secret.end, key=lambda known: known.start) - 1
    if first > last:
        secrets.insert(first, secret)
    else:
        secrets[first] = replace(secrets[first], start=min(secrets[first].start, secret.start))
        secrets[last] = replace(secrets[last], end=max(secrets[last].end, secret.end))


def _is_confirmed(match: Secret, text: str, *, wary: bool, in_code: bool) -> bool:
    rule = RULES[match.rule]
    may_be_variable = rule.bare and in_code
    if may_be_variable and re.fullmatch(r"[\w.]*[_.][\w.]*\W*", match.value):
        return False
    if rule.evidence != "shape" and _HARMLESS_BEFORE.search(text, max(match.start - 60, 0), match.start):
        return False
    return is_secret(match.value.removesuffix("\\"), rule.evidence, wary=wary or may_be_variable)


def _extend(match: Secret, text: str) -> Secret:
    if match.rule == "private-key":
        body = _KEY_BODY.match(text, match.end, match.end + 20_000) or _KEY_LINES.match(text, match.end)
        return replace(match, end=body.end()) if body else match
    if match.value.endswith("\\"):  # Of an escaped quote, as in a notebook.
        return replace(match, end=match.end - 1, value=match.value[:-1])
    return match


def _is_ciphertext(field: Field) -> bool:
    """By its place and its look together: a plain password that was put there by mistake is still a secret."""
    value = field.scalar.value
    is_long = len(value) >= 64 or (len(value) >= 32 and value.startswith(("Ag", "AQ", "gAAAA", "v1:")))
    if not is_long or not _BASE64.fullmatch(value.replace(":", "")):
        return False
    return any(map(_ENCRYPTED.search, (field.name, *field.within[-1:])))


def _may_count(field: Field, *, wary: bool) -> bool:
    is_made_up = wary and field.scalar.joined
    return len(field.scalar.value) >= 6 and not is_made_up and not _HARMLESS_NAME.search(field.name)


def _secret_in(field: Field, *, wary: bool) -> Secret | None:
    scalar = field.scalar
    rule, certain = _rule(field)
    for value in (scalar.value, *_decode_base64(field)):
        if rule and is_secret(value, rule.evidence, wary=wary or not certain):
            return Secret(rule.id, scalar.start, scalar.end, scalar.value)
    hidden = [secret for value in _decode_base64(field) for secret in find_secrets(value, field.name)]
    return Secret(hidden[0].rule, scalar.start, scalar.end, scalar.value) if hidden else None


def _rule(field: Field) -> tuple[Rule | None, bool]:
    """The rule for the field's name, and whether that name is surely the name of a secret."""
    quoted = field.scalar.quoted
    if rule := rule_for(field.name, quoted=quoted):
        return rule, not field.doubtful
    if field.name.lower().endswith("s") and (rule := rule_for(field.name[:-1], quoted=quoted)):
        return rule, False
    group = [key.lower() for key in field.within[-2:]]
    is_grouped = group == ["secret", "stringdata"] or group[-1:] in (["passwords"], ["api_keys"], ["secrets"])
    is_label = re.search(r"(?i)(id|name|user|host|url|arn|version|file|sha\d*|hash)$", field.name)
    return RULES["likely-secret"] if is_grouped and not is_label else None, False


def _decode_base64(field: Field) -> list[str]:
    """Kubernetes keeps the data of a Secret, and the keys in a kubeconfig, in base64."""
    if field.within[-2:] != ("Secret", "data") and not field.name.endswith("-key-data"):
        return []
    try:
        return [base64.b64decode(field.scalar.value).decode().strip()]
    except ValueError:
        return []
