"""Breaking changes between two revisions: those that griffe finds, and those that it lets through."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from griffe import (
    Alias,
    Attribute,
    Breakage,
    BreakageKind,
    Class,
    Function,
    Module,
    Object,
    Parameter,
    ParameterKind,
    Parameters,
    find_breaking_changes,
)

from ....core.findings import Finding
from .annotations import Reader, Union, ancestors, fits
from .signatures import Signatures
from .tree import Member, Tree, final, is_promised
from .tuples import tuple_constructor
from .values import RELEASE, spelling

_HELP = "Keep the old form working. If the break is meant, add a waiver with the reason."
_WORDING = {
    BreakageKind.PARAMETER_MOVED: "moves its parameter `{name}` to another position",
    BreakageKind.PARAMETER_REMOVED: "no longer has the parameter `{name}`",
    BreakageKind.PARAMETER_CHANGED_KIND: "no longer takes `{name}` in the same way",
    BreakageKind.PARAMETER_CHANGED_DEFAULT: "changes the default of `{name}`",
    BreakageKind.PARAMETER_CHANGED_REQUIRED: "now requires `{name}`",
    BreakageKind.PARAMETER_ADDED_REQUIRED: "has a new required parameter, `{name}`",
}
_BINDINGS = {"staticmethod": "a static method", "classmethod": "a class method"}


class Comparison:
    def __init__(self, old: Tree, new: Tree) -> None:
        self.old, self.new = old, new
        self.seen: set[tuple[str, str]] = set()

    def findings(self) -> Iterator[Finding]:
        for name, module in self.old.loaded.items():
            if name.startswith("_"):
                continue
            if name in self.new.loaded:
                yield from self.compare(module, self.new.loaded[name])
            else:
                yield self.removed(module, None)

    def compare(self, old: Object, new: Object) -> Iterator[Finding]:
        if (old.path, new.path) in self.seen:
            return
        self.seen.add((old.path, new.path))
        was, now = tuple_constructor(old), tuple_constructor(new)
        if was and now:
            yield from self.named_tuple(was, now, new)
        if old.kind is new.kind or not (was and now):
            yield from self.by_kind(old, new)

    def named_tuple(self, was: Function, now: Function, new: Object) -> Iterator[Finding]:
        """Even a last field with a default breaks the code that unpacks the tuple."""
        names = [", ".join(field.name for field in each.parameters) for each in (was, now)]
        if names[0] != names[1]:
            yield self.change(new, "fields-changed", f"had the fields ({names[0]}) and now has ({names[1]})")
            return
        yield from self.parameters(was, now, new)
        for one, other in zip(was.parameters, now.parameters, strict=True):
            if one.annotation and other.annotation and not isinstance(new, Class):  # A class's are attributes.
                before, after = self.types(was, one.annotation, now, other.annotation)
                if not fits(after, before):
                    change = f"had `{one.name}: {one.annotation}` and now has `{other.annotation}`"
                    yield self.change(new, "attribute-changed-type", change)

    def by_kind(self, old: Object, new: Object) -> Iterator[Finding]:
        if isinstance(old, Function) and isinstance(new, Function):
            yield from self.function(old, new)
        elif isinstance(old, Attribute) and isinstance(new, Attribute):
            yield from self.attribute(old, new)
        elif isinstance(old, Class | Module) and old.kind is new.kind:
            yield from self.members(old, new)
            yield from self.bases(old, new)
            yield from self.first_constructor(old, new)
        elif old.kind is not new.kind and not {old.kind.value, new.kind.value} <= {"attribute", "type alias"}:
            yield self.change(new, "kind-changed", f"changes from {old.kind.value} to {new.kind.value}")

    def members(self, old: Object, new: Object) -> Iterator[Finding]:
        successors = new.all_members
        for name, member in old.all_members.items():
            if not is_promised(member):
                continue
            if name in successors:
                yield from self.member(old, member, new, successors[name])
            elif name == "__init__" and isinstance(member, Function):
                yield from self.lost_constructor(member, new)
            else:
                yield self.removed(member, new)

    def member(self, old: Object, before: Member, new: Object, after: Member) -> Iterator[Finding]:
        if before.is_exported and new.exports is not None and not after.is_exported:
            yield self.change(after, "export-removed", "is no longer in `__all__`")
        targets = final(before), final(after)
        if targets[0] and targets[1]:
            yield from self.compare(targets[0], targets[1])
            yield from self.shadowing(old, new, before.name)
        elif _origin(before) != _origin(after) or targets[0]:
            yield self.reexport(before, after)

    def reexport(self, before: Member, after: Member) -> Finding:
        """One side is outside the project, or gone."""
        was, now = _origin(before), _origin(after)
        if final(before) and now.partition(".")[0] in self.new.loaded:
            return self.change(after, "object-removed", f"is imported from `{now}`, where it is not defined")
        return self.change(after, "reexport-changed", f"was `{was}` and is now `{now}`, which cannot be compared")

    def shadowing(self, old: Object, new: Object, name: str) -> Iterator[Finding]:
        if isinstance(old, Module) and name in old.imports:
            before, after = self.old.exposed(old, name), self.new.exposed(new, name)
            if before and isinstance(after, Module) and not isinstance(before, Module):
                yield self.removed(before, new)
            elif before and after:
                yield from self.compare(before, after)

    def bases(self, old: Object, new: Object) -> Iterator[Finding]:
        if isinstance(old, Class) and isinstance(new, Class):
            kept = ancestors(new) | {"object", "Generic", "ABC", "Protocol"}
            if any(name.endswith("Error") for name in kept):
                kept |= {"Exception"}
            for name in sorted(ancestors(old) - kept):
                if not name.startswith("_") and not any(other.endswith(name) for other in kept):
                    yield self.change(new, "base-removed", f"no longer derives from `{name}`")

    def first_constructor(self, old: Object, new: Object) -> Iterator[Finding]:
        """What a base class from outside the project took is not known."""
        if not isinstance(old, Class) or "__init__" in old.all_members or len(old.resolved_bases) < len(old.bases):
            return
        if isinstance(added := new.members.get("__init__"), Function):
            bare = Function("__init__", parameters=Parameters(*list(added.parameters)[:1]), parent=old)
            yield from (replace(found, line=found.line or new.lineno or 0) for found in self.function(bare, added))

    def lost_constructor(self, old: Function, new: Object) -> Iterator[Finding]:
        if len(old.parameters) > 1:
            yield self.removed(old, new)

    def parameters(self, old: Function, new: Function, place: Object) -> Iterator[Finding]:
        if _binding(old) != _binding(new):
            return
        for breakage in _griffe_breakages(_as_called(self.old, old), _as_called(self.new, new)):
            parameter = breakage.old_value or breakage.new_value
            if breakage.kind in _WORDING:
                code = breakage.kind.name.lower().replace("_", "-")
                yield self.change(place, code, _WORDING[breakage.kind].format(name=parameter.name))

    def function(self, old: Function, new: Function) -> Iterator[Finding]:
        yield from self.parameters(old, new, new)
        if ("async" in old.labels) != ("async" in new.labels):
            yield self.change(new, "async-changed", "is now async" if "async" in new.labels else "is no longer async")
        if (was := _binding(old)) != (now := _binding(new)):
            yield self.change(new, "kind-changed", f"changes from {was} to {now}")
        signatures = Signatures.of(self.old, old, self.new, new)
        yield from (self.change(new, "parameter-changed-type", change) for change in signatures.narrowed_parameters())
        yield from (self.change(new, "return-changed-type", change) for change in signatures.widened_results())

    def attribute(self, old: Attribute, new: Attribute) -> Iterator[Finding]:
        if old.annotation and new.annotation:
            was, now = self.types(old, old.annotation, new, new.annotation)
            if not fits(now, was):
                yield self.change(
                    new, "attribute-changed-type", f"was `{old.annotation}` and is now `{new.annotation}`"
                )
        if (
            "property" in new.labels - old.labels
            and "writable" not in new.labels
            and "instance-attribute" in old.labels
        ):
            yield self.change(new, "kind-changed", "can no longer be assigned to")
        values = _constant(self.old, old), _constant(self.new, new)
        if None not in values and values[0] != values[1]:
            # The values stay out of the message: a constant may be a secret.
            yield self.change(new, "constant-changed", "has another value")

    def types(self, old: Object, before: object, new: Object, after: object) -> tuple[Union, Union]:
        return Reader(self.old, old.parent).read(before), Reader(self.new, new.parent).read(after)

    def change(self, member: Member, code: str, change: str) -> Finding:
        message = f"`{member.path}` {change}."
        return self.new.finding(member, code=code, message=message, help=_HELP, identity=message)

    def removed(self, member: Member, holder: Object | None) -> Finding:
        """Placed at what held the member, or for a module at the file that is gone."""
        tree, place = (self.new, holder) if holder and not isinstance(member, Module) else (self.old, member)
        message = f"`{member.path}` was removed."
        return tree.finding(place, code="object-removed", message=message, help=_HELP, identity=message)


def _griffe_breakages(before: list[Parameter], after: list[Parameter]) -> Iterator[Breakage]:
    """griffe's verdict on one function. A parameter that no caller can name may be renamed."""
    defaults = {each.name: each.default for each in before}
    for was, now in zip(before, after, strict=False):
        if was.kind is ParameterKind.positional_only and now.name not in defaults:
            now.name = was.name
    for now in after:
        if now.default and defaults.get(now.name) and "..." in (now.default, defaults[now.name]):
            now.default = defaults[now.name]  # A stub does not say what its default is.
    holders = Module("old"), Module("new")
    for holder, parameters in zip(holders, (before, after), strict=True):
        holder.set_member("function", Function("function", parameters=Parameters(*parameters)))
    yield from find_breaking_changes(*holders)


