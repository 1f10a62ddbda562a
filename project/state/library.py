"""How the library's functions and methods pass on the objects that they are given, by dotted name."""

import re
from functools import cache

PICKING = frozenset({"get", "pop", "popleft", "setdefault", "__getitem__", "__next__", "send"})
COPYING = frozenset({"copy", "union", "intersection", "difference", "symmetric_difference", "_replace", "model_copy"})
SPLITTING = frozenset({"split", "rsplit", "splitlines", "findall"})

_IMMUTABLE = ("builtins.", "math.", "decimal.Decimal", "datetime.", "fractions.", "re.", "typing.", "enum.", "uuid.")

_ROLES = {
    "cache": r"functools\.(lru_)?cache",
    "decorator": r"builtins\.(property|staticmethod|classmethod)|functools\.(wraps|update_wrapper|total_ordering|"
    r"cached_property)|dataclasses\.dataclass|abc\.abstract\w+|enum\.unique|contextlib\.(async)?contextmanager|"
    r"typing(_extensions)?\.(final|overload|override|runtime_checkable)|(icontract|deal)\..*|attrs?\.(s|define|frozen)",
    "partial": r"functools\.(partial|partialmethod|cmp_to_key)",
    "logger": r"logging\.getLogger",
    "type": r"builtins\.type",
    "getattr": r"builtins\.(get|has)attr",
    "setattr": r"builtins\.((set|del)attr|object\.__(set|del)attr__)",
    "vars": r"builtins\.vars",
    "unbound": r"(builtins\.(list|dict|set|bytearray)|collections\.[A-Zd]\w+)\.(?!fromkeys)\w+",
    "write": r"heapq\.heap(?!q)\w+|bisect\.insort\w*|operator\.(setitem|delitem|i(add|concat|or|and|xor|sub|mul))",
    "pick": r"builtins\.(min|max|next|sum)|functools\.reduce|typing\.cast|operator\.\w+(?<!getter)",
    "getter": r"operator\.\w+getter",
    "deepcopy": r"copy\.deepcopy",
    "copy": r"copy\.(copy|replace)|dataclasses\.replace|attrs?\.evolve",
    "fromkeys": r".*\.fromkeys",
    "dict": r"builtins\.dict|collections\.(OrderedDict|Counter|UserDict)",
    "defaultdict": r"collections\.defaultdict",
    "chainmap": r"collections\.ChainMap",
    "view": r"types\.MappingProxyType",
    "list": r"builtins\.(list|set|sorted|bytearray)|collections\.(deque|UserList)|heapq\.n\w+est|array\.array|"
    r"re\.(split|findall)",
    "frozen": r"builtins\.(tuple|frozenset)",
    "zip": r"builtins\.(zip|enumerate)",
    "iterator": r"builtins\.(iter|map|filter|reversed)|itertools\..*|heapq\.merge|re\.finditer|csv\.\w*[rR]eader",
    "parsed": r"json\.loads|dataclasses\.asdict",
    "namespace": r"types\.SimpleNamespace",
    "factory": r"collections\.namedtuple|typing\.NamedTuple",
    "record": r"typing\.NamedTuple\.__new__",
}


@cache
def role_of(name: str) -> str:
    """What a call does with its arguments. Empty if it only reads them, and gives a new value."""
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, name)), "")


def gives_immutable(name: str) -> bool:
    return name.startswith(_IMMUTABLE)
