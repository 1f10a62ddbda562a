"""Imports that keep out of the way of the names in a rules file."""

from ..model import Module
from ..names import unused
from .files import declared_names, import_line


class ImportNames:
    def __init__(self, module: Module) -> None:
        own = (each.name for operation in module.operations for each in (*operation.parameters, *operation.fresh))
        self.taken = {*declared_names(module), *own, *(entity.table for entity in module.entities)}
        self.lines: dict[str, str] = {}
        """Each import by the name that it binds."""
        self._locals: dict[tuple[str, str], str] = {}

    def imported(self, name: str, origin: str, wanted: str = "") -> str:
        """The name under which the file has it: the usual one, unless the rules have taken that."""
        if (name, origin) not in self._locals:
            local = self._locals[name, origin] = self.free(wanted or name)
            if (origin, local) != ("builtins", name):
                self.lines[local] = import_line(name, origin, local)
        return self._locals[name, origin]

    def free(self, name: str) -> str:
        return unused(name, {*self.taken, *self._locals.values()})
