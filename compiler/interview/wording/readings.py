"""The conditions and outcomes that a clause's words allow.

Every cue must find its place. Where one does not, there is no reading, and the user is asked.
"""

import ast
import re
from dataclasses import dataclass
from itertools import pairwise, product

from . import vocabulary as words
from .clauses import Clause
from .cues import Cue, comparison, kind_of
from .prose import Parameter, parse_expression

_SHAPE = re.compile(r"f?v(?:of?v)*")
_LETTERS = {"value": "v", "name": "v", "operator": "o", "function": "f"}
_MOST_TESTS = 4


@dataclass(frozen=True)
class Reading:
    condition: str
    """Empty for the default."""
    outcome: str
    """`return` and an expression, or `raise` and an error."""

    def __str__(self) -> str:
        return f"if {self.condition}: {self.outcome}" if self.condition else self.outcome

    def rule(self) -> str:
        verb, _, subject = self.outcome.partition(" ")
        tight = subject if isinstance(parse_expression(subject), _BINDS_TIGHTER_THAN_EQUALS) else f"({subject})"
        then = (
            f"RAISES {subject}" if verb == "raise" else "result is None" if subject == "None" else f"result == {tight}"
        )
        return f"IF {self.condition} THEN {then}" if self.condition else f"OTHERWISE {then}"


_BINDS_TIGHTER_THAN_EQUALS = (ast.Constant, ast.Name, ast.BinOp, ast.Call, ast.Subscript, ast.List)


def readings(clause: Clause) -> list[Reading]:
    if clause.all("warning") or len(clause.all("test")) > _MOST_TESTS:
        return []
    found = (Reading(*pair) for pair in product(_conditions(clause), _outcomes(clause)))
    return [reading for reading in found if _uses_every_name(clause, reading)]


def normal(expression: str) -> str:
    node = parse_expression(expression)
    return ast.unparse(node) if node else expression


def mixes_units(text: str) -> bool:
    spaced = text.replace("_", " ")
    return any(
        sum(bool(re.search(rf"(?<![a-z.])(?:{unit})(?![a-z.]\w|[a-z])", spaced, re.IGNORECASE)) for unit in family) > 1
        for family in words.UNITS
    )


def _uses_every_name(clause: Clause, reading: Reading) -> bool:
    return {cue.code for cue in clause.all("name")} <= set(re.findall(r"\w+", str(reading)))


def _outcomes(clause: Clause) -> list[str]:
    spare = [cue for cue in clause.all("value", "operator", "function") if cue not in clause.formula]
    if spare:
        return []
    if clause.all("error", "must"):
        named = re.search(r"\b[A-Z]\w+Error\b", clause.text)
        is_clear = all(cue.kind == "name" for cue in clause.formula) and clause.all("test", "default")
        return [f"raise {named[0] if named else 'ValueError'}"] if is_clear else []
    if not clause.formula or not clause.leads_to(clause.formula[0]) or _has_trailing_limit(clause):
        return []
    return [f"return {normal(formula)}" for formula in _formulas(clause)]


def _has_trailing_limit(clause: Clause) -> bool:
    """In "2 per day, up to 20" and "2 per day over 3" the bound is part of the sum, not a condition."""
    trailing = [cue for cue in clause.all("test") if cue.start > clause.formula[-1].start and cue.bounds]
    is_constant = [cue.kind for cue in clause.formula] == ["value"]
    return bool(trailing) and not is_constant and not clause.all("if")


def _formulas(clause: Clause) -> list[str]:
    run = clause.formula
    # "2 per km" need not use the input's name for what is counted.
    if run[-1].code == "per":
        counted = [each.name for each in clause.signature.parameters if kind_of(each) == "number"]
        fits = len(counted) == 1 and re.fullmatch(
            r" [a-z]+(?:\W*| (?:if|when|otherwise).*)", clause.text[run[-1].end :]
        )
        run = [*run, Cue("name", run[-1].end, run[-1].end, counted[0])] if fits else run
    if not _SHAPE.fullmatch("".join(_LETTERS[cue.kind] for cue in run)) or _is_per_number(run):
        return []
    return [_spelt(clause, run)]


def _is_per_number(run: list[Cue]) -> bool:
    return any(first.code == "per" and second.kind != "name" for first, second in pairwise(run))


def _spelt(clause: Clause, run: list[Cue]) -> str:
    pieces, template = [], "{0}"
    for cue in run:
        if cue.kind == "function":
            template = f"({cue.code})"
        elif cue.kind == "operator":
            pieces.append({"per": "*", "%": "*"}.get(cue.code, cue.code))
            template = "{0} / 100" if cue.code == "%" else "{0}"
        else:
            is_counted = cue.kind == "name" and len(run) > 1
            pieces.append(template.format(_measure(clause.parameter(cue.code)) if is_counted else cue.code))
    return " ".join(pieces)


def _measure(parameter: Parameter) -> str:
    return parameter.name if kind_of(parameter) == "number" else f"len({parameter.name})"


def _conditions(clause: Clause) -> list[str]:
    tests = _signed_tests(clause)
    if tests is None or not _markers_fit(clause):
        return []
    if not tests:
        return [""]
    choices = [[test.code.replace("{0}", subject) for subject in _subjects(clause, test)] for test in tests]
    joined = (_joined(clause, tests, chosen) for chosen in product(*choices))
    return [normal(condition) for condition in joined if condition]


