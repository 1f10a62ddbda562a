"""The names that a file may declare. Each becomes a Python name, and some become file names, in the built project."""

import ast
import builtins
import keyword
import sys
from collections.abc import Iterable, Mapping, Sequence

from ..diagnostics import Mistake, Mistakes, Span, did_you_mean
from ..syntax.tokens import EXPRESSION_WORDS, Token
from .functions import FUNCTIONS

EXCEPTIONS = (
    *("ValueError", "TypeError", "KeyError", "IndexError", "LookupError", "AttributeError", "RuntimeError"),
    *("ArithmeticError", "ZeroDivisionError", "OverflowError", "FloatingPointError", "UnicodeError", "EOFError"),
    *("OSError", "PermissionError", "FileNotFoundError", "FileExistsError", "TimeoutError", "ConnectionError"),
    *("IsADirectoryError", "NotADirectoryError", "AssertionError", "SyntaxError", "NameError", "Exception"),
)
"""The built-in errors that a rule may raise: those that take a message, and that Python gives no other role."""

_LONGEST = 100
"""File systems stop at 255 bytes, and a test's file is named after its operation."""
_INSERTED = {"result", "Decimal", "bool", "float", "int", "str", "in_order", "round_float_half_up", "sum_floats"}
"""Generated code uses these whether or not the rules do."""
_TYPING = {"Any", "Literal", "Optional", "Union", "List", "Set", "Dict", "Tuple"}
_CLASSES = {name for name, value in vars(builtins).items() if isinstance(value, type)} - {"filter", "map", "slice"}
_GLOBAL = {*FUNCTIONS, *_TYPING, *_CLASSES} - {"next", "ceil", "floor", "prod", "add_months", "months_between"}
_OTHER_PYTHONS = {
    *("aifc", "annotationlib", "asynchat", "asyncore", "audioop", "cgi", "cgitb", "chunk", "compression", "crypt"),
    *("distutils", "imghdr", "imp", "lib2to3", "mailcap", "msilib", "nis", "nntplib", "ossaudiodev", "pipes"),
    *("profiling", "smtpd", "sndhdr", "spwd", "sunau", "telnetlib", "test", "uu", "xdrlib"),
}
"""In the standard library of some supported Python, so that a file is valid on all or on none."""
_STANDARD = {name.lower() for name in sys.stdlib_module_names} | _OTHER_PYTHONS
_TOOLING = {
    *("tests", "conftest", "src", "pytest", "hypothesis", "crosshair", "mutmut", "mutants", "z3", "pip", "setuptools"),
    *("pluggy", "iniconfig", "packaging", "pygments", "sortedcontainers", "attr", "attrs", "py", "typing_extensions"),
}
_SERVING = {
    *("alembic", "annotated_types", "anyio", "argon2", "certifi", "cffi", "click", "fastapi", "greenlet", "h11"),
    *("httpcore", "httpx", "httpx2", "idna", "jwt", "mako", "markupsafe", "migrations", "psycopg", "pwdlib"),
    *("pycparser", "pydantic", "pydantic_core", "sqlalchemy", "starlette", "uvicorn"),
}
_SYSTEM_COLUMNS = {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}
_LONGEST_IN_SQL = 63
"""PostgreSQL cuts longer names short without a word."""


def check_module(parts: Sequence[Token], *, is_service: bool) -> None:
    for part in parts:
        _check_spelling(part.text, part)
        if not part.text.isascii():
            raise Mistake(part, "A module's name is also its package's, which must be ASCII.", "Respell it.")
    top = parts[0]
    if top.text.lower() in _STANDARD | _TOOLING | (_SERVING if is_service else set()):
        owner = "Python's standard library" if top.text.lower() in _STANDARD else "a package that the project needs"
        raise Mistake(top, f"`{top.text}` is taken by {owner}.", f"Choose another name, such as `{top.text}_rules`.")


