"""The conditions that a clause's words allow. Every cue must find its place, or there is none."""

import ast
import re
from dataclasses import dataclass
from itertools import pairwise, product

from . import vocabulary as words
from .clauses import Clause
from .cues import Cue, kind_of, numbers_of
from ..prose import Parameter, parse_expression

_MOST_TESTS = 4
_PIVOTS = ("must", "forbid", "unless")
_OPPOSITE: dict[type, type[ast.cmpop]] = {ast.Lt: ast.GtE, ast.Gt: ast.LtE, ast.Eq: ast.NotEq, ast.In: ast.NotIn}
_OPPOSITE |= {ast.Is: ast.IsNot}
_OPPOSITE |= {second: first for first, second in _OPPOSITE.items()}


@dataclass(frozen=True)
class _Test:
    cue: Cue
    subject: str
    code: str


def conditions(clause: Clause) -> list[str]:
    """The empty text is the default case."""
    tests, negated = clause.all("test"), _negated(clause)
    if negated is None or len(tests) > _MOST_TESTS or not _markers_fit(clause):
        return []
    choices = [[_applied(test, subject, test in negated) for subject in _subjects(clause, test)] for test in tests]
    own = [_whole(clause, list(chosen)) for chosen in product(*choices)]
    return _within(conditions(clause.scope) if clause.scope else [""], own)


def _within(shared: list[str], own: list[str | None]) -> list[str]:
    return [_joined("and", [outer, inner]) for outer in shared for inner in own if inner is not None]


def measure(parameter: Parameter) -> str:
    return parameter.name if kind_of(parameter) == "number" else f"len({parameter.name})"


def _applied(cue: Cue, subject: str, is_negated: bool) -> _Test:
    code = cue.code.replace("{0}", subject)
    return _Test(cue, subject or cue.code.split()[0], _negation(code) if is_negated else code)


def _whole(clause: Clause, tests: list[_Test]) -> str | None:
    """In "members must be at least 18", only what follows "must" is turned round."""
    pivots = clause.all(*_PIVOTS)
    if not pivots:
        return _group(clause, tests)
    if [cue.kind for cue in pivots[1:]] == ["unless"] and pivots[0].kind != "unless":
        return _excused(clause, tests, pivots[0], pivots[1])
    return _pivoted(clause, tests, pivots[0]) if len(pivots) == 1 else None


def _excused(clause: Clause, tests: list[_Test], pivot: Cue, unless: Cue) -> str | None:
    """As in "must be 18, unless accompanied"."""
    broken = _pivoted(clause, [test for test in tests if test.cue.start < unless.start], pivot)
    excuse = _group(clause, [test for test in tests if test.cue.start > unless.start])
    return _joined("and", [broken, _negation(excuse)]) if broken and excuse else None


def _pivoted(clause: Clause, tests: list[_Test], pivot: Cue) -> str | None:
    before = _group(clause, [test for test in tests if test.cue.start < pivot.start])
    after = _group(clause, [test for test in tests if test.cue.start > pivot.start])
    if before is None or not after:
        return None
    return _joined("and", [before, after if pivot.kind == "forbid" else _negation(after)])


def _group(clause: Clause, tests: list[_Test]) -> str | None:
    """An "or" between tests of one input binds tightest. Any other mixture of "and" and "or" is in doubt."""
    runs, joints = [[test.code for test in tests[:1]]], set[str | None]()
    for first, second in pairwise(tests):
        joint = _joint(clause, first, second)
        if joint == "or" and first.subject == second.subject:
            runs[-1].append(second.code)
        else:
            runs.append([second.code])
            joints.add(joint)
    if len(joints) > 1 or None in joints:
        return None
    return _joined(next(iter(joints), "") or "and", [_joined("or", run) for run in runs])


def _joined(joint: str, codes: list[str]) -> str:
    operator = ast.And if joint == "and" else ast.Or
    values: list[ast.expr] = []
    for node in filter(None, map(parse_expression, codes)):
        values += node.values if isinstance(node, ast.BoolOp) and isinstance(node.op, operator) else [node]
    return ast.unparse(ast.BoolOp(operator(), values) if len(values) > 1 else values[0]) if values else ""


def _negation(code: str) -> str:
    match parse_expression(code):
        case ast.BoolOp(operator, values):
            flipped = "or" if isinstance(operator, ast.And) else "and"
            return _joined(flipped, [_negation(ast.unparse(value)) for value in values])
        case ast.Compare(left, [operator], right):
            return ast.unparse(ast.Compare(left, [_OPPOSITE[type(operator)]()], right))
        case ast.UnaryOp(ast.Not(), operand):
            return ast.unparse(operand)
        case _:
            return f"not {code}"


def _markers_fit(clause: Clause) -> bool:
    tests, joints = clause.all("test"), _inner_joints(clause)
    if not tests:
        return not (joints or clause.all("if", "exception", *_PIVOTS) or _hides_a_condition(clause))
    is_late = any(cue.start > tests[0].start for cue in clause.all("default")) and not clause.all("must", "forbid")
    # A joint that is not between two tests joins something that was not understood.
    are_between = all(tests[0].start < cue.start < tests[-1].start for cue in joints)
    return len(joints) < len(tests) and are_between and not is_late


def _inner_joints(clause: Clause) -> list[Cue]:
    """Not those that lead to a limit, or to the error for a broken "must"."""
    endings = clause.all("limit", "error") if clause.all("must", "forbid") else clause.all("limit")
    leads = {"", "is", "it is", "no", "not", "else"}
    return [
        cue
        for cue in clause.all("and", "or")
        if cue.start and not any(cue.end <= end.start and clause.between(cue, end) in leads for end in endings)
    ]


