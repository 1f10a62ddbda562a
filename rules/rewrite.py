"""Rules text that loads, and edits to it that leave every other line as its writer had it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from .format import expression_text, format_rules, quoted, rule_text
from .load import load
from .model import Let, Operation, Rule
from .syntax.lines import split_statements
from .syntax.parser import parse
from .syntax.tokens import tokenize

_PLACES = ("error", "if", "otherwise", "always", "example")


@dataclass(frozen=True)
class NewRule:
    """A rule that has no label yet."""

    body: str
    because: str

    def line(self, label: str) -> str:
        return f"  {label}: {self.body}" + (f" BECAUSE {quoted(self.because)}" if self.because else "")

    @property
    def place(self) -> int:
        """Where in its operation a reader expects it."""
        kind = self.body.split()[0].lower()
        return _PLACES.index("error" if kind == "if" and re.search(r"\bTHEN RAISES\b", self.body, re.I) else kind)


class Draft:
    """Making one, and so every edit, raises RulesError if the text does not load."""

    def __init__(self, text: str) -> None:
        self.text = format_rules(text.removeprefix("\ufeff").replace("\r\n", "\n"))
        self.module = load(self.text)

    def rules(self) -> Iterator[tuple[Operation, Rule]]:
        return ((operation, rule) for operation in self.module.operations for rule in operation.rules)

    def outline(self) -> str:
        """The statements that declare the module, its types, its errors and its operations."""
        lines = self.text.split("\n")
        heads = {"MODULE", "TYPE", "RECORD", "ERROR", "OPERATION"}
        kept = [each for each in split_statements(tokenize(self.text)) if each[0].text in heads]
        return "\n".join(line for each in kept for line in lines[each[0].line - 1 : each[-1].line])

    def find(self, label: str) -> Rule | None:
        return next((rule for _, rule in self.rules() if rule.label.lower() == label.lower()), None)

    def next_label(self) -> str:
        """Above every number in use, so that a label does not pass from one rule to another."""
        numbers = [int(rule.label[1:]) for _, rule in self.rules() if re.fullmatch(r"[Rr]\d+", rule.label)]
        return f"R{max(numbers, default=0) + 1}"

    def add(self, operation_name: str, statement: NewRule, label: str = "") -> Self:
        operation = self.module.operation(operation_name)
        later = [rule for rule in operation.rules if NewRule(rule_text(rule), "").place > statement.place]
        last = max(each.line for each in [operation, *operation.rules])
        at = self._start(operation, later[0]) - 1 if later else self._last_line(last)
        return self._splice(at, at, [statement.line(label or self.next_label())])

    def rewrite(self, rule: Rule, statement: NewRule) -> Self:
        draft = self if rule.call else self._without_table(rule.label)
        line = draft._rule(rule.label).line
        return draft._splice(line - 1, draft._last_line(line), [statement.line(rule.label)])

    def describe(self, operation_name: str, doc: str) -> Self:
        operation = self.module.operation(operation_name)
        line = f"OPERATION {operation.signature} {quoted(doc)}"
        return self._splice(operation.line - 1, self._last_line(operation.line), [line])

    def assuming(self, operation_name: str, conditions: Sequence[str]) -> Self:
        at = self._last_line(self.module.operation(operation_name).line)
        return self._splice(at, at, [f"  ASSUME {each}" for each in conditions])

    def substitute(self, parts: Sequence[Let | Rule], lines: list[str]) -> Self:
        """`lines` stand where the first of `parts` did, and the others go."""
        gone = {at for each in parts for at in range(each.line - 1, self._last_line(each.line))}
        kept = [line for at, line in enumerate(self.text.split("\n")) if at not in gone]
        return type(self)("\n".join([*kept[: min(gone)], *lines, *kept[min(gone) :]]))

    def explain(self, label: str, because: str) -> Self:
        rule = self._rule(label)
        return self.rewrite(rule, NewRule(rule_text(rule), because))

    def drop(self, label: str) -> Self:
        """A rule that yielded to this one goes on yielding to those that this one yielded to."""
        draft, above = self if self._rule(label).call else self._without_table(label), self._rule(label).unless
        for _, rule in self.rules():
            if label in rule.unless:
                unless = dict.fromkeys(other for other in (*above, *rule.unless) if other != label)
                draft = draft._set_unless(rule.label, tuple(unless), "")
        line = draft._rule(label).line
        return draft._splice(line - 1, draft._last_line(line), [])

    def renumber(self) -> Self:
        """For rules that nobody has seen yet."""
        labels = {rule.label: f"R{number}" for number, (_, rule) in enumerate(self.rules(), 1)}
        lines = self.text.split("\n")
        for _, rule in reversed(list(self.rules())):
            body = rule_text(replace(rule, unless=tuple(labels[each] for each in rule.unless)))
            lines[rule.line - 1 : self._last_line(rule.line)] = [NewRule(body, rule.because).line(labels[rule.label])]
        return type(self)("\n".join(lines))

    def subordinate(self, loser: str, winner: str, reason: str) -> Self:
        return self._set_unless(loser, (*self._rule(loser).unless, winner), reason)

    def _set_unless(self, label: str, unless: tuple[str, ...], reason: str) -> Self:
        rule = self._rule(label)
        because = f"{rule.because} [{reason}]".strip() if reason else rule.because
        return self.rewrite(rule, NewRule(rule_text(replace(rule, unless=unless)), because))

    def _rule(self, label: str) -> Rule:
        return next(rule for _, rule in self.rules() if rule.label == label)

    def _start(self, operation: Operation, rule: Rule) -> int:
        """The line of the rule, or of the table that it is a row of."""
        is_row = self.text.split("\n")[rule.line - 1].lstrip().startswith("|")
        return operation.table.line if operation.table and is_row else rule.line

    def _without_table(self, label: str) -> Self:
        """The table beside this rule as the LETs and rules that it stands for, since an edit may fit no cell."""
        operation = next(operation for operation, rule in self.rules() if rule.label == label)
        file = parse(self.text)
        table = file.operations[self.module.operations.index(operation)].table
        if not table:
            return self
        span = range(table.word.line, max(table.spellings) + 1)
        comments = [token.text for token in file.tokens if token.kind == "comment" and token.line in span]
        return self._splice(span.start - 1, span.stop - 1, [*comments, *_statements(operation, span)])

    def _last_line(self, first_line: int) -> int:
        last = next(each[-1] for each in split_statements(tokenize(self.text)) if each[0].line == first_line)
        return last.line + last.text.count("\n")

    def _splice(self, start: int, end: int, lines: list[str]) -> Self:
        old = self.text.split("\n")
        return type(self)("\n".join([*old[:start], *lines, *old[end:]]))


def _statements(operation: Operation, lines: range) -> list[str]:
    lets = [f"  LET {let.name} = {expression_text(let.value)}" for let in operation.lets if let.line in lines]
    rules = (rule for rule in operation.rules if rule.line in lines)
    return [*lets, *(NewRule(rule_text(rule), rule.because).line(rule.label) for rule in rules)]
