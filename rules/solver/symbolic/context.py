"""What holds of the state in which a call begins."""

from collections.abc import Collection, Mapping
from itertools import combinations

from ...model import Invariant, Operation
from ..footprint import tables_of
from .basics import equal, optional
from .containers import contains
from .expressions import Translator
from .logic import Term, both, implies, negate
from .scope import Scope
from .values import Atom, Value


def holds(translator: Translator, invariant: Invariant, scope: Scope) -> Term:
    truth, raises = translator.theory.attempt(lambda: translator.holds(invariant.condition, scope))
    return both(truth, negate(raises))


def assume_invariants(translator: Translator, values: Mapping[str, Value], tables: Collection[str]) -> None:
    """Those that speak only of `tables`, which may have rows. Their rows hold their own keys by construction."""
    module = translator.module
    scope = Scope.of(module, None, values)
    for invariant in module.invariants:
        named = tables_of(module, invariant)
        if invariant.kind != "key" and named and named.issubset(tables):
            translator.theory.fact(holds(translator, invariant, scope))


def assume_keys(translator: Translator, operation: Operation, values: Mapping[str, Value]) -> None:
    """The caller is known, and NEW keys are new."""
    theory, users = translator.theory, translator.module.caller
    if users and "caller" in values:
        caller = optional(values["caller"])
        theory.fact(implies(caller.present, contains(theory, values[users], caller.value)))
    for fresh in operation.fresh:
        key = values[fresh.name]
        theory.fact(negate(contains(theory, values[fresh.table], key)))
        if isinstance(key, Atom) and key.kind == "int":
            theory.fact(key.term >= 1)
    for one, other in combinations(operation.fresh, 2):
        if one.table == other.table:
            theory.fact(negate(equal(theory, values[one.name], values[other.name])))