def check_variable(name: str, at: Span | ast.AST) -> None:
    """A parameter or a variable. It may hide a built-in such as `min`, which then cannot be called."""
    _check_spelling(name, at)
    if name in _INSERTED or name in EXCEPTIONS:
        raise _taken(name, at)


def check_field(name: Token) -> None:
    _check_spelling(name.text, name)
    if name.text in ("self", "bool", "float", "int", "str", "Decimal"):
        raise _taken(name.text, name)


def check_global(name: Token) -> None:
    """A name that the whole module sees, and so must hide nothing that generated code may use."""
    check_variable(name.text, name)
    if name.text in _GLOBAL:
        raise _taken(name.text, name)
    if name.text.startswith("test_"):
        raise Mistake(name, "pytest would take a name that starts with `test_` for a test.", "Start it with `check_`.")


def check_table(name: Token) -> None:
    _check_sql(name)
    if name.text.lower().startswith(("pg_", "sqlite_", "alembic_")):
        raise Mistake(name, f"`{name.text}` starts like the database's own tables.", "Choose another name.")


def check_column(name: Token) -> None:
    _check_sql(name)
    if name.text.lower() in _SYSTEM_COLUMNS:
        raise Mistake(name, f"PostgreSQL has a column `{name.text}` of its own in every table.", "Choose another name.")


def _check_sql(name: Token) -> None:
    if len(name.text.encode()) > _LONGEST_IN_SQL:
        raise Mistake(name, f"A name in the database has at most {_LONGEST_IN_SQL} bytes.", "Shorten it.")


def check_unclaimed(name: Token, claimed: Mapping[str, str]) -> None:
    """`claimed` says what each name means in this service."""
    if name.text in claimed:
        raise Mistake(name, f"In this service `{name.text}` is {claimed[name.text]}.", "Choose another name.")


def check_label(label: Token) -> None:
    if label.text.startswith("_") or len(label.text.encode()) > _LONGEST:
        raise Mistake(label, f"A label starts with a letter and has at most {_LONGEST} characters.", "Write `R1`.")


def check_error(name: Token, declared: Iterable[str]) -> None:
    known = [*EXCEPTIONS, *declared]
    if name.text in known:
        return
    declare = (
        f"Declare an error of your own, with a line `ERROR {'Refused' if name.text in vars(builtins) else name.text}`."
    )
    if name.text in vars(builtins):
        raise Mistake(
            name, f"A rule cannot raise `{name.text}`, which has another role in Python or in tests.", declare
        )
    raise Mistake(name, f"Unknown error `{name.text}`.", did_you_mean(name.text, known, declare))


def check_unique(names: Iterable[Token], mistakes: Mistakes, *, any_case: bool = False) -> None:
    """`any_case` is for names that end up in lower case, or as files on a system that ignores case."""
    seen: dict[str, Token] = {}
    for name in sorted(names, key=lambda name: (name.line, name.column)):
        first = seen.setdefault(name.text.casefold() if any_case else name.text, name)
        if first is not name:
            clash = "is already used" if first.text == name.text else f"differs only in case from `{first.text}`"
            mistakes.add(Mistake(name, f"`{name.text}` {clash} on line {first.line}.", "Rename one of them."))


def _check_spelling(name: str, at: Span | ast.AST) -> None:
    if name.startswith("_"):
        raise Mistake(at, "A name cannot start with `_`.", f"Write `{name.strip('_') or 'item'}`.")
    if keyword.iskeyword(name) or name.lower() in EXPRESSION_WORDS:
        raise Mistake(at, f"`{name}` is a keyword in Python.", f"Choose another name, such as `{name}_`.")
    if len(name.encode()) > _LONGEST:
        raise Mistake(at, f"This name is longer than {_LONGEST} characters.", "Shorten it.")


def _taken(name: str, at: Span | ast.AST) -> Mistake:
    return Mistake(
        at, f"`{name}` already has a meaning in rules or in the code built from them.", "Choose another name."
    )
