"""A `match` statement as assignments and `if`s."""

import ast

from . import terms
from .refusal import refuse

Captures = list[ast.stmt]


def without_match(statement: ast.Match) -> list[ast.stmt]:
    subject, setup = _hold(statement.subject)
    rest: list[ast.stmt] = []
    for case in reversed(statement.cases):
        rest = [_place(each, case.pattern) for each in _case(case, subject, rest)]
    return [*(_place(each, statement) for each in setup), *rest]


def _place(statement: ast.stmt, at: ast.AST) -> ast.stmt:
    return ast.fix_missing_locations(statement if hasattr(statement, "lineno") else ast.copy_location(statement, at))


def _hold(subject: ast.expr) -> tuple[ast.expr, list[ast.stmt]]:
    """The subject is evaluated once, into variables that no source can name."""
    if isinstance(subject, ast.Tuple):
        held = [_hold(item) for item in subject.elts]
        return ast.Tuple([item for item, _ in held], ast.Load()), [step for _, steps in held for step in steps]
    name = f"subject@{subject.lineno}:{subject.col_offset}"
    return terms.name(name), [_assign(name, subject)]


def _assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def _case(case: ast.match_case, subject: ast.expr, rest: list[ast.stmt]) -> list[ast.stmt]:
    tests, captures = _pattern(case.pattern, subject)
    if tests and captures:  # They stay bound where the guard then fails.
        captures = [ast.If(terms.conjunction(tests), captures, [])]
    tests = [*tests, case.guard] if case.guard else tests
    return [*captures, ast.If(terms.conjunction(tests), case.body, rest)] if tests else [*captures, *case.body]


def _pattern(pattern: ast.pattern, subject: ast.expr) -> tuple[list[ast.expr], Captures]:
    match pattern:
        case ast.MatchValue(value):
            return [ast.copy_location(terms.compare(subject, ast.Eq(), value), pattern)], []
        case ast.MatchSingleton(value):
            return [ast.copy_location(terms.compare(subject, ast.Is(), ast.Constant(value)), pattern)], []
        case ast.MatchAs(inner, name):
            tests, captures = _pattern(inner, subject) if inner else ([], [])
            return tests, [*captures, _assign(name, subject)] if name else captures
        case ast.MatchOr(patterns):
            return [_alternatives(patterns, subject)], []
        case ast.MatchSequence(patterns) if isinstance(subject, ast.Tuple) and len(patterns) == len(subject.elts):
            return _sequence(patterns, subject.elts)
    raise refuse(pattern, "Rules cannot express this pattern; match constants, or write `if` and `elif`.")


def _sequence(patterns: list[ast.pattern], subjects: list[ast.expr]) -> tuple[list[ast.expr], Captures]:
    found = [*map(_pattern, patterns, subjects)]
    return [test for tests, _ in found for test in tests], [step for _, steps in found for step in steps]


def _alternatives(patterns: list[ast.pattern], subject: ast.expr) -> ast.expr:
    found = [_pattern(each, subject) for each in patterns]
    if any(captures for _, captures in found):
        raise refuse(patterns[0], "Rules cannot bind a name in a pattern with `|`; write one case for each.")
    return terms.disjunction([terms.conjunction(tests) for tests, _ in found])
