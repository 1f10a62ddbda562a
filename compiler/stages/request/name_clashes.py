"""Whether a symbol can be given a new name. A clash that is plain to see is refused before any test is run."""

import sys

from ....core.errors import BlockedError, UsageError
from ....project.index.names import Symbol
from ....sandbox.guest.source import is_dunder
from ...workspace import Workspace
from .parse import require_name


def new_name(work: Workspace, symbol: Symbol, wanted: str) -> str:
    """`wanted` may repeat the symbol's module or class."""
    *place, name = wanted.removesuffix(".py").replace("/", ".").split(".")
    require_ordinary(name)
    if place and not f".{symbol}".endswith(f".{place[-1]}.{symbol.last}"):
        raise UsageError(f"`{wanted}` is in another place than `{symbol}`.", "Ask for the move and the rename apart.")
    if name == symbol.last:
        raise UsageError(f"`{symbol}` already has that name.", "Give another.")
    _require_free(work, symbol, name)
    return name


def require_ordinary(name: str) -> None:
    require_name(name)
    if is_dunder(name):
        raise clash(name, "Python gives a meaning to names of this form")


def _require_free(work: Workspace, symbol: Symbol, name: str) -> None:
    """A package's own names and those of its modules are one set."""
    index, new = work.codebase.index, renamed(symbol, name)
    if not symbol.parent.name and str(new) in index.modules:
        raise clash(name, "a module of that name exists")
    if not symbol.name and new.module in sys.stdlib_module_names:
        raise clash(name, "the standard library has a module of that name")
    package = Symbol(symbol.module.rpartition(".")[0])
    for owner in sorted(work.codebase.resolver.relatives(symbol.parent)) if symbol.name else [package]:
        for use in index.bindings.get(owner.child(name), ()):
            raise clash(name, f"it is already bound at {use.source.path}:{use.line}")


def renamed(symbol: Symbol, name: str) -> Symbol:
    return symbol.parent.child(name) if symbol.name else Symbol(symbol.module.removesuffix(symbol.last) + name)


def clash(name: str, cause: str) -> BlockedError:
    return BlockedError(f"The name `{name}` clashes: {cause}.", "Nothing was changed. Choose another name.")
