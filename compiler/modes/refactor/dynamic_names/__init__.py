"""The places where a name is data, so that a result may depend on how it is spelt, or on where it is defined.

They are no references, and a change of behaviour need not care about them. For a refactoring, each is a doubt.
"""

from collections.abc import Sequence

from .....project.index.names import Symbol
from .....project.index.sites import Site
from .....project.index.survey import Survey
from . import definitions, duck_typing, fields, keywords, modules
from .subject import Subject


def on_rename(survey: Survey, symbol: Symbol, sites: Sequence[Site], name: str) -> list[Site]:
    subject = Subject(survey, symbol, sites)
    found = [*definitions.echoed(subject), *on_removal(survey, symbol, sites), *definitions.duck_typed(subject, name)]
    match subject.kind:
        case "module":
            found += modules.named(subject, name)
        case "parameter":
            found += keywords.of_parameter(subject)
        case "attribute":
            found += fields.named(subject)
        case "class":
            found += [*definitions.asked_for_name(subject), *fields.printed(subject, symbol), *fields.stored(subject)]
            found += fields.shown_itself(subject)
        case "function" | "method":
            found += definitions.asked_for_name(subject)
    return found


def on_removal(survey: Survey, symbol: Symbol, sites: Sequence[Site]) -> list[Site]:
    subject = Subject(survey, symbol, sites)
    return [
        *definitions.special(subject),
        *definitions.read_from_frames(subject),
        *definitions.mangled(subject),
        *definitions.inherited(subject),
        *(duck_typing.mixed(subject) if subject.is_member else ()),
        *definitions.duck_typed(subject, symbol.last),
    ]


def on_move(survey: Survey, symbol: Symbol, sites: Sequence[Site]) -> list[Site]:
    subject = Subject(survey, symbol, sites)
    stored = [*fields.stored(subject), *fields.shown_itself(subject)] if subject.kind == "class" else []
    return [*definitions.special(subject), *definitions.asked_for_module(subject), *stored]
