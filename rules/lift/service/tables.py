"""The tables that a function is handed, and its writes to them so far.

A table's own name stands for its rows before the call, as it does in a LET. Once it may have been written, it is read
under a new name, a *version*. Only the DO line that is being read may hold a version, since it alone sees that state.
"""

import ast
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ...model import Effect, Module
from ...state import changed_by
from .. import refusal, terms
from ..paths import Exit, Path, Write
from ..refusal import Refused


class Tables:
    def __init__(self, service: Module, path: Path) -> None:
        self._service, self._path = service, path
        self.entities = {each.table: each for each in service.entities}
        self.writes: list[Write] = []
        self._looping: set[str] = set()
        self._versions: dict[tuple[str, int, bool], ast.Name] = {}
        self._versioned: dict[str, str] = {}

    def named(self, term: ast.expr) -> str:
        """The table that the term stands for, at whatever time, or nothing."""
        name = term.id if isinstance(term, ast.Name) else ""
        return name if name in self.entities else self._versioned.get(name, "")

    def _is_changed(self, table: str) -> bool:
        reached = (each for each in self.writes if self._path.logic.possible(each.reach & self._path.reach))
        return table in self._looping or any(table in changed_by(self._service, each.effect) for each in reached)

    def current(self, table: str) -> ast.Name:
        if not self._is_changed(table):
            return terms.name(table)
        moment = (table, len(self.writes), bool(self._looping))
        if moment not in self._versions:
            self._versions[moment] = self._path.symbols.declare(table, self._path.symbols.parameters[table])
            self._versioned[self._versions[moment].id] = table
        return self._versions[moment]

    def cascading_from(self, table: str) -> set[str]:
        """The table, and those that a deletion from it can change."""
        name = terms.name(table)
        return changed_by(self._service, Effect(table=table, key=name, action="del", target=name))

    @contextmanager
    def looping(self, changed: set[str]) -> Iterator[None]:
        """A pass of a loop sees the writes of those before it."""
        self._looping = changed
        yield
        self._looping = set()

    def check_is_current(self, roots: Iterable[ast.expr], line: int) -> None:
        for name in terms.mentions(roots):
            if (table := self.named(terms.name(name))) and name != self.current(table).id:
                raise Refused(f"This mixes `{table}` from before and after a write; give each value a name.", line)

    def write(self, effect: Effect, evaluated: ast.expr, line: int) -> None:
        conditions = (*self._path.exits_missed(), *self._path.guard)
        self.writes.append(Write(effect, evaluated, conditions, self._path.reach, line))

    def with_writes(self, exits: Sequence[Exit]) -> list[Exit]:
        """The decision list, with each exit split until all its inputs make the same writes."""
        for write in self.writes:
            exits = [case for exit in exits for case in self._split(exit, write)]
            if len(exits) > refusal.RULES:
                raise Refused(f"The writes make more than {refusal.RULES} cases; use fewer conditions.", write.line)
        for exit in exits:
            self._check_reads(exit)
        return list(exits)

    def _split(self, exit: Exit, write: Write) -> list[Exit]:
        if not self._path.logic.possible(exit.reach & write.reach):
            return [exit]
        if exit.raises:
            raise Refused(
                "This can raise after a table was written; make every check before the first write.", exit.line
            )
        logic = self._path.logic
        needed = [each for each in write.conditions if logic.possible(exit.reach - logic.where(each))]
        holds, done = logic.all_of(needed), replace(write, effect=self._as_written(write.effect))
        writing = replace(exit, guard=(*exit.guard, *needed), reach=exit.reach & holds, writes=(*exit.writes, done))
        return [writing, replace(exit, reach=exit.reach - holds)] if needed else [writing]

    def _check_reads(self, exit: Exit) -> None:
        loops = [each.effect.loop for each in exit.writes if each.effect.loop]
        lets = [each.value for each in self._path.symbols.used_by([*exit.guard, *exit.evaluated]).values()]
        for table in filter(None, map(self._versioned.get, terms.mentions([*exit.guard, exit.value, *loops, *lets]))):
            advice = "work out the result, and what to change, before the first write"
            raise Refused(f"`{table}` is read after it was written; {advice}.", exit.line)

    def _as_written(self, effect: Effect) -> Effect:
        """A DO line calls the current version by the table's name."""
        names = {name: terms.name(table) for name, table in self._versioned.items()}
        value = effect.value and terms.substitute(effect.value, names)
        return replace(effect, target=terms.substitute(effect.target, names), value=value)
