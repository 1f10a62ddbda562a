"""Stages 4 and 6 for code that has rules of its own."""

import ast
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from ...core.errors import BlockedError, ForgeError
from ...rules import emit, solver
from ...rules.emit.suite import test_file
from ...rules.evaluate import Evaluator, Undefined
from ...rules.format import rule_text
from ...rules.load import load
from ...rules.model import Module, Operation
from ...rules.values import describe
from ..polish import formatted
from . import scope, stages
from .bench import Function, Question, Trial
from .delta import Delta
from .impact.names import Symbol
from .observed_delta import editable
from .outline import Outline
from .own_rules import OwnRules
from .report import Mark, MarkedRule
from .splicing import spliced, without
from .wording import ValueChange, pick
from .workspace import Changes, Workspace


@dataclass
class Ruled:
    work: Workspace
    own: OwnRules
    symbol: Symbol
    text: str = ""
    """The rules as the request has changed them so far."""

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

    def delta(self, requests: Sequence[str]) -> Delta:
        from ..interview import revise

        work, own, session = self.work, self.own, self.work.session
        declared = _differing(own.old, load(self.text)) if self.text and len(requests) == 1 else [self.symbol.last]
        if not self.text or len(requests) > 1:
            earlier = self.text or own.text
            self.text = session.stage(
                "redraft", [earlier, requests], lambda _: revise(earlier, "", requests[-1], session)
            )
        derived = own.derived(self.text)
        names = _differing(own.old, own.new)
        if narrower := scope.settle(work, [(own.path, name) for name in names if name not in declared], derived):
            return self.delta([*requests, narrower])
        self._mark(derived, names)
        symbols = list(filter(None, map(own.symbol, names)))
        functions = stages.functions(work, symbols)
        home = stages.functions(work, [self.symbol])[0].path
        parts = [part for each in functions for part in editable(work, each.path, each.name)]
        parts += [(home, name) for name in names if not own.symbol(name)]
        lowered, support = self._lowered(names, home)
        questions = [Question(function=each) for each in functions if each.name in _by_name(own.new)]
        shown = [
            f"{each.call} {each.outcome}"
            for name in names
            if name in _by_name(own.new)
            for each in session.report.operation(name).examples
        ]
        return Delta(list(dict.fromkeys(parts)), questions, derived | support, shown[:6], lowered, own, self._covers)

    def _mark(self, derived: Changes, names: Sequence[str]) -> None:
        """A rule changes if the code as it is fails the rule's test."""
        work, own = self.work, self.own
        old = {rule.label: (operation, rule) for operation in own.old.operations for rule in operation.rules}
        failed = stages.tested(work, "new tests on the old code", derived).failed
        work.report.delta = []
        for rule in work.session.report.rules:
            operation, earlier = old.pop(rule.id, (None, None))
            was = rule_text(earlier) if earlier else ""
            red = rule.test in failed or rule.test.partition("::")[0] in failed
            resigned = operation and operation.signature != own.new.operation(rule.operation).signature
            mark: Mark = "PRESERVE" if not red or (resigned and was == rule.text) else "CHANGE" if earlier else "NEW"
            marked = MarkedRule(id=rule.id, function=rule.operation, mark=mark, text=rule.text, test=rule.test)
            work.report.delta.append(marked.model_copy(update={"was": was * (was != rule.text)}))
        gone = (
            MarkedRule(id=label, function=each.name, mark="REMOVE", text=rule_text(rule))
            for label, (each, rule) in old.items()
        )
        work.report.delta += gone
        if all(rule.mark == "PRESERVE" for rule in work.report.delta):
            raise BlockedError("The code already passes the tests of the changed rules.", "Nothing was changed.")
        work.report.delta_checks = [self._solved(name) for name in names if name in _by_name(own.new)]

    def _solved(self, name: str) -> str:
        old, new = self.own.old, self.own.new
        checked = self.work.session.report.operation(name).checked.replace("_", ", ")
        account = f"The solver finds no gap or conflict in the new rules of {name} ({checked})."
        if name in _by_name(old) and old.operation(name).signature == new.operation(name).signature:
            witness = solver.distinguish(new, old, name)
            account += "" if isinstance(witness, str) else f" They differ from the old at {name}({describe(witness)})."
        return account

    def _lowered(self, names: Sequence[str], home: str) -> tuple[Changes, Changes]:
        """The operations' file, if the rules fix their code; and the other files, such as those of types and errors."""
        old, new = (self._package(module) for module in (self.own.old, self.own.new))
        texts = {}
        for path in (
            path for path in new if new[path] != old.get(path) and (path in self.work.project.files or path not in old)
        ):
            before, after = Outline(old.get(path, "")), Outline(new[path])
            differing = [name for name in after.changed_from(before) if name[0] != "<" and "." not in name]
            text = without(self.work.text(path), [name for name in differing if name not in after.parts])
            text = spliced(text, after, {name: name for name in differing if name in after.parts})
            texts[path] = new[path] if self.work.text(path) == old.get(path, "") else text
        fixed = all(
            emit.lower(self.own.new, _by_name(self.own.new)[name]) for name in names if name in _by_name(self.own.new)
        )
        code = self.work.written({home: texts.pop(home)} if home in texts else {})
        return code if fixed else {}, self.work.written(texts, home)

    def _package(self, module: Module) -> dict[str, str]:
        functions = {each.name: source for each in module.operations if (source := emit.lower(module, each))}
        return formatted(emit.package(module, functions), module.name, self.work.session.scratch)

    def _covers(self, function: Function, trial: Trial) -> bool:
        """An input that cannot be read here is left to the crosshair gate, which holds the code to every rule."""
        changed = {rule.id for rule in self.work.report.delta if rule.mark != "PRESERVE"}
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