def _hides_a_condition(clause: Clause) -> bool:
    """As "seniors pay 5" and "5 on Sundays" do, where no input says who is a senior or what day it is."""
    if clause.all("default"):
        return False
    text = clause.text.lower()
    for cue in reversed(clause.cues):
        text = text[: cue.start] + " " + text[cue.end :]
    own = "|".join(clause.signature.name.split("_"))
    text = re.sub(rf"\b(?:{own})\b|\bfor\s+(?:every\w+|all\b|\W*$)", "", text)
    return bool(re.search(rf"\b(?:for|on|during|with|at)\b|{words.UNSTATED_GROUP}", text))


def _negated(clause: Clause) -> set[Cue] | None:
    """The tests that a "not" turns round. None if a "not" belongs to no test."""
    negated: set[Cue] = set()
    pending = False
    for cue in clause.all("test", "not", "value", "error", "and", "or"):
        if cue.kind == "not":
            pending = not pending
        elif pending and cue.kind != "test":
            return None
        elif pending:
            negated.add(cue)
            pending = False
    return None if pending else negated


def _subjects(clause: Clause, test: Cue) -> list[str]:
    """What a test may be about: the input named nearest to it, or else any input of a fitting type."""
    if not test.about:
        return [""]
    operands = {operand for _, operand in test.bounds}
    fitting = [
        each.name for each in clause.signature.parameters if _fits(each, test.about) and each.name not in operands
    ]
    names = _named_subjects(clause, test, fitting) or _unnamed_subjects(clause, fitting)
    return [measure(clause.parameter(name)) if test.about == "measure" else name for name in dict.fromkeys(names)]


def _named_subjects(clause: Clause, test: Cue, fitting: list[str]) -> list[str]:
    named = [cue for cue in clause.all("name") if cue.code in fitting and cue not in clause.formula]
    if nearest := _nearest(clause, test, named):
        return [cue.code for cue in nearest]
    return _left_over(clause, test, named, fitting) or [cue.code for cue in named]


def _left_over(clause: Clause, test: Cue, named: list[Cue], fitting: list[str]) -> list[str]:
    """In "between 18 and 65 and weighs over 50" the one name is the second test's, so the first is about the other."""
    others = (_nearest(clause, each, named) for each in clause.all("test") if each.start > test.start)
    taken = {cue.code for found in others for cue in found if "and" in clause.between(test, cue).split()}
    left = [name for name in fitting if name not in taken]
    return left if taken and len(left) == 1 else []


def _nearest(clause: Clause, test: Cue, named: list[Cue]) -> list[Cue]:
    touching = [cue for cue in named if cue.end > test.start and not clause.between(test, cue)]
    return touching[:1] or [cue for cue in named if cue.start < test.start][-1:]


def _unnamed_subjects(clause: Clause, fitting: list[str]) -> list[str]:
    names = [name for name in fitting if name in numbers_of(clause.signature)] or fitting
    # "Negative ones are an error" is about all of them, or about some.
    return [] if len(names) > 1 and clause.all("error", "must", "forbid") else names


def _fits(parameter: Parameter, about: str) -> bool:
    if about == "optional":
        return "None" in parameter.annotation
    kinds = {"measure": {"number", "text", "collection"}, "sized": {"text", "collection"}}.get(about, {about})
    return kind_of(parameter) in kinds and not (about == "measure" and "Literal" in parameter.annotation)


def _joint(clause: Clause, first: _Test, second: _Test) -> str | None:
    """None where "and" may list two groups or describe one, or where "not" may span an "or"."""
    said = {cue.kind for cue in clause.all("and", "or", "break") if first.cue.start < cue.start < second.cue.start}
    same_input = first.subject == second.subject
    if "or" in said:
        return None if clause.all("not") else "or"
    if said == {"break"} and same_input:
        return None
    if "and" not in said or clause.all("if", "must"):
        return "and"
    return _listed(first.cue, second.cue) if same_input else _described(clause, first.cue, second.cue)


def _listed(first: Cue, second: Cue) -> str | None:
    """Two tests of one input with "and" between them: the ends of a range, what lies beyond them, or two values."""
    if all(" == " in test.code and " % " not in test.code for test in (first, second)):
        return "or"
    ends = {operator[0]: operand for operator, operand in first.bounds + second.bounds}
    if len(first.bounds + second.bounds) != 2 or set(ends) != {"<", ">"}:
        return None
    try:
        return "and" if float(ends[">"]) < float(ends["<"]) else "or"
    except ValueError:
        return None


def _described(clause: Clause, first: Cue, second: Cue) -> str | None:
    """ "Students and children under 12" are two groups. With no new noun after "and", both tests describe one."""
    link = clause.between(first, second)
    are_bounds = first.bounds and second.bounds and link == "and"
    if are_bounds or re.search(r"\b(?:and|but) (?:with|has|have|is|are|who|aged)\b", link):
        return "and"
    return "or" if link.startswith("and") and _lists_groups(clause, first, second) else None


def _lists_groups(clause: Clause, first: Cue, second: Cue) -> bool:
    is_subject = not clause.formula or second.start < clause.formula[0].start
    beside = [first, second] if clause.between(first, second) == "and" else [first]
    return is_subject and any(not test.about and clause.words_of(test).endswith("s") for test in beside)
