"""Telling pyright's errors about what frameworks make at run time from real faults.

Each is held to what the project declares, so `book.author_id` passes only if `Book` has a foreign key `author`.
"""

import re
from functools import cached_property
from typing import Protocol

from ....project.frameworks import is_settings
from ....project.providers import installed_modules
from ... import analysis
from ...protocol import Context
from .classes import Classes, Error
from .django import Django
from .flask import Flask
from .guest import DeclarationsJob
from .sqlalchemy import SQLAlchemy

__all__ = ["Error", "Frameworks"]

_NAMES = {"django", "sqlalchemy", "flask", "fastapi", "pydantic-settings"}
_ATTRIBUTE = re.compile(r'Cannot (access|assign to) attribute "(\w+)" for class "(?:type\[)?(\w+)')
_EXTENSIBLE = {"Flask", "FastAPI", "Request", "HttpRequest", "WSGIRequest", "ASGIRequest"}
"""Factories and middleware set attributes on these, for the rest of the project to read."""


class Framework(Protocol):
    def gives(self, owner: str, name: str, /) -> bool:
        """Whether the class `owner` has the attribute `name` at run time."""
        ...

    def gives_mixin(self, heir: str, name: str, /) -> bool:
        """Whether `heir` is a model or a view that has the attribute `name`, so that its mixins may use it."""
        ...

    def explains(self, error: Error, /) -> bool:
        """For errors of other kinds."""
        ...


class Frameworks:
    """Those that are installed for the project."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def explain(self, error: Error) -> bool:
        if not self._installed:
            return False
        attribute = _ATTRIBUTE.match(error.message)
        if attribute and f'Attribute "{attribute[2]}" is unknown' in error.detail:
            return self._is_made(error, attribute[3], attribute[2], is_read=attribute[1] == "access")
        return self._is_about_settings(error) or any(each.explains(error) for each in self._frameworks)

    def _is_made(self, error: Error, owner: str, name: str, *, is_read: bool) -> bool:
        if any(each.gives(owner, name) or each.explains(error) for each in self._frameworks):
            return True
        if owner in _EXTENSIBLE:
            # An attribute that is only read, or only set, is most likely misspelt.
            files = self._classes.files.values()
            return any(name in (file.attached if is_read else file.loaded) for file in files)
        if owner == "object" and error.before.endswith("super()."):
            return self._is_passed_on(error, name)
        return self._is_mixed_in(owner, name)

    def _is_mixed_in(self, mixin: str, name: str) -> bool:
        heirs = self._classes.heirs(mixin)
        return bool(heirs) and all(any(each.gives_mixin(heir, name) for each in self._frameworks) for heir in heirs)

    def _is_passed_on(self, error: Error, method: str) -> bool:
        """A mixin's method calls the one that it overrides, in a class of Django's."""
        mixins = [name for name in self._classes.around(error)[:1] if self._classes.has(name, method)]
        heirs = [heir for mixin in mixins for heir in self._classes.heirs(mixin)]
        return bool(heirs) and all(self._classes.extends(heir, "django.", "rest_framework.") for heir in heirs)

    def _is_about_settings(self, error: Error) -> bool:
        if re.match(r"Arguments? missing for parameter", error.message):
            # pydantic reads the fields of settings from the environment.
            callee = re.match(r"(?:\w+\.)*(\w+)\(", error.marked)
            return bool(callee) and any(base.endswith(".BaseSettings") for base in self._classes.bases(callee[1]))
        # A dict of settings takes other values than those that it starts with.
        is_stored = re.search(r'parameter "value" .* "__setitem__"$', error.message)
        return bool(is_stored and re.match(r"[A-Z_]+\[", error.marked)) and is_settings(
            self._context.project, error.path
        )

    @cached_property
    def _installed(self) -> set[str]:
        return _NAMES.intersection(installed_modules(self._context.environment().site_packages))

    @cached_property
    def _classes(self) -> Classes:
        return Classes(analysis.analyse_each(self._context, self._context.project, DeclarationsJob()).data)

    @cached_property
    def _frameworks(self) -> list[Framework]:
        known = {"django": Django(self._classes), "sqlalchemy": SQLAlchemy(self._classes), "flask": Flask()}
        return [framework for name, framework in known.items() if name in self._installed]