def _markers_fit(clause: Clause) -> bool:
    tests = clause.all("test")
    inner = [cue for cue in clause.all("and", "or") if cue.start > 0]
    if not tests:
        return not (inner or clause.all("if") or re.search(r"\b(?:for|on|during|with|at)\b", _unmarked(clause)))
    # A joint that is not between two tests joins something that was not understood.
    late_default = any(cue.start > tests[0].start for cue in clause.all("default")) and not clause.all("must")
    return (
        not late_default
        and len(inner) < len(tests)
        and all(tests[0].start < cue.start < tests[-1].start for cue in inner)
    )


def _unmarked(clause: Clause) -> str:
    return "" if clause.all("default") else re.sub(r"for (?:each|every|free)", "", clause.text.lower())


def _signed_tests(clause: Clause) -> list[Cue] | None:
    """The tests, each turned round by a "not" before it and by a "must". None if a "not" belongs to no test."""
    tests: list[Cue] = []
    negated = False
    for cue in clause.all("test", "not", "value", "error", "and", "or"):
        if cue.kind == "not":
            negated = not negated
        elif cue.kind == "test":
            tests.append(_negation(cue) if negated != _is_required(clause) else cue)
            negated = False
        elif negated:
            return None
    return None if negated else tests


def _is_required(clause: Clause) -> bool:
    """After "must", the error is raised where the tests fail. After "must not", where they hold."""
    return any(not re.search("not|n't", clause.text[cue.start : cue.end]) for cue in clause.all("must"))


def _negation(test: Cue) -> Cue:
    bounds = [(words.OPPOSITE[operator], operand) for operator, operand in test.bounds]
    if bounds:
        code = comparison(0, 0, *bounds).code.replace(" and ", " or ")
    else:
        code = test.code.replace(" == ", " != ") if " == " in test.code else f"not {test.code}"
    return Cue("test", test.start, test.end, code, test.about, tuple(bounds))


def _subjects(clause: Clause, test: Cue) -> list[str]:
    """What a test may be about: the input named nearest to it, or else any input of a fitting type."""
    if not test.about:
        return [""]
    operands = {operand for _, operand in test.bounds}
    fitting = {
        each.name: each for each in clause.signature.parameters if _fits(each, test.about) and each.name not in operands
    }
    names = _named_subjects(clause, test, set(fitting)) or _unnamed_subjects(clause, fitting)
    return [_measure(fitting[name]) if test.about == "measure" else name for name in names]


def _named_subjects(clause: Clause, test: Cue, fitting: set[str]) -> list[str]:
    named = [cue for cue in clause.all("name") if cue.code in fitting and cue not in clause.formula]
    touching = [cue for cue in named if cue.end > test.start and not clause.text[test.end : cue.start].strip()]
    return [cue.code for cue in touching[:1] or [cue for cue in named if cue.start < test.start][-1:] or named]


def _unnamed_subjects(clause: Clause, fitting: dict[str, Parameter]) -> list[str]:
    numbers = [name for name, each in fitting.items() if kind_of(each) == "number"]
    names = numbers or list(fitting)
    # "Negative values are an error" is about all of them, or about some.
    return [] if len(names) > 1 and clause.all("error", "must") else names


def _fits(parameter: Parameter, about: str) -> bool:
    if about == "optional":
        return "None" in parameter.annotation
    kinds = {"measure": {"number", "text", "collection"}, "sized": {"text", "collection"}}.get(about, {about})
    return kind_of(parameter) in kinds and not (about == "measure" and "Literal" in parameter.annotation)


def _joined(clause: Clause, tests: list[Cue], codes: tuple[str, ...]) -> str | None:
    joints = {_joint(clause, first, second) for first, second in pairwise(zip(tests, codes, strict=True))} or {"and"}
    if len(joints) > 1 or None in joints:
        return None
    joint = str(joints.pop())
    if _is_required(clause):
        joint = "or" if joint == "and" else "and"
    return f" {joint} ".join(f"({code})" if " or " in code and joint == "and" else code for code in codes)


def _joint(clause: Clause, first: tuple[Cue, str], second: tuple[Cue, str]) -> str | None:
    """None where "and" may list two groups, as in "students and people over 65", or "not" may span an "or"."""
    said = {cue.kind for cue in clause.all("and", "or", "break") if first[0].start < cue.start < second[0].start}
    same_input = first[1].split()[0] == second[1].split()[0]
    if "or" in said:
        return None if clause.all("not") else "or"
    if said == {"break"} and same_input:
        return None
    if "and" not in said or clause.all("if", "must"):
        return "and"
    return _listed(first[0], second[0]) if same_input else _described(clause, first[0], second[0])


def _listed(first: Cue, second: Cue) -> str | None:
    """Two tests of one input with "and" between them: both ends of a range, or two of its values."""
    operators = [operator[0] for operator, _ in first.bounds + second.bounds]
    if operators == [">", "<"]:
        return "and"
    return "or" if all(" == " in test.code and " % " not in test.code for test in (first, second)) else None


def _described(clause: Clause, first: Cue, second: Cue) -> str | None:
    """Two bounds describe one thing if no new noun comes between "and" and the second."""
    runs_on = re.search(r"\b(?:and|but) (?:with |has |have |is |are )?$", clause.text[: second.start])
    return "and" if first.bounds and runs_on else None
