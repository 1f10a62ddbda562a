"""Puts a file together from its main blocks, with just the definitions and imports that they use."""

import inspect
import re
import symtable
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import groupby

from ..desugar import RUNTIME
from ..model import Module
from ..typecheck.members import ROUNDING_MODES
from .docstrings import docstring

STANDARD = {
    "re": "",
    "builtins": "",
    "Iterable": "collections.abc",
    "deepcopy": "copy",
    **dict.fromkeys(("ceil", "floor", "isfinite", "prod"), "math"),
    "monthrange": "calendar",
    **dict.fromkeys(("astuple", "dataclass", "is_dataclass"), "dataclasses"),
    **dict.fromkeys(("date", "datetime", "timedelta"), "datetime"),
    **dict.fromkeys(("MAX_PREC", *ROUNDING_MODES, "Context", "Decimal"), "decimal"),
    **dict.fromkeys(("Any", "Literal", "cast"), "typing"),
}
"""Where each name that generated code may use comes from; nowhere for a module."""

Definitions = Callable[[str], str | None]
"""The source that defines a name, if the file is to hold it."""


def import_line(name: str, source: str, local: str = "") -> str:
    alias = f" as {local}" if local and local != name else ""
    return (f"from {source} import {name}" if source else f"import {name}") + alias


def standard_imports() -> dict[str, str]:
    """By local name. Each is also offered with a leading `_`, for a file in which the user has taken the plain one."""
    return {
        local: import_line(name, source, local) for name, source in STANDARD.items() for local in (name, f"_{name}")
    }


def runtime_source(name: str, taken: Collection[str] = ()) -> str | None:
    if name not in RUNTIME or name in taken:
        return None
    source = inspect.getsource(RUNTIME[name]).strip()
    for clash in STANDARD.keys() & set(taken):
        source = re.sub(rf"\b{clash}\b(?=[.(\[\],])", f"_{clash}", source)
    return source


def declared_names(module: Module) -> set[str]:
    return {*module.aliases, *(each.name for each in (*module.records, *module.errors, *module.operations))}


def globals_used(source: str) -> list[str]:
    """The names that a block of statements needs from the rest of its file."""
    top = symtable.symtable(source, "<generated>", "exec")
    own = {each.get_name() for each in top.get_symbols() if each.is_assigned() or each.is_imported()}
    # A cast names its type in a string.
    quoted = [
        name for text in re.findall(r"""\b_?cast\((["'].*?["']), """, source) for name in re.findall(r"\w+", text)
    ]
    return [name for name in dict.fromkeys([*_globals(top), *quoted]) if name not in own]


def _globals(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (each.get_name() for each in table.get_symbols() if each.is_global() and each.is_referenced())
    for child in table.get_children():
        yield from _globals(child)


def with_definitions(blocks: Iterable[str], define: Definitions, seen: set[str] | None = None) -> list[str]:
    """The definitions that the blocks need, each after those that it needs itself."""
    seen = set() if seen is None else seen
    found = []
    for name in (name for block in blocks for name in globals_used(block)):
        if name not in seen:
            seen.add(name)
            if source := define(name):
                found += [*with_definitions([source], define, seen), source]
    return found


def constants_first(definitions: list[str]) -> list[str]:
    """Unless a constant calls one of the functions, since it is worked out on import."""
    functions = {match[1]: each for each in definitions if (match := re.match(r"def (\w+)", each))}
    constants = [each for each in definitions if each not in functions.values()]
    return definitions if functions.keys() & globals_used("\n".join(constants)) else [*constants, *functions.values()]


def file_source(doc: Iterable[str], blocks: list[str], imports: Mapping[str, str], also: Iterable[str] = ()) -> str:
    """`imports` offers an import line by name. `also` is lines that the file has in any case."""
    used = globals_used("\n".join(blocks))
    lines = {*also, *(imports[name] for name in used if name in imports)}
    body = _spaced(blocks)
    gap = "\n" if re.match(r"@|def |class |#", body) else ""
    return "\n\n".join(filter(None, [docstring(doc), _import_block(lines), body and gap + body])) + "\n"


def _spaced(blocks: list[str]) -> str:
    """Constants stand together, and everything else two lines apart."""
    runs = groupby(blocks, lambda block: bool(re.match(r"(?!def |class )\w", block)))
    return "\n\n\n".join(("\n" if constants else "\n\n\n").join(run) for constants, run in runs)


def _import_block(lines: set[str]) -> str:
    merged: dict[str, list[str]] = {}
    for line in sorted(lines):
        start, _, name = line.partition(" import ") if " as " not in line else (line, "", "")
        merged.setdefault(start, []).extend(filter(None, [name]))
    statements = [f"{start} import {', '.join(names)}" if names else start for start, names in merged.items()]
    ordered = sorted(statements, key=lambda line: (_section(line), line.startswith("from "), line))
    return "\n\n".join("\n".join(section) for _, section in groupby(ordered, _section))


def _section(line: str) -> int:
    top = line.split()[1].split(".")[0]
    if top == "__future__":
        return 0
    return 1 if top in sys.stdlib_module_names else 2 if top in ("pytest", "hypothesis") else 3
