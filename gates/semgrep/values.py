"""Telling a secret from what stands in for one."""

import re
from itertools import pairwise

_PLACEHOLDER = re.compile(
    r"(?i)example|placeholder|change[_-]?(me|this|it)|replace[_-]?(me|this|with)|redacted|x{5}|\*{3}|\.{3}|…"
    r"|(?<![a-z0-9])(dummy|fake|mock|sample|test(ing)?|your|todo|here|foo|not[_-]?(a|real|so))(?![a-z])"
    r"|^(dummy|fake|test|your|(my)?(secret|password|token)\d*$|hunter2$|(s3cr3t|s3cret|passw0rd|pass\d*)$)"
    r"|(?P<same>.)(?P=same){7}|0?12345678|abcdefg"
)
_INDIRECT = re.compile(
    r"""(?x) \$\{ | \$\( | \{\{ | \{[\w.\[\]:!]*\} | %\(\w+\) | ^%\w+%?$ | ^<.*>$  # a template
    | ^\$([A-Z_][A-Z0-9_]*|[a-z_][a-z0-9_]*|[A-Za-z:]+)\W*$  # a shell variable
    | ^[a-z][a-z0-9+]*:// | ^arn: | ^(env|file|vault|secret|ref|kms): | ^projects/ | ^[!*&@][a-z_]+$  # a reference
    | ^(~|\.{1,2})?/[a-z._-]+(/|$) | \.(pem|key|json|txt|env|ya?ml|html|py|crt|p12)$  # a file
    | ^\$(2[abxy]?|[1567y]|argon2\w*|scrypt|pbkdf2[\w-]*|apr1)\$ | ^(pbkdf2|scrypt|argon2|bcrypt)[\w:]*\$  # a hash
    | ^(sha\d+|md5)[:=$-] | ^ENC[\[(] | ^pk_(live|test)_  # a digest, ciphertext or a public key
    | \\[wdsSb] | \[\^?\w-\w | \(\?  # a regular expression
    """
)
_WORD = r"(?:[A-Z]?[a-z]+(?:[A-Z][a-z]+|[A-Z]{3,5}[a-z]{2,})*|[A-Z]+)"
_NAME = re.compile(rf"(?a)\W*_*{_WORD}\W*|\W*_*{_WORD}\d{{0,3}}(?:[-_./:=|]+(?:{_WORD}\d{{0,3}}|\d{{1,3}}))+_*\W*")
"""Words, as in `access_token`, `X-Api-Key` or `oauth2.token`."""


def is_secret(value: str, evidence: str, *, wary: bool) -> bool:
    """`wary` is for places where weak passwords are dummies or variables, so only a random value counts."""
    # A long random value may hold a short word by chance, and base64 spells zero bytes as a run of A.
    if _PLACEHOLDER.search(value[:64].replace("AAAA", "")):
        return False
    if evidence == "shape":
        return len(set(value)) > 7
    if _INDIRECT.search(value) or _NAME.fullmatch(value[:80]):
        return False
    if wary or evidence == "random":
        return _is_random(value)
    return _is_random(value) or _is_chosen(value, 6 if evidence == "password" else 10)


def _is_random(value: str) -> bool:
    """In words, few neighbours differ in kind. In hexadecimal nearly half do, and in base64 more."""
    kinds = [(character.isdigit(), character.isupper()) for character in value if character.isalnum()]
    switches = sum(one != other for one, other in pairwise(kinds))
    has_scattered_digits = len(kinds) >= 20 and len(re.findall(r"[A-Za-z]\d", value)) >= 3
    return value.isascii() and len(kinds) >= 14 and (switches >= 0.27 * len(kinds) or has_scattered_digits)


def _is_chosen(value: str, shortest: int) -> bool:
    """Like a password that a person made up: letters, with digits or signs."""
    return len(value) >= shortest and bool(re.search(r"[A-Za-z]", value) and re.search(r"[\d!@#$%^&*]", value))
