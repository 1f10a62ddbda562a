"""A module is also known by a computed name, by `__name__`, and by its file."""

import ast
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from .....project.index.index import PROSE
from .....project.index.names import Site, Use
from .....sandbox.guest.source import last_name
from .search import NameSearch, at, may_spell

_LOADERS = ("import_module", "__import__", "run_module", "find_spec", "iter_modules", "walk_packages")


def module_name_uses(search: NameSearch, name: str) -> Iterator[Site]:
    module = search.symbol.module
    yield from _loaded(search, name)
    for use in search.named("__name__", "__file__", "__package__", roles=["load"]):
        if f"{use.source.module}.".startswith(f"{module}.") and _tells_name(search, use):
            yield at(use, f"`{use.name}` holds the module's name")
    yield from _files(search)


def _loaded(search: NameSearch, name: str) -> Iterator[Site]:
    """A dotted path that is written out is a reference, which the impact has."""
    package = search.symbol.module.removesuffix(search.name)
    spellings = [front + last for front in (package, ".") for last in (search.name, name)]
    for use, call in search.calls(*_LOADERS):
        first = call.args[0] if call.args else ast.Name("")
        is_written = package and getattr(first, "value", None) == search.symbol.module
        if not is_written and may_spell(first, *spellings):
            yield at(use, f"`{use.name}` may load it by a name that is not written out")


def _tells_name(search: NameSearch, use: Use) -> bool:
    """A logger may follow the new name."""
    line = use.source.lines[use.line - 1]
    is_folder = use.name == "__file__" and re.search(r"\.parent|dirname|with_name", line)
    is_logger = last_name(search.index.parents.get(use.node)) in ("getLogger", "get_logger")
    return not (is_folder or is_logger or "__main__" in line)


def _files(search: NameSearch) -> Iterator[Site]:
    pattern = re.compile(rf"(?<![\w.]){search.name}\.py\b|-m +{re.escape(search.symbol.module)}\b")
    yield from (at(use, "a string names its file") for use in search.index.strings if pattern.search(use.name))
    for path, source in search.index.sources.items():
        if source.module == path and PurePosixPath(path).suffix not in PROSE:
            for match in pattern.finditer(source.text):
                yield Site(source, source.position(match.start())[0], None, why="a settings file names its file")
