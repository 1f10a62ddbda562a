"""The places where a name is data, so that a result may depend on how it is spelt, or on where it is defined.

They are no references, and a change of behaviour need not care about them. For a refactoring, each is a doubt.
"""

from collections.abc import Sequence

from .....project.index.codebase import Codebase
from .....project.index.names import Site, Symbol
from . import definitions, duck_typing, fields, keywords, modules
from .search import NameSearch


def on_rename(codebase: Codebase, symbol: Symbol, sites: Sequence[Site], name: str) -> list[Site]:
    search = NameSearch(codebase, symbol, sites)
    found = [*definitions.echoed_name(search), *on_removal(codebase, symbol, sites)]
    found += definitions.protocol_method(search, name)
    match search.kind:
        case "module":
            found += modules.module_name_uses(search, name)
        case "parameter":
            found += keywords.of_parameter(search)
        case "attribute":
            found += fields.field_name_uses(search)
        case "class":
            found += [*definitions.name_reads(search), *fields.printed_instances(search, symbol)]
            found += [*fields.pickle_loads(search), *fields.printed_class(search)]
        case "function" | "method":
            found += definitions.name_reads(search)
    return found


def on_removal(codebase: Codebase, symbol: Symbol, sites: Sequence[Site]) -> list[Site]:
    search = NameSearch(codebase, symbol, sites)
    return [
        *definitions.dunder_name(search),
        *definitions.frame_reads(search),
        *definitions.mangled_name(search),
        *definitions.inherited_name(search),
        *(duck_typing.mixed_classes(search) if search.is_member else ()),
        *definitions.protocol_method(search, symbol.last),
    ]


def on_move(codebase: Codebase, symbol: Symbol, sites: Sequence[Site]) -> list[Site]:
    search = NameSearch(codebase, symbol, sites)
    stored = [*fields.pickle_loads(search), *fields.printed_class(search)] if search.kind == "class" else []
    return [*definitions.dunder_name(search), *definitions.module_reads(search), *stored]
