"""Splitting a conditional result into one exit for each of its cases, where that does not multiply them."""

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from . import terms
from .paths import Exit, Path
from .regions import Region
from .symbols import Definition

_LONGEST_REPEATED = 20
"""Parts of an expression that is written again in each case."""


class Cases:
    def __init__(self, path: Path) -> None:
        self._logic = path.logic
        self._symbols = path.symbols
        self._exits = path.exits
        roots = [term for each in path.exits for term in (*each.guard, each.value)]
        self._uses = Counter(terms.mentions([*roots, *(each.value for each in path.symbols.used_by(roots).values())]))

    def exits(self) -> list[Exit]:
        return [case for each in self._exits for case in self._split(each)]

    def _split(self, exit: Exit, *, is_written: bool = True) -> Iterator[Exit]:
        if isinstance(exit.value, ast.IfExp):
            yield from self._branches(exit, exit.value, is_written=is_written)
        elif found := self._expanded(exit):
            yield from self._branches(exit, found[0], is_written=is_written and found[1])
        else:
            yield exit

    def _branches(self, exit: Exit, value: ast.IfExp, *, is_written: bool) -> Iterator[Exit]:
        """A case that no input reaches is kept only if the source says as much."""
        holds = self._logic.where(value.test)
        sides = [
            replace(exit, guard=(*exit.guard, value.test), reach=exit.reach & holds, value=value.body),
            replace(exit, reach=exit.reach - holds, value=value.orelse),
        ]
        kept = [each for each in sides if self._logic.possible(each.reach) or (is_written and not each.reach)]
        for each in kept or sides[1:]:
            yield from self._split(each, is_written=is_written)

    def _expanded(self, exit: Exit) -> tuple[ast.IfExp, bool] | None:
        """The value as a choice, if it rests on just one; and whether the source makes that choice at this point."""
        choices = set(self._choices(exit.value))
        if len(choices) != 1 or not self._may_split(id := choices.pop(), exit.reach):
            return None
        definition = self._symbols.definitions[id]
        choice, frame = definition.value, self._unfolded(exit.value, id)
        if not isinstance(choice, ast.IfExp) or not frame:
            return None
        is_bounded = isinstance(frame, ast.Call) and ast.unparse(frame.func) in ("min", "max")
        if is_bounded and definition.as_sum:  # `min(fee, 40)` reads better than `min(5 + 2, 40)` and `min(5, 40)`.
            return None
        return self._spread(choice, frame, id), definition.reach is exit.reach and not definition.is_of_callee

    def _spread(self, choice: ast.IfExp, frame: ast.expr, id: str) -> ast.IfExp:
        def fill(side: ast.expr) -> ast.expr:
            if isinstance(side, ast.IfExp):
                return self._spread(side, frame, id)
            return terms.substitute(frame, {id: self._short(side)})

        return ast.IfExp(choice.test, fill(choice.body), fill(choice.orelse))

    def _short(self, side: ast.expr) -> ast.expr:
        """A branch's own value needs no name."""
        match side, self._symbols.definition(side):
            case ast.Name(id), Definition(_, value, Region()) if self._uses[id] == 1:
                return side if isinstance(value, ast.IfExp) or terms.is_larger(value, _LONGEST_REPEATED) else value
        return side

    def _may_split(self, id: str, reach: Region) -> bool:
        definition = self._symbols.definitions[id]
        if definition.as_sum and self._is_chain(definition.as_sum):
            return False
        return definition.reach is reach or (self._uses[id] == 1 and self._logic.is_complete)

    def _is_chain(self, total: ast.expr) -> bool:
        """Several surcharges read best as one sum."""
        earlier = self._symbols.definition(total.left) if isinstance(total, ast.BinOp) else None
        return bool(earlier and earlier.as_sum)

    def _choices(self, term: ast.expr) -> Iterator[str]:
        pending, seen = terms.mentions([term]), set()
        while pending:
            definition = self._symbols.definitions.get(id := pending.pop())
            if id in seen or not definition or definition.reach is None:
                continue
            seen.add(id)
            if isinstance(definition.value, ast.IfExp):
                yield id
            else:
                pending += terms.mentions([definition.value])

    def _unfolded(self, term: ast.expr, id: str) -> ast.expr | None:
        """With the values between it and the choice written out, unless that makes it long."""
        while not terms.is_larger(term, _LONGEST_REPEATED):
            between = {
                name: self._symbols.definitions[name].value
                for name in terms.mentions([term])
                if name != id and id in self._choices(terms.name(name))
            }
            if not between:
                return term
            term = terms.substitute(term, between)
        return None
