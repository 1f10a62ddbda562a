"""Telling a secret from what stands in for one."""

import re
from itertools import pairwise

_LONGEST = 4000
_PLACEHOLDER = re.compile(
    r"(?i)example|placeholder|change[_ -]?(me|this|it)|replace[_ -]?(me|this|with)|redacted|x{5}|\*{3}|\.{3}|…"
    r"|(?<![a-z0-9])(dummy|fake|mock|sample|test(ing)?|your|todo|here|foo|not[_-]?(a|real|so))(?![a-z])"
    r"|^(dummy|fake|test|your|(my)?(secret|password|token)\d*$|hunter2$|(s3cr3t|s3cret|passw0rd|pass\d*)$)"
    r"|(?P<same>.)(?P=same){7}|0?12345678|abcdefg|\[secret[:\]]"
)
_INDIRECT = re.compile(
    r"""(?x) ^<[\w .:/|,'-]*>$  # a blank to fill in
    | ^[a-z][a-z0-9+]*:// | ^arn: | ^(env|file|vault|secret|ref|kms): | ^projects/ | ^[!*&@][a-z_]+$  # a reference
    | ^@Microsoft\.KeyVault\( | ^\[\w+\(.*\)\]$
    | ^[\w.:-]*[a-z]{3}[\w.]*[(\[](["'].*|[\w.]*|\w+\(.*|\w+=["'].*)[)\]][;,]?$  # a look-up
    | ^(~|\.{1,2})?/[a-z._-]+(/|$) | \.(pem|key|json|txt|env|ya?ml|html|py|crt|p12)$  # a file
    | ^\$(2[abxy]?|[1567y]|argon2\w*|scrypt|pbkdf2[\w-]*|apr1)\$ | ^(pbkdf2|scrypt|argon2|bcrypt)[\w:]*\$  # a hash
    | ^(sha\d+|md5)[:=$-] | ^SCRAM-SHA-\d+\$ | ^\{(?i:s?sha\d*|bcrypt|pbkdf2\w*|argon2|crypt)\}
    | ^ENC[\[(] | ^EJ\[\d: | ^\{cipher\} | ^\$ANSIBLE_VAULT; | ^encrypted:  # ciphertext
    | ^-----BEGIN\ (?![A-Z0-9 ]*PRIVATE\ KEY) | ^pk_(live|test)_ | ^(ssh-(rsa|ed25519|dss)|ecdsa-sha2-\w+)\   # public
    | ^age1[a-z0-9]{58}$ | ^0x[0-9a-fA-F]{40}$
    """
)
_TEMPLATE = re.compile(
    r"""(?xs) \$?\{\{ (?: .*?\}\} | [\w.|-]*$ ) | \{%\ .*?%\} | <%[=\ ].*?%> | \#\{[\w.]+\}\#? | %env\([\w:]+\)%
    | \$\{ [\#!]?[A-Za-z_][\w.]* (?: \} | [:?=+/%\#|\[(,^-][^}]*\} | $ ) | ^\$\{\w+[:?-].* | \$\{?\d\}?$
    | \$\( [A-Za-z_./<][\w./-]* (?: \) | \s.* | $ ) | ^`.*`$
    | \{ (?: \d | [A-Za-z_]{2}[\w.\[\]]* | [a-z] )? (?:[:!][\w.<>]{1,6})? \} | %\(\w+\)s? | ^%\w+%$ | ^@[\w.]+@$
    """
)
_VARIABLE = r"^\$([A-Z_][A-Z0-9_]*|[a-z_][a-z0-9_]*|[A-Za-z:]+|env:\w+)\W*$|^%\w+$"
_CHARACTER_CLASS = r"(?:\\[wdsSb]|\[\^?[^\]]{0,20}?(?:a-[fz]|A-[FZ]|[01]-9)[^\]]{0,40}\])"
_VARIABLE_OR_REGEX = re.compile(rf"{_VARIABLE}|{_CHARACTER_CLASS}|\[\^?\w-\w|\(\?")
_REPEATED_CLASS = re.compile(rf"{_CHARACTER_CLASS}(?:[+*]|\{{\d)|\(\?P<\w+>|^\(\?[aimsx]+\)")
_WORD = r"(?:[A-Z]?[a-z]+(?:[A-Z][a-z]+|[A-Z]{3,5}[a-z]{2,})*|[A-Z]+)"
_NAME = re.compile(rf"(?a)\W*_*{_WORD}\W*|\W*_*{_WORD}\d{{0,3}}(?:[-_./:=|]+(?:{_WORD}\d{{0,3}}|\d{{1,3}}))+_*\W*")
"""Words, as in `access_token`, `X-Api-Key` or `oauth2.token`."""
_DISGUISED_WORD = re.compile(r"[A-Za-z][\d!@#$%^&*]+[a-z]|[A-Za-z]\d+[!@#$%^&*]")


