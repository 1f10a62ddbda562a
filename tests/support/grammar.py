"""Seeded expressions from a table of typed templates."""

import re
from random import Random


def expand(grammar: dict[str, tuple[str, str]], kind: str, random: Random, depth: int) -> str:
    """`grammar` has, for each kind, its leaves and its forms, each split by `;`. `<kind>` stands for an operand."""
    leaves, forms = ([each.strip() for each in text.split(";") if each.strip()] for text in grammar[kind])
    if not forms or depth <= 0 or random.random() < 0.15:
        return random.choice(leaves)
    return fill(grammar, random.choice(forms), random, depth - 1)


def fill(grammar: dict[str, tuple[str, str]], form: str, random: Random, depth: int) -> str:
    return re.sub(r"<(\w+)>", lambda slot: f"({expand(grammar, slot[1], random, depth)})", form)
