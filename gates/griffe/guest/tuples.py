"""Named tuples, whose constructor and order of fields griffe does not see."""

import ast

from griffe import Attribute, Class, Function, Object, Parameter, ParameterKind, Parameters

from ....sandbox.guest.source import base_name, parse_expression
from .tree import lineage, stored_fields


def tuple_constructor(target: Object) -> Function | None:
    """A constructor with a parameter for each field, if `target` is a named tuple in any of its spellings."""
    for holder in lineage(target) if isinstance(target, Class) else [target]:
        if (fields := _fields(holder)) is not None:
            scope = holder if isinstance(holder, Class) else holder.parent
            constructor = Function("__new__", parameters=Parameters(*fields), parent=scope)
            constructor.labels.add("staticmethod")
            return constructor
    return None


def _fields(holder: Object) -> list[Parameter] | None:
    origins = holder.bases if isinstance(holder, Class) else [holder.value] if isinstance(holder, Attribute) else []
    for origin in origins:
        maker = getattr(origin, "canonical_path", "").rpartition(".")[2]
        if maker in ("NamedTuple", "namedtuple"):
            call = parse_expression(str(origin))
            return _listed(call) if isinstance(call, ast.Call) else _declared(holder)
    return None


def _declared(holder: Object) -> list[Parameter] | None:
    if not isinstance(holder, Class):
        return None
    return [_field(each.name, each.annotation, each.value) for each in stored_fields(holder)]


def _listed(call: ast.Call) -> list[Parameter] | None:
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    match call.args[1] if len(call.args) > 1 else keywords.get("field_names"):
        case ast.Constant(str(text)):
            fields = [_field(name) for name in text.replace(",", " ").split()]
        case ast.List(items) | ast.Tuple(items):
            fields = list(map(_item, items))
        case _:
            return None
    for field, default in zip(reversed(fields), reversed(getattr(keywords.get("defaults"), "elts", [])), strict=False):
        field.default = ast.unparse(default)
    return fields


def _item(item: ast.expr) -> Parameter:
    match item:
        case ast.Tuple([ast.Constant(name), annotation]):
            return _field(str(name), ast.unparse(annotation))
    return _field(str(item.value) if isinstance(item, ast.Constant) else base_name(item))


def _field(name: str, annotation: object = None, default: object = None) -> Parameter:
    kind, text = ParameterKind.positional_or_keyword, None if default is None else str(default)
    return Parameter(name, kind=kind, annotation=str(annotation) if annotation else None, default=text)
