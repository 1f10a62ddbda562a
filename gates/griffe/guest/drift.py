"""Where code departs from the signatures, records and errors that a rules file declares."""

import ast
from collections.abc import Iterator

from griffe import Attribute, Class, Function, Object, Parameter, ParameterKind

from ....core.findings import Finding
from ....sandbox.guest.source import parse_expression
from . import Declared, RulesFile
from .annotations import Reader
from .tree import Tree, lineage, stored_fields


class Drift:
    def __init__(self, tree: Tree, rules: RulesFile) -> None:
        self.tree, self.rules = tree, rules
        self.expected = Reader(tree, aliases=rules.aliases)

    def findings(self) -> Iterator[Finding]:
        module = self.tree.find(self.rules.module)
        checks = {self.operation: self.rules.operations, self.record: self.rules.records, self.error: self.rules.errors}
        for check, declarations in (checks | {self.enum: self.rules.enums}).items():
            for declared in declarations:
                found = self.find(module, declared.name) if module else None
                if found is None:
                    yield self.missing(declared)
                else:
                    yield from (self.finding(found, declared, fault) for fault in check(found, declared))

    def find(self, module: Object, name: str) -> Object | None:
        """A method may be inherited."""
        first, _, method = name.partition(".")
        found = self.tree.exposed(module, first)
        if not method or not isinstance(found, Class):
            return None if method else found
        return next(
            (self.tree.find(f"{each.path}.{method}") for each in lineage(found) if method in each.members), None
        )

    def enum(self, found: Object, declared: Declared) -> Iterator[str]:
        if not isinstance(found, Class) or not _is_enum(found):
            yield "is not an Enum"
        elif sorted(names := _member_names(found)) != sorted(each.name for each in declared.fields):
            yield f"has the members ({', '.join(names)})"

    def operation(self, found: Object, declared: Declared) -> Iterator[str]:
        if not isinstance(found, Function):
            yield "is not a function"
            return
        if "async" in found.labels:
            yield "is async"
        if any(parameter.kind is not ParameterKind.positional_or_keyword for parameter in found.parameters):
            yield "has parameters that cannot be passed both by position and by name"
        parameters = list(found.parameters)
        if "." in declared.name and parameters:
            parameters, declared = parameters[1:], declared._replace(fields=declared.fields[1:])
            yield from (f"is a {label}" for label in found.labels & {"staticmethod", "classmethod"})
        yield from self.fields(found, parameters, declared, "parameter")
        if not self.same_type(found, found.returns, declared.returns):
            yield f"returns `{found.returns}`" if found.returns else "does not say what it returns"

    def record(self, found: Object, declared: Declared) -> Iterator[str]:
        if not isinstance(found, Class):
            yield "is not a class"
        elif "__init__" in found.all_members:
            yield from self.fields(found, list(found.parameters)[1:], declared, "field")
        else:
            stored = stored_fields(found)
            fields = [Parameter(each.name, annotation=each.annotation, default=each.value) for each in stored]
            yield from self.fields(found, fields, declared, "field")

    def error(self, found: Object, _declared: Declared) -> Iterator[str]:
        if not (isinstance(found, Class) and found.bases):
            yield "is not an exception class"

    def fields(self, owner: Object, found: list[Parameter], declared: Declared, noun: str) -> Iterator[str]:
        names = [parameter.name for parameter in found]
        if names != [field.name for field in declared.fields]:
            yield f"has the {noun}s ({', '.join(names)})"
            return
        for parameter, field in zip(found, declared.fields, strict=True):
            if not self.same_type(owner, parameter.annotation, field.type):
                typed = f"`{parameter.name}: {parameter.annotation}`"
                yield f"has {typed}" if parameter.annotation else f"gives no type for `{parameter.name}`"
            if not self.same_default(owner, parameter.default, field.default):
                yield f"has another default for `{parameter.name}`"

    def same_type(self, owner: Object, annotation: object, expected: str) -> bool:
        return annotation is not None and Reader(self.tree, owner.parent).read(annotation) == self.expected.read(
            expected
        )

    def same_default(self, owner: Object, default: object, expected: str | None) -> bool:
        if default is None or expected is None:
            return default is expected
        constant = self.tree.exposed(owner.module, str(default)) if str(default).isidentifier() else None
        written = [default, constant.value] if isinstance(constant, Attribute) else [default]
        return _spelling(expected) in map(_spelling, written)

    def missing(self, declared: Declared) -> Finding:
        name = f"{self.rules.module}.{declared.name}"
        return Finding(
            code="rules-drift",
            message=f"The rules declare `{name}`, and the code does not provide it.",
            help=f"Define `{declared.signature}` and make it importable from `{self.rules.module}`.",
            path=self.rules.path,
            line=declared.line,
            symbol=declared.name,
            identity=name,
        )

    def finding(self, found: Object, declared: Declared, fault: str) -> Finding:
        return self.tree.finding(
            found,
            code="rules-drift",
            message=f"`{declared.name}` {fault}, but {self.rules.path} declares `{declared.signature}`.",
            help="Restore the declared form, or change the rules first and have them approved.",
            identity=f"{declared.name} {fault}",
        )


def _is_enum(found: Class) -> bool:
    return any(str(base).endswith("Enum") for each in lineage(found) for base in each.bases)


def _member_names(enum: Class) -> list[str]:
    attributes = (each for each in enum.members.values() if isinstance(each, Attribute) and each.value is not None)
    return [each.name for each in attributes if "class-attribute" in each.labels and not each.name.startswith("_")]


def _spelling(default: object) -> str:
    """One spelling for a default, however it is quoted, qualified or deferred."""
    node = parse_expression(str(default))
    match node:
        case ast.Call(func=ast.Lambda(body=body)):
            return _spelling(ast.unparse(body))
        case ast.Call(func=ast.Name("list" | "dict" as kind), args=[]):
            return "[]" if kind == "list" else "{}"
        case ast.Call(func=ast.Attribute(attr=name)):
            node.func = ast.Name(name)
        case ast.Constant(float(number)) if number.is_integer():
            return str(int(number))
    return ast.unparse(node)
