"""The delta of code that has rules of its own."""

import ast
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Self

from ....core.errors import BlockedError, ForgeError
from ....project.differential import Function, Question, Trial
from ....project.index.names import Symbol
from ....project.outline import Outline
from ....rules import emit
from ....rules.diff import diff_operation
from ....rules.emit.checks.suite import test_file
from ....rules.evaluate import Evaluator, Undefined
from ....rules.format import rule_text
from ....rules.load import load
from ....rules.model import Module, Operation
from ...coder.splice import patched
from ...formatters import formatted
from ...results import MarkedDelta, MarkedRule, RuleReport
from ...stages.approve import approve
from ...stages.impact import functions
from ...stages.own_rules import OwnRules
from ...stages.request.matching import ValueChange, pick
from ...stages.run_tests import run_suite
from ...stages.scope import widening
from ...workspace import Changes, Workspace
from . import reach
from .delta import Delta
from .observed_delta import editable
from .propose_rules import has_rules


@dataclass
class DeclaredRules:
    work: Workspace
    own: OwnRules
    symbol: Symbol
    text: str = ""
    """The rules as the request has changed them so far."""
    is_revised: bool = False
    """By a model."""

    @classmethod
    def for_value(cls, work: Workspace, request: str) -> Self | None:
        change, owners = ValueChange.read(request), {own.path: own for own in OwnRules.all(work)}
        if not change or not (spots := [spot for own in owners.values() for spot in own.spots(change)]):
            return None
        chosen = pick(work, change, spots)
        own = owners[chosen[0].path]
        text = own.with_value(change, chosen, request)
        names = [chosen[0].owner] if chosen[0].owner else _differing(own.old, load(text))
        symbol = own.symbol(names[0]) if names else None
        return cls(work, own, symbol, text) if symbol else None

    @classmethod
    def for_given(cls, work: Workspace) -> Self | None:
        if (text := work.session.job.rules) is None:
            return None
        own, new = OwnRules.replaced_by(work, text)
        names = [*_differing(own.old, new), *_by_name(own.old)]
        if not (symbol := next(filter(None, map(own.symbol, names)), None)):
            raise BlockedError(f"No function of {own.path} is in the project.", "Build it with `forge compile`.")
        return cls(work, own, symbol, text)

    def delta(self, requests: Sequence[str]) -> Delta:
        work, declared = self.work, self._redraft(requests)
        own, derived = self.own.derive(self.text)
        self.own, names = own, _differing(own.old, own.new)
        beyond = [(own.path, name) for name in names if name not in declared]
        if narrower := approve(work.session, widening(work, beyond, derived)):
            return self.delta([*requests, narrower])
        kept = [name for name in names if name in _by_name(own.new)]
        marked = MarkedDelta(self._mark_all(derived), list(chain.from_iterable(map(self._solve, kept))))
        changed = {rule.id for rule in marked.delta if rule.mark != "PRESERVE"}
        home = functions(work, [self.symbol])[0].path
        subjects = functions(work, filter(None, map(own.symbol, kept)))
        lowered, support = self._lower(kept, home)
        return Delta(
            marked,
            self._parts(subjects, kept, home),
            [Question(function=each) for each in subjects],
            derived | support,
            self._examples(kept, changed),
            lowered,
            own,
            doubt=self._doubt(requests[-1]),
            covers=partial(self._covers, changed),
        )

    def _doubt(self, request: str) -> str:
        """Whether a model's new rules may say more than the request does."""
        old, new, name = self.own.old, self.own.new, self.symbol.last
        if not self.is_revised or has_rules(request) or not all(name in _by_name(each) for each in (old, new)):
            return ""
        return self.work.session.remember(
            "reach of the rules", [self.text, request], lambda: reach.doubt_of_rules(old, new, name, request)
        )

    def _redraft(self, requests: Sequence[str]) -> list[str]:
        """Brings the text up to the latest request. Returns the operations that it is meant to change."""
        from ...interview import revise

        if self.text and len(requests) == 1:
            return _differing(self.own.old, load(self.text))
        earlier, session = self.text or self.own.text, self.work.session
        self.text = session.stage("redraft", [earlier, requests], lambda _: revise(earlier, "", requests[-1], session))
        self.is_revised = True
        return [self.symbol.last]

    def _parts(self, subjects: Sequence[Function], names: Sequence[str], home: str) -> list[tuple[str, str]]:
        parts = [part for each in subjects for part in editable(self.work, each.path, each.name)]
        return list(dict.fromkeys([*parts, *((home, name) for name in names if not self.own.symbol(name))]))

    def _examples(self, names: Sequence[str], changed: set[str]) -> list[str]:
        examples = (each for name in names for each in self.own.checked.operation(name).examples)
        return [f"{each.call} {each.outcome}" for each in examples if changed.intersection(each.rules)][:3]

    def _mark_all(self, derived: Changes) -> list[MarkedRule]:
        failed = run_suite(self.work, "new tests on the old code", derived).failed
        marked = [*(self._mark(rule, failed) for rule in self.own.checked.rules), *self.own.removed()]
        if all(rule.mark == "PRESERVE" for rule in marked):
            raise BlockedError("The code already passes the tests of the changed rules.", "Nothing was changed.")
        return marked

    def _mark(self, rule: RuleReport, failed: Collection[str]) -> MarkedRule:
        """A rule changes if the code as it is fails the rule's test. Under a new signature, the text decides."""
        old = _by_name(self.own.old).get(rule.operation)
        was = next((rule_text(each) for each in getattr(old, "rules", ()) if each.label == rule.id), "")
        if old and old.signature != self.own.new.operation(old.name).signature and was == rule.text:
            return MarkedRule.of(rule, was, is_changed=False, is_tested=False)
        return MarkedRule.of(rule, was, is_changed=rule.is_among(failed), is_tested=True)

    def _solve(self, name: str) -> Iterator[str]:
        checked = self.own.checked.operation(name).checked.replace("_", ", ")
        yield f"The solver finds no gap or conflict in the new rules of {name} ({checked})."
        found = diff_operation(self.own.old, self.own.new, name)
        if found.status == "same":
            yield f"The new rules of {name} are proved to give what the old ones do."
        yield from (f"{each.extent}, the outcome changes: {each.change(name)}" for each in found.ranges)
        yield from found.remarks()

    def _lower(self, names: Sequence[str], home: str) -> tuple[Changes, Changes]:
        """The operations' file, if the rules fix their code; and the other files, such as those of types and errors."""
        old, new = self._package(self.own.old), self._package(self.own.new)
        present = [path for path in new if path in self.work.project.files or path not in old]
        texts = {path: patched(self.work.text(path), old.get(path, ""), new[path]) for path in present}
        code = self.work.written({home: texts.pop(home)} if home in texts else {})
        fixed = all(emit.lower(self.own.new, self.own.new.operation(name)) for name in names)
        return code if fixed else {}, self.work.written(texts, home)

    def _package(self, module: Module) -> dict[str, str]:
        functions = {each.name: source for each in module.operations if (source := emit.lower(module, each))}
        package = emit.package(module, functions, guarded=self.own.guarded)
        return formatted(package, module.name, self.work.session.scratch)

    def _covers(self, changed: set[str], function: Function, trial: Trial) -> bool:
        """An input that cannot be read here is left to the crosshair gate, which holds the code to every rule."""
        with suppress(ValueError, SyntaxError, LookupError, TypeError, Undefined, ForgeError):
            arguments = {name: ast.literal_eval(text) for name, text in {**trial.defaults, **trial.arguments}.items()}
            decisions = [
                Evaluator(each).decide(each.operation(function.name), arguments)
                for each in (self.own.old, self.own.new)
            ]
            return not decisions[1].rules or any(rule.label in changed for each in decisions for rule in each.rules)
        return True


def _by_name(module: Module) -> dict[str, Operation]:
    return {operation.name: operation for operation in module.operations}


def _differing(old: Module, new: Module) -> list[str]:
    """The operations whose compiled tests differ: through their own rules, or through a LET that they use."""
    before, after = (
        {each.name: Outline(test_file(module, each, {})) for each in module.operations} for module in (old, new)
    )
    return [
        name
        for name in before | after
        if name not in before or name not in after or after[name].changed_from(before[name])
    ]
