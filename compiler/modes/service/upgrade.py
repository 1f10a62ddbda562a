"""Brings a service that an earlier Forge built up to what this one derives from the same rules.

That Forge's own output cannot be derived again. So the attestation tells which files are still as it wrote them.
"""

import ast
import json
from collections.abc import Callable, Mapping
from contextlib import suppress

from ....core.hashing import sha256
from ....project.outline import BODY, IMPORTS, Outline, imported_names
from ....rules import emit
from ....rules.emit.service.domain import is_lazy
from ....rules.model import Module
from ....sandbox.guest.source import names_in
from ...coder.splice import spliced, without
from ...runs import tree
from ...workspace import Workspace
from .requirements import renewed_pyproject, renewed_requirements

NOTE = "An earlier Forge built this service, so its support code and tests are renewed too."

_MIGRATOR = "migrations/env.py"
_NEEDED: dict[str, Callable[[str, str], str]] = {
    "schema.sql": lambda _text, today: today,
    "pyproject.toml": renewed_pyproject,
    "requirements.txt": renewed_requirements,
    "requirements-dev.txt": renewed_requirements,
}
"""The files that are not Python, each with how it is renewed."""
_OPTIONAL = ("Dockerfile", "compose.yaml", ".gitignore")
"""The new code works without their new form, so one that was changed by hand stays."""


def is_outdated(work: Workspace, module: Module) -> bool:
    return work.read(_path(module, "app")) is not None and work.read(_path(module, "middleware")) is None


def renewed(
    work: Workspace, module: Module, derived: Mapping[str, str]
) -> tuple[dict[str, str], list[tuple[str, str]]]:
    """The files that change, and each file and name where that may overwrite a change made by hand."""
    if not is_outdated(work, module):
        return {}, []
    written = {each.name for each in module.operations if emit.lower(module, each) is None}
    texts, doubts, attested = {}, [], _attested(work)
    for path in _concerned(work, module, derived):
        file = _File(path, work.text(path), derived[path], written)
        if file.differing or not file.text:
            texts[path] = file.renewed()
            is_changed = file.text and attested.get(path) not in file.hashes()
            doubts += [(path, f"{name}, perhaps changed by hand") for name in file.differing if is_changed]
    return texts | _untouched(work, derived, attested), doubts


def _untouched(work: Workspace, derived: Mapping[str, str], attested: Mapping[str, str]) -> dict[str, str]:
    found = {path: sha256(text) if (text := work.text(path)) else None for path in _OPTIONAL}
    return {path: derived[path] for path in found if path in derived and found[path] == attested.get(path)}


def _path(module: Module, name: str) -> str:
    return f"src/{module.name.replace('.', '/')}/{name}.py"


def _concerned(work: Workspace, module: Module, derived: Mapping[str, str]) -> list[str]:
    """The operations only if one of them now reads a page differently."""
    paths = [*(path for path in emit.service_files(module) if path.endswith(".py")), *_NEEDED]
    operations = _path(module, "operations")
    differing = _File(operations, work.text(operations), derived.get(operations, ""), set()).differing
    if any(each.name in differing and is_lazy(module, each) for each in module.operations):
        paths += [operations, _path(module, "_support")]
    return [path for path in paths if path in derived]


def _attested(work: Workspace) -> dict[str, str]:
    with suppress(ValueError, LookupError, TypeError):
        return {each["name"]: each["digest"]["sha256"] for each in json.loads(work.text(tree.ATTESTATION))["subject"]}
    return {}


class _File:
    """A file as the project has it, beside today's. `written` are the operations that no rule gives a formula for."""

    def __init__(self, path: str, text: str, today: str, written: set[str]) -> None:
        self.text, self._path, self._today, self._written = text, path, today, written
        self._old, self._new = (Outline(each if path.endswith(".py") else "") for each in (text, today))

    @property
    def differing(self) -> list[str]:
        if self._path in _NEEDED:
            return [] if self.text == self.renewed() else ["the file"]
        names = [name for name in self._new.changed_from(self._old) if name in self._new.parts]
        return [name for name in names if name not in (IMPORTS, *self._written)]

    def hashes(self) -> list[str]:
        """As it is, and without the definitions that were added to it."""
        return [sha256(self.text), *([sha256(without(self.text, self._added()))] if self._added() else [])]

    def renewed(self) -> str:
        if self._path in _NEEDED:
            return _NEEDED[self._path](self.text, self._today)
        text = "\n\n".join([self._today, *(f"{self._old.text(each)}\n" for each in self._statements())])
        kept = [*self._added(), *sorted(self._written & self._old.parts.keys())]
        text = spliced(text, self._old, {name: name for name in kept}, with_docstrings=True)
        while dead := [name for name in kept if self._is_left_over(name, Outline(text))]:
            text = without(text, dead)
        return text

    def _added(self) -> list[str]:
        known = {*self._new.parts, BODY, IMPORTS}
        return [name for name in self._old.parts if name not in known and name.rpartition(".")[0] in ("", *known)]

    def _statements(self) -> list[ast.stmt]:
        """Statements added for their effect, as `app.add_middleware(…)` is, and imports that nothing uses."""
        if self._path == _MIGRATOR:
            return []
        known, used = {ast.dump(each) for each in self._new.tree.body}, names_in(self._old.tree)
        imports = [each for each in self._old.parts.get(IMPORTS, ()) if used.isdisjoint(imported_names(each))]
        body = [each for each in self._old.parts.get(BODY, ()) if names_in(each)]
        return [each for each in (*imports, *body) if ast.dump(each) not in known]

    def _is_left_over(self, name: str, merged: Outline) -> bool:
        """A helper of the earlier Forge's code."""
        was_used = name.startswith("_") and name in names_in(self._old.tree)
        return was_used and name in merged.parts and name not in names_in(merged.tree)
