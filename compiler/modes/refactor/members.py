"""What a class has from its relatives, those outside the project included."""

import ast
from collections.abc import Iterator

from ....project.index.codebase import Codebase
from ....project.index.names import OUTSIDE, Scope, Site, Symbol
from ....project.index.resolution import INERT_BASES
from ....sandbox.guest.source import last_name
from ...stages.request.name_clashes import clash
from .proposal import doubt, where


def outside_bases(codebase: Codebase, owner: Symbol) -> Iterator[tuple[ast.expr, Scope]]:
    """The bases of the class, and of any class that shares instances with it, that the project does not define."""
    resolver = codebase.resolver
    for relative in sorted(resolver.relatives(owner)):
        for base, scope in resolver.base_nodes(relative):
            is_own = all(map(codebase.index.is_class, resolver.values(base, scope) or {OUTSIDE}))
            if last_name(base) not in INERT_BASES and not is_own:
                yield base, scope


def require_free_member(codebase: Codebase, owner: Symbol, name: str) -> list[Site]:
    """Require that a new member neither hides another nor is hidden. Returns the bases of which that is unknown."""
    for relative in sorted(codebase.resolver.relatives(owner)):
        for use in codebase.index.bindings.get(relative.child(name), ()):
            raise clash(name, f"it is already bound at {where(use)}")
    doubts = []
    for base, scope in outside_bases(codebase, owner):
        members = codebase.inference.members(base, scope.source)
        if name in members:
            raise clash(name, f"it is inherited from `{ast.unparse(base)}`")
        if not members:
            doubts.append(doubt(scope.source, base, f"`{ast.unparse(base)}` cannot be seen, and may have a `{name}`"))
    return doubts