def _as_called(tree: Tree, function: Function) -> list[Parameter]:
    return [_as_passed(tree, function, *each) for each in enumerate(function.parameters)]


def _as_passed(tree: Tree, function: Function, index: int, parameter: Parameter) -> Parameter:
    kind = parameter.kind
    is_bound = index == 0 and isinstance(function.parent, Class) and "staticmethod" not in function.labels
    is_operator = function.is_special and function.name not in {"__init__", "__new__", "__call__"}
    if kind is ParameterKind.positional_or_keyword and (is_bound or is_operator):
        kind = ParameterKind.positional_only
    name = {ParameterKind.var_positional: "*args", ParameterKind.var_keyword: "**kwargs", None: ""}.get(kind)
    default = None if parameter.default is None else spelling(tree, function.parent, parameter.default)
    return Parameter(name or parameter.name, kind=kind, default=default)


def _binding(function: Function) -> str:
    return next((words for label, words in _BINDINGS.items() if label in function.labels), "an instance method")


def _origin(member: Member) -> str:
    return member.target_path if isinstance(member, Alias) else member.path


def _constant(tree: Tree, attribute: Attribute) -> str | None:
    if not attribute.name.isupper() or RELEASE.search(attribute.name):
        return None
    try:
        value = ast.literal_eval(spelling(tree, attribute.parent, attribute.value))
    except (ValueError, SyntaxError, TypeError):
        return None
    return repr(sorted(map(repr, value)) if isinstance(value, set) else value)
