"""The rules of patterns.yaml, and matching them without semgrep."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import yaml

RULES_FILE = Path(__file__).with_name("patterns.yaml")
_TELLING = re.compile(r"pass|pwd|secret|token|credential|auth|login|fernet|[a-z_.-]key|://\S{0,300}@")


@dataclass(frozen=True)
class Secret:
    rule: str
    start: int
    end: int
    """Offsets in the text, in characters. Quotes lie outside them."""
    value: str
    """What tells it from another secret. The span may hold more, or spell it with escapes."""


@dataclass(frozen=True)
class Rule:
    id: str
    message: str
    source: str
    evidence: str
    bare: bool = False
    """Whether it takes a value without quotes."""

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.source, re.ASCII)


RULES = {
    rule["id"]: Rule(rule["id"], rule["message"], rule["patterns"][0]["pattern-regex"], **rule["metadata"])
    for rule in yaml.safe_load(RULES_FILE.read_bytes())["rules"]
}
"""The most specific first."""


def match_patterns(text: str) -> Iterator[Secret]:
    for rule in RULES.values():
        for match in rule.pattern.finditer(text):
            yield Secret(rule.id, *match.span("VALUE"), match["VALUE"])


def is_telling(text: str) -> bool:
    """Whether it holds any word that names a secret."""
    return bool(_TELLING.search(text.lower()))


@lru_cache(4096)
def rule_for(name: str, *, quoted: bool) -> Rule | None:
    """The rule that would match a plain value under `name`, so that parsers and patterns know the same names."""
    if not is_telling(name):
        return None
    name, value = name[-100:], "0" * 20
    for line in (f'{name}="{value}"',) if quoted else (f"{name}={value}", f'{name}="{value}"'):
        for match in match_patterns(line):
            if match.value == value:
                return RULES[match.rule]
    return None
