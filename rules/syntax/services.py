"""The words kept for services, which this release does not build."""

from ..mistakes import Mistake
from .hints import syntax_error
from .tokens import Token

_WORDS = ("ENTITY", "ROUTE", "DO", "INVARIANT", "KEY", "CALLER")


def refuse_service_form(token: Token) -> None:
    if token.word in _WORDS:
        raise service_form(token, token.word)


def service_form(token: Token, what: str) -> Mistake:
    return syntax_error(
        token,
        f"{what} belongs to services, and this release of Forge builds only operations that keep no state.",
        "Pass the state in as a parameter, and return the new state.",
    )
