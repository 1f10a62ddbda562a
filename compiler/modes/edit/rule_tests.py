"""One plain test for each observed rule, on inputs that it was seen to speak of."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, islice
from pathlib import PurePosixPath

from ....project.differential import Claim, Function, Trial
from ....project.guest.differential.records import Observation
from ....project.index.names import Symbol
from ....sandbox.guest.source import names_in, parse_expression
from ...formatters import formatted
from ...results import MarkedRule
from ...stages.request.target import Target
from ...workspace import Changes, Workspace
from .infer_rules import inlined
from .secret_values import ANY, Spelling

_INPUTS = 8
_CONSTRUCTOR = ".__init__"


@dataclass
class Case:
    rule: MarkedRule
    function: Function | None = None
    claim: Claim | None = None
    trials: list[Trial] = field(default_factory=list)
    version: str = ""
    """Whose results the test expects. With none, it states the claim itself."""


def test_file(work: Workspace, target: Target, cases: Sequence[Case], covering: Sequence[str]) -> Changes:
    """Notes each rule's test. A rule has none if its inputs cannot be written as Python."""
    title = f'"""One test for each rule of `{target.symbol}`, as observed when it was last edited."""'
    path, imports, blocks = _path(work, target, title, covering), {"import pytest"}, []
    for case in cases:
        if case.function and _is_plain_call(work, case.function) and (body := _body(work, case, case.function, cases)):
            name = f"test_{case.rule.id.lower()}"
            case.rule = case.rule.model_copy(update={"test": f"{path}::{name}"})
            blocks.append(
                f"def {name}():\n    {work.session.journal.mask.erase(case.rule.text)!r}\n    " + "\n    ".join(body)
            )
            own = work.codebase.index.scopes[Symbol(case.function.module)][0].names
            imports |= {
                f"from {case.function.module} import {each}" for each in names_in(ast.parse(blocks[-1])) & {*own}
            }
    if not blocks:
        return {}
    if ANY in "".join(blocks):
        imports.add("from unittest import mock")
    text = "\n\n".join([title, "\n".join(sorted(imports)), *blocks]) + "\n"
    package = target.symbol.module.partition(".")[0]
    return work.written(formatted({path: text}, package, work.session.scratch), target.path)


def _path(work: Workspace, target: Target, title: str, covering: Sequence[str]) -> str:
    """Beside the tests that cover the target. The file of an earlier edit of it is replaced."""
    beside = min(work.project.tests, key=lambda path: path not in " ".join(covering), default="tests/_")
    stem = f"test_{target.symbol.name.replace('.', '_').strip('_').lower()}_rules"
    paths = (str(PurePosixPath(beside).with_name(f"{stem}{number}.py")) for number in chain([""], count(2)))
    return next(path for path in paths if work.read(path) is None or title in work.text(path))


def is_testable(work: Workspace, function: Function, trials: Sequence[Trial]) -> bool:
    """Whether a test could make some call of it, and state what a call returns."""
    written = [trial.outcomes["old"] for trial in trials if all(_arguments(function, trial).values())]
    returned = [each.source for each in written if not each.error]
    return _is_plain_call(work, function) and bool(written) and (not returned or any(returned))


def _arguments(function: Function, trial: Trial) -> dict[str, str]:
    """A constructor is called through its class, which makes the first."""
    return dict(islice(trial.arguments.items(), int(function.name.endswith(_CONSTRUCTOR)), None))


def _is_plain_call(work: Workspace, function: Function) -> bool:
    node = work.outline(function.path).definition(function.name)
    special = (
        node.args.posonlyargs or node.args.vararg or node.args.kwarg or ("." in function.name and node.decorator_list)
    )
    lazy = isinstance(node, ast.AsyncFunctionDef) or any(
        isinstance(each, ast.Yield | ast.YieldFrom) for each in ast.walk(node)
    )
    return not (special or lazy) and all(map(str.isidentifier, function.module.split(".")))


def _body(work: Workspace, case: Case, function: Function, cases: Sequence[Case]) -> list[str]:
    """No secret is copied into it. An old rule ends where a new one begins, so it is tried at those bounds too."""
    claims = [case.claim, *(each.claim for each in cases if not each.version)]
    spelling = Spelling(work.session.journal.mask, work.outline(function.path).constants())
    writable = [trial for trial in map(spelling.trial, case.trials) if all(_arguments(function, trial).values())]
    by_crosshair = [trial for trial in writable if trial.origin == "path"]
    spread = [*writable[:2], *_at_bounds(claims, writable), *by_crosshair, *writable[-1:]]
    checks = dict.fromkeys(spelling.check(_check(case, function, trial)) for trial in spread)
    return [line for check in islice(filter(None, checks), _INPUTS) for line in check]


def _at_bounds(claims: Sequence[Claim | None], trials: list[Trial]) -> Iterator[Trial]:
    by_value = {value.removesuffix(".0"): trial for trial in trials[::-1] for value in trial.arguments.values()}
    for bound in map(int, re.findall(r"(?<![\w.])\d+", " ".join(claim.when for claim in claims if claim))):
        yield from (by_value[str(near)] for near in (bound, bound - 1, bound + 1) if str(near) in by_value)


def _check(case: Case, function: Function, trial: Trial) -> list[str]:
    arguments = ", ".join(f"{name}={value}" for name, value in _arguments(function, trial).items())
    call, is_constructor = (
        f"{function.name.removesuffix(_CONSTRUCTOR)}({arguments})",
        function.name.endswith(_CONSTRUCTOR),
    )
    if case.claim and not case.version:
        return _raising(case.claim.raises, call) or ([] if is_constructor else _stated(case.claim, call, trial))
    outcome = trial.outcomes[case.version]
    return (_raising(outcome.error, call) or [call]) if is_constructor else _observed(outcome, call)


def _observed(outcome: Observation, call: str) -> list[str]:
    if outcome.source == ANY:
        return [f"assert type({call}).__name__ == {outcome.kind!r}"]
    compared = "is" if outcome.source in ("None", "True", "False") else "=="
    return _raising(outcome.error, call) or ([f"assert {call} {compared} {outcome.source}"] if outcome.source else [])


def _raising(error: str, call: str) -> list[str]:
    return [f"with pytest.raises({error}):", f"    {call}"] if error else []


def _stated(claim: Claim, call: str, trial: Trial) -> list[str]:
    then = parse_expression(claim.then)
    values = {**trial.defaults, **trial.arguments, "before": trial.outcomes["old"].source, "result": call}
    used = names_in(then) & {*values}
    if not all(map(values.get, used)):
        return []
    return [f"assert {ast.unparse(inlined(then, {name: ast.parse(values[name], mode='eval').body for name in used}))}"]
