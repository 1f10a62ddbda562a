"""What is known of code outside the project, by dotted name. Whatever is not listed here may depend on anything."""

import re
from functools import cache

_COMPUTING = re.compile(
    r"(__future__|abc|array|base64|binascii|bisect|builtins|calendar|cmath|codecs|collections|colorsys|contextlib|copy|"
    r"csv|dataclasses|datetime|decimal|difflib|enum|errno|fnmatch|fractions|functools|graphlib|hashlib|heapq|hmac|html|"
    r"ipaddress|itertools|json|keyword|math|numbers|operator|re|shlex|statistics|string|struct|textwrap|types|typing|"
    r"unicodedata|urllib\.parse|zlib|zoneinfo|attrs?|deal|icontract|typing_extensions|"
    r"asyncio\.sleep|http\.HTTPStatus|io\.(String|Bytes)IO|os\.path\.(basename|dirname|join|normpath|split|splitext)|"
    r"pathlib\.Pure\w+|pydantic\.(BaseModel|ConfigDict|Field)|sys\.(float_info|maxsize|version_info)|"
    r"uuid\.(UUID|uuid3|uuid5|NAMESPACE_\w+))(\..*)?"
)
_REPORTING = re.compile(
    r"sys\.std(out|err)(\.write|\.flush)?|warnings\.warn|"
    r"logging\.(getLogger|Logger|[A-Z]+|(Logger\.)?(debug|info|warning|error|exception|critical|log))"
)
"""These write, and no result can depend on what they wrote."""
_OUTSIDE = {
    "the clock": r"time(\..*)?|datetime\..*\.(now|utcnow|today)",
    "the time zone": r"datetime\..*\.(fromtimestamp|astimezone|timestamp)",
    "chance": r"(random|secrets)(\..*)?|uuid\.uuid[^35]|os\.urandom|builtins\.(id|hash)",
    "the environment": r"os\.(environ|getenv).*|sys\.argv.*|calendar\.(set)?firstweekday",
    "files or input": r"(builtins|codecs|io)\.(open|input)|pathlib\.Path.*|sys\.stdin.*|contextlib\.chdir",
    "the decimal context": r"decimal\.([gs]etcontext|DefaultContext).*",
}
_UNFOLLOWED = re.compile(
    r"builtins\.(eval|exec|compile|globals|locals|__import__|breakpoint)|functools\.singledispatch.*|"
    r"operator\.methodcaller|codecs\.register.*|.*\.(sys|os)(\..*)?"
)
REFLECTION = frozenset({"__globals__", "__closure__", "__defaults__", "__kwdefaults__", "__code__", "__subclasses__"})
REFLECTION |= {"cache_info", "f_globals", "f_locals"}
CLOCK_METHODS = frozenset({"now", "utcnow", "today", "astimezone", "timestamp"})

ADDING = frozenset({"append", "appendleft", "add", "insert", "setdefault", "put", "__setitem__", "__setattr__"})
MERGING = frozenset({"extend", "extendleft", "update", "symmetric_difference_update", "__iadd__", "__ior__"})
WRITING = (ADDING | MERGING).union(
    ("pop", "popleft", "popitem", "remove", "discard", "clear", "sort", "reverse", "rotate", "move_to_end"),
    ("subtract", "difference_update", "intersection_update", "__delitem__", "__next__", "send", "close"),
    ("read", "readline", "readlines", "write", "seek", "truncate"),
)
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


@cache
def dependence_of(name: str) -> str:
    """What a use of the name brings in, as a phrase. Empty if it only computes."""
    shown = name.removeprefix("builtins.")
    for what, pattern in _OUTSIDE.items():
        if re.fullmatch(pattern, name):
            return f"depends on {what} through `{shown}`"
    is_known = (_COMPUTING.fullmatch(name) or _REPORTING.fullmatch(name)) and not _UNFOLLOWED.fullmatch(name)
    return "" if is_known else f"uses `{shown}`, which is not known to be free of state"
