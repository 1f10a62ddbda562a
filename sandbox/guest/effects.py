"""What code outside a project is known to do. Whatever is not listed here may do anything.

Each set of modules holds the one before it, and promises less. No promise covers the names in `_OUTSIDE`.
"""

from __future__ import annotations

import re
from functools import lru_cache


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PURE_MODULES = _words(
    "bisect calendar collections copy dataclasses datetime decimal fractions functools heapq itertools math re "
    "statistics string typing unicodedata"
)
"""A result or an error is all that comes of a call, unless it is one of `MUTATORS`."""
VALUE_MODULES = PURE_MODULES | _words("base64 binascii hashlib html json textwrap zlib")
"""These may also write to a stream, or keep state in an object. They reach no other code by its name."""
SELF_CONTAINED_MODULES = VALUE_MODULES | _words(
    "__future__ abc cmath collections.abc contextlib deal enum hmac icontract ipaddress numbers operator struct "
    "typing_extensions urllib.parse"
)
"""These may also change classes and calls. They read no file and load no code."""
DETERMINISTIC_MODULES = SELF_CONTAINED_MODULES | _words(
    "array attr attrs builtins codecs colorsys csv difflib errno fnmatch graphlib keyword shlex types zoneinfo"
)
"""These may also load code or data. What they give depends on their arguments alone."""
REPORTING_MODULES = _words("logging uuid warnings")
"""They have effects or use chance, and still read no file of a project."""

LOADERS = _words("open exec eval compile __import__ __builtins__ __loader__ __spec__")
"""The built-in names that read a file or run code from text."""
NAMESPACE_READERS = _words("getattr globals locals vars")
IMPURE_BUILTINS = LOADERS | NAMESPACE_READERS | _words("print input setattr delattr breakpoint help exit quit")
INTERNALS = _words(
    "__globals__ __closure__ __defaults__ __kwdefaults__ __code__ __subclasses__ cache_info f_globals f_locals"
)
"""The attributes that show the inside of a function, a class or a frame."""
REFLECTION = NAMESPACE_READERS | INTERNALS | _words("attrgetter methodcaller __dict__ __getattribute__")
"""The names that reach code without spelling its name."""
CLOCK_METHODS = _words("now utcnow today astimezone timestamp")
AMBIENT = CLOCK_METHODS | _words("fromtimestamp getcontext setcontext DefaultContext firstweekday setfirstweekday")
"""The names in `PURE_MODULES` that read or set the state of the process."""

ADDING_METHODS = _words("append appendleft add insert setdefault put __setitem__ __setattr__")
MERGING_METHODS = _words("extend extendleft update symmetric_difference_update __iadd__ __ior__")
WRITING_METHODS = (ADDING_METHODS | MERGING_METHODS) | _words(
    "pop popleft popitem remove discard clear sort reverse rotate move_to_end subtract difference_update "
    "intersection_update __delitem__ __next__ send close read readline readlines write seek truncate"
)
WRITING_FUNCTIONS = _words("insort insort_left insort_right") | {
    f"heap{verb}{order}" for verb in ("ify", "pop", "push", "pushpop", "replace") for order in ("", "_max")
}
MUTATORS = WRITING_METHODS | WRITING_FUNCTIONS
"""The names that change their receiver or their first argument."""

_OUTSIDE = {
    "the clock": r"time(\..*)?|datetime\..*\.(now|utcnow|today)",
    "the time zone": r"datetime\..*\.(fromtimestamp|astimezone|timestamp)",
    "chance": r"(random|secrets)(\..*)?|uuid\.uuid[^35]|os\.urandom|builtins\.(id|hash)",
    "the environment": r"os\.(environ|getenv).*|sys\.argv.*|calendar\.(set)?firstweekday",
    "files or input": r"(builtins|codecs|io)\.(open|input)|pathlib\.Path.*|sys\.stdin.*|contextlib\.chdir",
    "the decimal context": r"decimal\.([gs]etcontext|DefaultContext).*",
}
_DETERMINISTIC = re.compile(
    rf"({'|'.join(map(re.escape, sorted(DETERMINISTIC_MODULES)))}|"
    r"asyncio\.sleep|http\.HTTPStatus|io\.(String|Bytes)IO|os\.path\.(basename|dirname|join|normpath|split|splitext)|"
    r"pathlib\.Pure\w+|pydantic\.(BaseModel|ConfigDict|Field)|sys\.(float_info|maxsize|version_info)|"
    r"uuid\.(UUID|uuid3|uuid5|NAMESPACE_\w+))(\..*)?"
)
_WRITE_ONLY = re.compile(
    r"sys\.std(out|err)(\.write|\.flush)?|warnings\.warn|"
    r"logging\.(getLogger|Logger|[A-Z]+|(Logger\.)?(debug|info|warning|error|exception|critical|log))"
)
"""These write, and no result can depend on what they wrote."""
_OPAQUE = re.compile(
    r"builtins\.(eval|exec|compile|globals|locals|__import__|breakpoint)|functools\.singledispatch.*|"
    r"operator\.methodcaller|codecs\.register.*|.*\.(sys|os)(\..*)?"
)


def _within(module: str, names: str) -> frozenset[str]:
    return frozenset(f"{module}.{name}" for name in names.split())


SCALAR_FUNCTIONS = (
    _within("builtins", "int float complex bool str bytes len abs round sum any all ord chr hex repr format divmod pow")
    | _within("builtins", "range isinstance")
    | _within("datetime", "date time datetime timedelta")
    | _within("pathlib", "Path PurePath PurePosixPath")
    | {"decimal.Decimal", "fractions.Fraction", "re.compile", "re.escape", "os.path.join"}
)
"""Calls without effects, whose result cannot change."""
SELECTING_FUNCTIONS = _within("builtins", "min max tuple frozenset")
"""Calls without effects, whose result cannot change if their arguments cannot."""
COLLECTION_FUNCTIONS = _within("builtins", "list set dict sorted")
ITERATOR_FUNCTIONS = _within("builtins", "enumerate zip reversed")
PURE_FUNCTIONS = SCALAR_FUNCTIONS | SELECTING_FUNCTIONS | COLLECTION_FUNCTIONS | ITERATOR_FUNCTIONS


@lru_cache(maxsize=None)
def dependence_of(name: str) -> str:
    """What a use of a dotted name brings in, as a phrase. Empty if it only computes."""
    shown = re.sub(r"^builtins\.", "", name)
    for what, pattern in _OUTSIDE.items():
        if re.fullmatch(pattern, name):
            return f"depends on {what} through `{shown}`"
    is_known = (_DETERMINISTIC.fullmatch(name) or _WRITE_ONLY.fullmatch(name)) and not _OPAQUE.fullmatch(name)
    return "" if is_known else f"uses `{shown}`, which is not known to be free of state"
