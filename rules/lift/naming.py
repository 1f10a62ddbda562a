"""Which values get a LET, and what each LET and each loop variable is called."""

import ast
import keyword
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count

from ..diagnostics import Mistake
from ..format import expression_text
from ..names import Comprehension
from ..typecheck.functions import FUNCTIONS
from ..typecheck.naming import check_variable
from ..types import INT
from . import terms
from .conditions import Conditions
from .symbols import Definition, Symbols, bare_name


class LetNames:
    def __init__(self, symbols: Symbols, roots: Sequence[ast.expr], taken: Collection[str], *, is_tidy: bool) -> None:
        """`taken` are the names at the level of the module, its constants included."""
        self._symbols = symbols
        self._conditions = Conditions(symbols) if is_tidy else None
        self._values = self._needed(roots, is_tidy=is_tidy)
        self._uses = Counter(terms.mentions([*roots, *self._values.values()]))
        self._whole = set(terms.mentions(root for root in roots if isinstance(root, ast.Name)))
        self._taken = {*taken, *symbols.parameters, *(FUNCTIONS.keys() & self._uses.keys())}
        self._names: dict[str, str] = {}
        for id in reversed(self._values):
            if self._deserves_let(id, symbols.definitions[id]):
                self._names[id] = self._choose(symbols.definitions[id])
                self._taken.add(self._names[id])

    def _needed(self, roots: Sequence[ast.expr], *, is_tidy: bool) -> dict[str, ast.expr]:
        # Adding zero can change how a float or a Decimal prints.
        prints = any(map(_prints, [*roots, *(each.value for each in self._symbols.definitions.values())]))
        needed, values = set(terms.mentions(roots)), {}
        for id, each in reversed(self._symbols.definitions.items()):
            if id in needed:
                may_sum = is_tidy and (not prints or self._symbols.type_of(each.value) == INT)
                values[id] = (may_sum and each.as_sum) or each.value
                needed.update(terms.mentions([values[id]]))
        return dict(reversed(values.items()))

    def _deserves_let(self, id: str, definition: Definition) -> bool:
        if definition.reach is None or self._uses[id] > 1:
            return True
        if id in self._whole:
            return False
        return not any(self._symbols.definitions[user].name == definition.name for user in self._users(id))

    def _users(self, id: str) -> Iterator[str]:
        return (user for user, value in self._values.items() if id in terms.mentions([value]))

    def _choose(self, definition: Definition) -> str:
        if definition.reach is None:
            return constant_name(definition.name)
        name = bare_name(definition.name)
        name = "value" if name == "result" else name
        prefix = "adjusted" if name in self._symbols.parameters else "base"
        return self._free([name, f"{prefix}_{name}"], self._taken)

    @staticmethod
    def _free(preferred: list[str], taken: Collection[str]) -> str:
        numbered = (f"{preferred[0]}_{number}" for number in count(2))
        return next(
            name for names in (preferred, numbered) for name in names if name not in taken and _is_allowed(name)
        )

    def lets(self, *, of_module: bool) -> dict[str, ast.expr]:
        return {
            self._names[id]: self.spell(value)
            for id, value in self._values.items()
            if id in self._names and (self._symbols.definitions[id].reach is None) == of_module
        }

    def spell(self, term: ast.expr, inner: Mapping[str, str] | None = None) -> ast.expr:
        inner = inner or {}
        if isinstance(term, ast.Name):
            if term.id in self._values and term.id not in self._names:
                return self.spell(self._values[term.id], inner)
            return terms.name(inner.get(term.id) or self._names.get(term.id, term.id))
        if isinstance(term, Comprehension):
            inner = self._within(term, inner)
        spelt = terms.rebuild(self._tidied(term), lambda part: self.spell(part, inner))
        if isinstance(spelt, ast.BoolOp):
            spelt.values = [*map(_unbracketed, spelt.values)]
        return spelt

    def _tidied(self, term: ast.expr) -> ast.expr:
        if not self._conditions or not isinstance(term, ast.IfExp | Comprehension):
            return term
        new = terms.rebuild(term, lambda part: part)
        if isinstance(new, ast.IfExp):
            new.test = self._conditions.tidy(new.test)
        for clause in new.generators if isinstance(new, Comprehension) else ():
            clause.ifs = [self._conditions.tidy(terms.conjunction(clause.ifs))] if clause.ifs else []
        return new

    def _within(self, term: Comprehension, outer: Mapping[str, str]) -> dict[str, str]:
        inner = dict(outer)
        for id in terms.mentions(clause.target for clause in term.generators):
            inner[id] = self._free([bare_name(id), f"each_{bare_name(id)}"], {*self._taken, *inner.values()})
        return inner


def constant_name(name: str) -> str:
    return name if not name.startswith("_") else bare_name(name)


def _unbracketed(operand: ast.expr) -> ast.expr:
    """`ast.unparse` puts needless brackets around the later operands of `and` and `or`."""
    return (
        terms.name(expression_text(operand)) if isinstance(operand, ast.Compare | ast.UnaryOp | ast.BinOp) else operand
    )


def _prints(term: ast.expr) -> bool:
    return "str" in terms.mentions([term]) or any(isinstance(part, ast.JoinedStr) for part in ast.walk(term))


def _is_allowed(name: str) -> bool:
    try:
        check_variable(name, terms.name(name))
    except Mistake:
        return False
    return not keyword.iskeyword(name)
