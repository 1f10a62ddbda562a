"""The project's classes, by name, as pyright's messages give them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from .guest import Class, Declared, Member


@dataclass(frozen=True)
class Error:
    """One of pyright's errors, with the code that it marks."""

    path: str
    line: int
    message: str
    detail: str
    before: str
    """The line up to the mark."""
    marked: str


class Classes:
    """Classes of one name count as one."""

    def __init__(self, files: Mapping[str, Declared]) -> None:
        self.files = files
        self.all = [each for file in files.values() for each in file.classes]
        self._named: dict[str, list[Class]] = defaultdict(list)
        for each in self.all:
            self._named[each.name].append(each)

    def lineage(self, name: str) -> list[Class]:
        """The class and its ancestors within the project."""
        names = [name]
        for each in names:
            bases = (base.rpartition(".")[2] for found in self._named.get(each, ()) for base in found.bases)
            names += [base for base in dict.fromkeys(bases) if base not in names]
        return [found for each in names for found in self._named.get(each, ())]

    def members(self, name: str) -> list[Member]:
        return [member for each in self.lineage(name) for member in each.members]

    def has(self, name: str, member: str) -> bool:
        return any(each.name == member for each in self.members(name))

    def bases(self, name: str) -> set[str]:
        return {base for each in self.lineage(name) for base in each.bases}

    def extends(self, name: str, *modules: str) -> bool:
        """Whether an ancestor is imported from a module whose name starts with one of `modules`."""
        return any(base.startswith(modules) for base in self.bases(name))

    def heirs(self, name: str) -> list[str]:
        """The classes that inherit from it, and that no other inherits from."""
        parents = {base.rpartition(".")[2] for each in self.all for base in each.bases}
        leaves = sorted(self._named.keys() - parents - {name})
        return [leaf for leaf in leaves if any(each.name == name for each in self.lineage(leaf))]

    def around(self, error: Error) -> list[str]:
        """The classes whose bodies hold the error, innermost first."""
        classes: Iterable[Class] = reversed(self.files.get(error.path, Declared()).classes)
        return [each.name for each in classes if each.first_line <= error.line <= each.last_line]
