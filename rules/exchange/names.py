"""Names that rules accept, from the headers and titles that people give things."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from itertools import chain, count

from ..diagnostics import Mistake
from ..syntax.tokens import Token
from ..typecheck import naming

_LONGEST = 60


def words(title: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", unicodedata.normalize("NFKC", title))
    return re.findall(r"[^\W_]+", spaced.lower())


def snake_case(title: str) -> str:
    return "_".join(words(title)).encode()[:_LONGEST].decode(errors="ignore").rstrip("_")


def module_name(title: str) -> str:
    plain = snake_case(unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode())
    return _first_allowed([plain, f"{plain}_rules", f"rules_{plain}".rstrip("_")], _check_module, ())


def operation_name(title: str, taken: Collection[str]) -> str:
    return _first_allowed(_spellings(snake_case(title), "decision"), naming.check_global, taken)


def variable_name(title: str, taken: Collection[str]) -> str:
    return _first_allowed(_spellings(snake_case(title), "value"), _check_variable, taken)


def type_name(title: str, taken: Collection[str]) -> str:
    name = "".join(word.capitalize() for word in snake_case(title).split("_"))
    numbered = (f"{name}{number}" if name[:1].isalpha() else f"Type{number}" for number in count(2))
    return _first_allowed(chain([name, f"{name}Type", f"Type{name}"], numbered), naming.check_global, taken)


def _spellings(name: str, noun: str) -> Iterable[str]:
    prefixed = f"{noun}_{name}".rstrip("_")
    return chain([name, f"{name}_", prefixed], (f"{noun}_{number}" for number in count(2)))


def _first_allowed(names: Iterable[str], check: Callable[[Token], None], taken: Collection[str]) -> str:
    return next(name for name in names if name.isidentifier() and name not in taken and _allows(check, name))


def _allows(check: Callable[[Token], None], name: str) -> bool:
    try:
        check(Token(0, 0, 0, "name", name))
    except Mistake:
        return False
    return True


def _check_module(name: Token) -> None:
    naming.check_module([name], is_service=False)


def _check_variable(name: Token) -> None:
    naming.check_variable(name.text, name)
    naming.check_field(name)


class Labels:
    """Gives rules their labels. A new one is above every number in use, so that none passes to another rule."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {label.lower() for label in taken}
        numbers = (int(label[1:]) for label in self._taken if re.fullmatch(r"r[0-9]{1,9}", label))
        self._numbers = count(max(numbers, default=0) + 1)

    def claim(self, wanted: str = "") -> str:
        """`wanted` if that is free."""
        numbered = (f"R{number}" for number in self._numbers)
        label = next(each for each in chain([wanted], numbered) if each and each.lower() not in self._taken)
        self._taken.add(label.lower())
        return label