def is_secret(value: str, evidence: str, *, wary: bool) -> bool:
    """`wary` is for places where weak passwords are dummies or variables, so only a random value counts."""
    value = value[:_LONGEST]
    # A long random value may hold a short word by chance, and base64 spells zero bytes as a run of A.
    if _PLACEHOLDER.search(value[:64].replace("AAAA", "")):
        return False
    if evidence == "shape":
        return len(set(value)) > 7
    if _INDIRECT.search(value) or _NAME.fullmatch(value[:80]) or _REPEATED_CLASS.search(value):
        return False
    evidence = "random" if wary else evidence
    # A generated password may hold what looks like a piece of a template or a pattern, so the rest decides.
    rest = _TEMPLATE.sub("", value)
    if rest != value or _VARIABLE_OR_REGEX.search(value):
        return _stands_out(value, rest, wary=evidence == "random")
    return _is_literal_secret(value, evidence)


def _stands_out(value: str, rest: str, *, wary: bool) -> bool:
    if len(rest.split()) != 1 or _NAME.fullmatch(rest[:80]):
        return False
    is_mixed = len(rest) >= 6 and all(re.search(kind, rest) for kind in ("[A-Z]", "[a-z]", r"\d"))
    return _is_random(rest) or (not wary and is_mixed and _is_generated(value))


def _is_literal_secret(value: str, evidence: str) -> bool:
    if len(items := re.split(r"""["'], *["']""", value)) > 1:  # A list, whose items are not parts of one key.
        return any(map(_is_random, items))
    if len(words := value.split()) > 1:
        return _is_secret_phrase(words, evidence)
    if evidence == "random":
        return _is_random(value)
    return _is_random(value) or _is_generated(value) or _is_chosen(value, 6 if evidence == "password" else 10)


def _is_secret_phrase(words: list[str], evidence: str) -> bool:
    """A key that is wrapped over lines, or a password with spaces, as opposed to a sentence."""
    odd = [word for word in words if not _NAME.fullmatch(word[:80])]
    if len(odd) == len(words) and _is_random("".join(words)) and max(map(len, words)) >= 8:
        return True
    return evidence == "password" and len(words) <= 5 and any(_DISGUISED_WORD.search(word) for word in odd)


def _is_random(value: str) -> bool:
    """In words, few neighbours differ in kind. In hexadecimal nearly half do, and in base64 more."""
    kinds = [(character.isdigit(), character.isupper()) for character in value if character.isalnum()]
    switches = sum(one != other for one, other in pairwise(kinds))
    has_scattered_digits = len(kinds) >= 20 and len(re.findall(r"[A-Za-z]\d", value)) >= 3
    return value.isascii() and len(kinds) >= 14 and (switches >= 0.27 * len(kinds) or has_scattered_digits)


def _is_generated(value: str) -> bool:
    """Like a password manager's: capitals, small letters and signs, well mixed."""
    kinds = [(character.isdigit(), character.isupper(), character.islower()) for character in value]
    switches = sum(one != other for one, other in pairwise(kinds))
    is_mixed = all(re.search(kind, value) for kind in ("[A-Z]", "[a-z]", r"[^\w./-]"))
    return (
        value.isascii() and len(value) >= 10 and is_mixed and switches >= min(0.55 * len(value), 0.2 * len(value) + 4)
    )


def _is_chosen(value: str, shortest: int) -> bool:
    """Like a password that a person made up: letters, with digits or signs."""
    return len(value) >= shortest and bool(re.search(r"[A-Za-z]", value) and re.search(r"[\d!@#$%^&*]", value))
