"""What Flask and its extensions make at run time."""

import re

from .classes import Error

_PROXIED = {"Flask", "Request", "SessionMixin", "_AppCtxGlobals"}
_SHOWN = r"label|message|description|text|title"
"""Parameters that are only rendered, which is when a lazy string is translated."""


class Flask:
    def gives(self, owner: str, name: str) -> bool:
        """`current_app` and its like are proxies, declared as what they stand for."""
        return owner in _PROXIED and name == "_get_current_object"

    def gives_mixin(self, _heir: str, _name: str) -> bool:
        return False

    def explains(self, error: Error) -> bool:
        if re.match(r'Cannot assign to attribute "\w+" for class "LoginManager"', error.message):
            # It has no types, so pyright takes each option's default for its type.
            return bool(re.search(r'not assignable to "None"$|"LazyString"', error.detail))
        return bool(re.match(rf'Argument of type "LazyString" .* parameter "({_SHOWN})" of type "str\b', error.message))
