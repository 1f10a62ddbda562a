"""How the lifter says no, and the sizes past which it does."""

import ast
import re

SOURCE_SIZE = 250_000
"""Characters, as for a rules file."""
EXPRESSION_SIZE = 2_000
"""Parts of one expression, with the calls in it written out."""
STATEMENTS = 2_000
"""Statements followed for one function, those of its callees and of unrolled loops included."""
STATEMENTS_FOR_PROOF = 5_000
"""Nobody reads those rules, and the code of a table has two statements for each of up to 1,000 rows."""
RULES = 100
"""For one function. It is also the longest chain of UNLESS that a rules file may have."""
UNROLLED_ITEMS = 24
"""A loop over a longer table becomes a comprehension, if it can."""
LOGIC_STEPS = 100_000
"""Spent on the conditions of one function. A ladder of a hundred bands needs a fraction of it."""


class Refused(Exception):
    """`line` is in the source, from 1. It is 0 where no one line is at fault. `path` is set for linked code."""

    def __init__(self, reason: str, line: int = 0, path: str = "") -> None:
        self.reason = re.sub(r"(?<=\w)#\d+", "", reason)
        self.line, self.path = line, path
        super().__init__(f"line {line}: {self.reason}" if line else self.reason)


def refuse(at: ast.AST, reason: str) -> Refused:
    return Refused(reason, getattr(at, "lineno", 0))
