"""The griffe gate: a public interface that breaks its users, or departs from the rules."""

import ast
from collections.abc import Iterable, Sized
from dataclasses import replace
from typing import TYPE_CHECKING

from ...core.findings import Finding
from ...core.text import count
from ...project.model import Project
from .. import analysis
from ..guest.reply import Reply
from ..protocol import Context, Defect, NotApplicable, Outcome
from ..specifications import load_specifications
from .guest import Declared, DeclaredField, DeclaredRoute, GriffeJob, RulesFile

if TYPE_CHECKING:
    from ...rules.model import Module, Operation, Route
    from ...rules.types import Field

TOOL = "griffe"
COMPARES_BASE = True
DEFECT = Defect("a removed function", "src/patient/api.py", "NEW = 1\n", before="def old() -> None: ...\n")

_BREAKS = {
    "object-removed": "A public module, class, function, attribute or re-export is gone, so code that uses it fails.",
    "export-removed": "A name left `__all__`, so `import *` and type checkers no longer offer it.",
    "reexport-changed": "A public name now stands for something else, outside the project, which cannot be compared.",
    "kind-changed": "A public name is another kind of thing, such as a property for a method, and is used otherwise.",
    "base-removed": "A class lost a base, so `isinstance` and `except` clauses that rely on it stop matching.",
    "async-changed": "A function became async or stopped being so. Every caller must add or drop `await`.",
    "parameter-removed": "A parameter is gone or renamed, so calls that pass it fail.",
    "parameter-moved": "A parameter has another position, so positional calls give it the wrong value.",
    "parameter-changed-kind": "A parameter can no longer be passed by position, or no longer by name.",
    "parameter-changed-default": "A default changed, so calls that leave it out behave differently.",
    "parameter-changed-required": "A parameter lost its default, so calls that leave it out fail.",
    "parameter-added-required": "A new parameter has no default, so every existing call fails.",
    "parameter-changed-type": "A parameter no longer accepts all that it did. Widening a type is no break.",
    "return-changed-type": "A function may return what its callers do not expect. Narrowing a type is no break.",
    "attribute-changed-type": "An attribute may hold what its readers do not expect.",
    "fields-changed": "A named tuple has other fields, or another order, so unpacking or indexing it goes wrong.",
    "constant-changed": "A public constant or enum member has another value, which users may have stored or assumed.",
}
_WAY_OUT = "Keep the old form working beside the new, or add a waiver, which a maintainer accepts with --trust-change."
EXPLANATIONS = {
    **analysis.EXPLANATIONS,
    **{code: f"{meaning} {_WAY_OUT}" for code, meaning in _BREAKS.items()},
    "rules-drift": "An operation, record, error or route is missing from the code, or differs from its declaration in "
    "rules/*.rules. The rules are what was approved: restore the code, or change the rules first.",
}


def run(context: Context) -> Outcome:
    project, base = context.project, None if context.settings.application else context.base
    unloaded: list[Finding] = []
    rules = [_describe(path, module) for path, module in load_specifications(context, unloaded)]
    modules, before = _importable(project), _importable(base) if base else {}
    if not (rules or unloaded or before):
        raise NotApplicable(_why_nothing(context))
    job = GriffeJob(modules=modules, rules=rules, base_root=str(base.root) if base else "", base_modules=before)
    reply = analysis.analyse(context, job, modules)
    _excuse_broken_base(reply)
    reply.unchecked += unloaded
    against = _against(before, rules)
    return analysis.outcome(f"{count(len(reply.examined), 'module')} against {against}", reply)


def _why_nothing(context: Context) -> str:
    if context.settings.application:
        return "an application has no public API to guard"
    return "the base ships no Python to compare" if context.base else "no base to compare, and no rules"


def _against(before: Sized, rules: Sized) -> str:
    return " and ".join(name for name, some in (("the base", before), (count(len(rules), "rules file"), rules)) if some)


def _importable(project: Project) -> dict[str, str]:
    return {
        path: name
        for path, name in project.modules.items()
        if path.endswith(".py") and all(map(str.isidentifier, name.split(".")))
    }


def _excuse_broken_base(reply: Reply[None]) -> None:
    """A module that no Python could import promised nothing, and the change that mends it must be able to pass."""
    note = "this is the base's version of the file, so there was nothing to compare"
    reply.findings += [
        replace(finding, line=0, column=0, help="", blocking=False, note=note)
        for finding in reply.unchecked
        if finding.path in reply.data
    ]
    reply.unchecked = [finding for finding in reply.unchecked if finding.path not in reply.data]


def _describe(path: str, module: "Module") -> RulesFile:
    return RulesFile(
        path=path,
        module=module.name,
        aliases=_aliases(module),
        enums=[_enum(name, kind) for name, kind in module.aliases.items() if _enum_of(kind) == name],
        operations=[
            Declared(each.symbol, each.signature, each.line, _fields(each.parameters), str(each.returns))
            for each in _as_built(module)
        ],
        records=[
            Declared(each.name, f"{each.name}({', '.join(map(str, each.fields))})", 0, _fields(each.fields))
            for each in module.records
        ],
        errors=[Declared(each.name, f"ERROR {each.name}", each.line) for each in module.errors],
        routes=[_route(each, each.route) for each in module.operations if each.route],
    )


def _aliases(module: "Module") -> dict[str, str]:
    """An ENUM is a class of the code, and no other name for a Literal."""
    return {name: _enum_of(kind) or kind.spelt_out() for name, kind in module.aliases.items() if _enum_of(kind) != name}


def _enum(name: str, kind: object) -> Declared:
    members = getattr(kind, "values", ())
    return Declared(name, f"ENUM {name}({', '.join(members)})", 0, [DeclaredField(each, "", None) for each in members])


def _as_built(module: "Module") -> Iterable["Operation"]:
    """A service's functions also take its tables, the time and the caller."""
    if not module.is_service:
        return module.operations
    from ...rules import emit

    return [emit.as_built(module, operation) for operation in module.operations]


def _route(operation: "Operation", route: "Route") -> DeclaredRoute:
    names = [parameter.name for parameter in operation.inputs]
    return DeclaredRoute(f"{route.method} {route.path}", route.status, names, route.line)


def _fields(fields: Iterable["Field"]) -> list[DeclaredField]:
    return [DeclaredField(each.name, str(each.type), _default(each)) for each in fields]


def _default(field: "Field") -> str | None:
    match field.default:
        case ast.Constant(str(member)) if enum := _enum_of(field.type) or _enum_of(getattr(field.type, "item", None)):
            return f"{enum}.{member}"
    return ast.unparse(field.default) if field.default else None


def _enum_of(kind: object) -> str:
    return getattr(kind, "enum", "")
