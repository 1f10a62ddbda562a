"""The aliases, records and errors of a built package."""

import ast
import re

from ...model import DeclaredError, Module
from ...type_relations import hashable
from ...types import Field, Record
from ..ast_utils import parse, substitute
from ..docstrings import docstring

IMPORTS = {"dataclasses": "import dataclasses", "dt": "import datetime as dt"}
_QUALIFIED = {
    **{name: f"dt.{name}" for name in ("date", "datetime", "timedelta")},
    **{name: f"builtins.{name}" for name in ("list", "set", "dict", "tuple")},
}


def type_source(module: Module, name: str) -> str | None:
    if name in module.aliases:
        return f"{name} = {module.aliases[name].spelt_out()}"
    return next((record_source(record) for record in module.records if record.name == name), None)


def record_source(record: Record, *, keywords: bool = False) -> str:
    """With `keywords`, a field that has a default may come before one that has none."""
    names = [field.name for field in record.fields]
    # In a class body, a field called `date` would hide the type of that name from the fields after it.
    hidden = {name: parse(_QUALIFIED[name]) for name in names if name in _QUALIFIED}
    doc = [docstring([record.doc], 4), ""] if record.doc.strip() else []
    fields = [f"    {_field_source(field, hidden)}" for field in record.fields]
    decorator = "@dataclass(frozen=True, kw_only=True)" if keywords else "@dataclass(frozen=True)"
    return "\n".join([decorator, f"class {record.name}:", *doc, *fields])


def _field_source(field: Field, hidden: dict[str, ast.expr]) -> str:
    source = f"{field.name}: {ast.unparse(substitute(parse(str(field.type)), hidden))}"
    if field.default is None:
        return source
    default = ast.unparse(substitute(field.default, hidden))
    if hashable(field.type) or default == "None":
        return f"{source} = {default}"
    factory = {"[]": "list", "{}": "dict", "set()": "set"}.get(default)
    factory = f"lambda: {default}" if factory is None or factory in hidden else factory
    return f"{source} = dataclasses.field(default_factory={factory})"


def error_source(error: DeclaredError) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|_", " ", error.name).capitalize()
    return f"class {error.name}(Exception):\n{docstring([error.message.strip() or f'{words}.'], 4)}"
