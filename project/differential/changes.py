"""From two versions of a project to all that must be compared. It reads text, and runs nothing."""

import ast
import builtins
from collections.abc import Collection, Iterable
from itertools import chain

from ...sandbox.guest.source import base_name, is_dunder, last_name
from ..guest.differential.records import CALL, NAME, SHAPE, VALUE
from ..model import Project
from ..outline import BODY, IMPORTS
from .headers import changed_defaults, fields_of, find_caveat, takes_the_same
from .meaning import compiles_alike
from .targets import CODE, HELPER, Side, Sides, Target, constants_in
from .versions import Part, Version, mentioned, one_sided_names

_TYPE_MAKERS = {"TypeVar", "ParamSpec", "TypeVarTuple", "NewType"}
_CLASS = "its bases, decorators, fields or other code changed, which calls do not show"
_DECLARATION = "it declares something of its class, and what that does cannot be compared"
_TOP_LEVEL = "code that runs when the module is imported changed, and what that does cannot be compared"


class Changes:
    def __init__(self, old: Project, new: Project, also: Collection[str] = ()) -> None:
        """`also` has the dotted names of functions to compare, changed or not."""
        self.old, self.new = Version(old), Version(new)
        every = sorted({**self.old.paths, **self.new.paths})
        self.modules = [each for each in every if self.old.digest(each) != self.new.digest(each)]
        self._targets: dict[tuple[str, Part], Target] = {}
        self._spread: set[Part] = set()
        parts = list(chain(*map(self._changed_parts, self.modules)))
        self._moves = self._find_moves(parts)
        for part in sorted(parts, key=lambda each: not self._is_function(each)):
            self._add_part(part)
        for symbol in also:
            self._add_named(symbol)
        for target in self.targets:
            self._complete(target)

    @property
    def targets(self) -> list[Target]:
        return list(self._targets.values())

    @property
    def incomparable_names(self) -> set[str]:
        """Those that only one version has, and the globals that may differ before any call."""
        values = {each.part.name for each in self.targets if each.kind == VALUE}
        return one_sided_names(self.old, self.new, self.modules) | values

    def _add_named(self, symbol: str) -> None:
        module = max((each for each in self.new.paths if symbol.startswith(f"{each}.")), key=len, default="")
        part = Part(module, symbol.removeprefix(f"{module}."))
        if self.old.functions(part) and self.new.functions(part):
            self._add(CALL, part).proof = ""

    def _changed_parts(self, module: str) -> list[Part]:
        old, new = self.old.outline(module), self.new.outline(module)
        if problem := self.new.unread.get(module) or self.old.unread.get(module):
            self._add(CODE, Part(module, BODY)).caveat = f"one of its versions cannot be parsed: {problem}"
            return []
        reordered = [name for name in new.parts if fields_of(old.parts.get(name, ())) != fields_of(new.parts[name])]
        return [Part(module, name) for name in dict.fromkeys([*new.changed_from(old), *reordered])]

    def _find_moves(self, parts: Iterable[Part]) -> dict[Part, Part]:
        """For a definition that went to another module, its old place by its new."""
        named = [each for each in parts if not each.name.startswith("<")]
        gone = {each.name: each for each in named if not self.new.nodes(each)}
        return {each: gone.pop(each.name) for each in named if not self.old.nodes(each) and each.name in gone}

    def _sides(self, part: Part) -> Sides:
        return Sides(Side(self.old, self._moves.get(part, part)), Side(self.new, part))

    def _add(self, kind: str, part: Part) -> Target:
        if (kind, part) not in self._targets:
            plain = Sides(Side(self.old, part), Side(self.new, part))
            self._targets[kind, part] = Target(kind, plain if kind in (NAME, CODE) else self._sides(part))
        return self._targets[kind, part]

    def _is_function(self, part: Part) -> bool:
        return bool(self.old.functions(part) or self.new.functions(part))

    def _add_part(self, part: Part) -> None:
        if part.name == IMPORTS:
            self._add_imports(part.module)
        elif part.name == BODY:
            self._add_body(part)
        elif part in self._moves.values():
            self._add_name(part)
            self._add_readers(part, None)
        else:
            self._add_definition(part)

    def _add_definition(self, part: Part) -> None:
        old, new = self._sides(part)
        is_lone = not (old.nodes and new.nodes)
        if is_lone and part.owner and not self._stays(part.owner):
            self._add_member_of_lone_class(part, part.owner)
        elif self._is_function(part):
            (self._add_lone_function if is_lone else self._add_function)(part)
        elif self.old.class_of(old.part) or self.new.class_of(part):
            self._add_class(part)
        else:
            self._add_constant(part)

    def _stays(self, part: Part) -> bool:
        return bool(self.old.nodes(part) and self.new.nodes(part))

    def _add_member_of_lone_class(self, part: Part, owner: Part) -> None:
        """A public class that comes or goes has one entry for all its members."""
        if owner in (*self._moves, *self._moves.values()):
            self._add(CODE, part).caveat = "it is added or deleted, while its class moves"
        elif owner.is_private and self._is_function(part):
            self._add_lone_function(part)

    def _add_name(self, part: Part) -> None:
        """A public name that comes or goes is a difference, unless it is still had in another way."""
        if not part.is_private and (not part.owner or self._stays(part.owner)):
            self._add(NAME, part).is_silent = True

    def _add_function(self, part: Part) -> None:
        old, new = self._sides(part)
        is_helper = part.is_private and not takes_the_same(old, new)
        if is_helper:
            self._targets.pop((CALL, part), None)
        target = self._add(HELPER if is_helper else CALL, part)
        (old, new), target.is_edited = target.sides, True
        if old.part == new.part and not target.causes and compiles_alike(old.nodes, new.nodes):
            target.proof = "only the names of its local variables differ"
            return
        names = changed_defaults(old, new) | self._rebound(old, new)
        for side, other in ((old, new), (new, old)):
            side.require_changes(other)
            side.require_uses(names)
        target.caveat = find_caveat(old, new)
        if is_helper:
            self._add_readers(part, None)

    def _rebound(self, old: Side, new: Side) -> set[str]:
        """The names that mean something else in the module that a function has moved to."""
        names = mentioned(new.nodes) if old.part != new.part else ()
        return {
            each for each in names if self.old.binding(old.part.module, each) != self.new.binding(new.part.module, each)
        }

    def _add_lone_function(self, part: Part) -> None:
        """One that is added or deleted."""
        is_added = bool(self.new.nodes(part))
        has, lacks = (self.new, self.old) if is_added else (self.old, self.new)
        is_used = any(has.readers(part))
        kind = self._kind_of_lone(part, lacks, is_used=is_used)
        if kind != HELPER:
            self._add_name(part)
        if kind != NAME:
            sides = self._add(kind, part).sides
            if not (kind == HELPER and is_used and self._is_renamed(sides[is_added], lacks)):
                sides[is_added].require_changes(sides[not is_added])
            if part.is_private or not is_added:
                self._add_readers(part, None)

    def _kind_of_lone(self, part: Part, lacks: Version, *, is_used: bool) -> str:
        is_own_helper = part.is_private and is_used and not self._is_defined(lacks, part)
        if self._may_have_otherwise(lacks, part) and not is_own_helper:
            return CALL
        return HELPER if part.is_private or (lacks is self.old and self._is_extracted(part)) else NAME

    def _may_have_otherwise(self, version: Version, part: Part) -> bool:
        """Whether the version without the `def` may inherit or import the function."""
        owner = version.class_of(part.owner)
        return bool(owner and (owner.bases or is_dunder(part.last))) or part.name in version.imports(part.module)

    def _is_defined(self, version: Version, part: Part) -> bool:
        """Whether the module has such a name in any way, as one of its base classes may."""
        names = [*version.outline(part.module).parts, *version.imports(part.module)]
        return any(each.rpartition(".")[2] == part.last for each in names)

    def _is_extracted(self, part: Part) -> bool:
        """Whether a new function is called by one that was there before."""
        return any(self.old.functions(reader) for reader, _ in self.new.readers(part))

    def _is_renamed(self, side: Side, other: Version) -> bool:
        parts = other.outline(side.part.module).parts
        names = [name for name in parts if not side.version.nodes(Part(side.part.module, name))]
        return any(_bodies(parts[name]) == _bodies(side.nodes) for name in names)

    def _add_class(self, part: Part) -> None:
        old, new = self._sides(part)
        if not (old.nodes and new.nodes):
            self._add_name(part)
            self._add_readers(part, None)
        elif old.meaning != new.meaning or fields_of(old.nodes) != fields_of(new.nodes):
            self._add(SHAPE, part).caveat = _CLASS

    def _add_constant(self, part: Part) -> None:
        old, new = self._sides(part)
        is_read = any(self.old.readers(old.part)) or any(self.new.readers(part))
        if old.meaning == new.meaning or (not is_read and all(map(_is_type, (*old.nodes, *new.nodes)))):
            return
        is_inner = is_read and self._only_serves_readers(old, new)
        target = None if is_inner else self._add(VALUE, part)
        if target and self._is_declared(part) and not all(map(_is_literal, (*old.nodes, *new.nodes))):
            target.caveat = _DECLARATION
        self._add_readers(part, target)

    def _is_declared(self, part: Part) -> bool:
        """Whether a base class or a decorator may act on an attribute."""
        owner = self.new.class_of(part.owner)
        return bool(owner and (owner.bases or owner.decorator_list))

    def _only_serves_readers(self, old: Side, new: Side) -> bool:
        """A constant that is extracted, or a private one that comes, goes or holds the same in another form."""
        if old.nodes and new.nodes:
            held = [sorted(map(repr, constants_in(each.nodes))) for each in (old, new)]
            return new.part.is_private and bool(held[0]) and held[0] == held[1]
        return new.part.is_private or not (old.nodes or is_dunder(new.part.last) or self._is_declared(new.part))

    def _add_imports(self, module: str) -> None:
        old, new = self.old.imports(module), self.new.imports(module)
        if module in self.old.paths and module in self.new.paths:
            for name in sorted({name for name, _ in old.items() ^ new.items()}):
                if not self._is_redefined(Part(module, name)):
                    self._add_import(Part(module, name), was_there=name in old, is_there=name in new)

    def _add_import(self, part: Part, *, was_there: bool, is_there: bool) -> None:
        version = self.new if is_there else self.old
        if part.name.endswith("*") or self._is_for_effect(version, part):
            origin = version.imports(part.module)[part.name]
            self._add(CODE, Part(part.module, BODY)).caveat = f"the import of {origin} changed"
        elif "." not in part.name and (was_there or hasattr(builtins, part.name)):
            self._add_readers(part, None, within=part.module)
            if not is_there and self.old.paths[part.module].endswith("__init__.py"):
                self._add_name(part)

    def _is_redefined(self, part: Part) -> bool:
        return bool(self.old.nodes(part) or self.new.nodes(part))

    def _is_for_effect(self, version: Version, part: Part) -> bool:
        """One of the project's modules that is imported, and never used."""
        is_module = version.imports(part.module)[part.name] in version.paths
        return is_module and part.last not in mentioned(_all(version, part))

    def _add_body(self, part: Part) -> None:
        old, new = self._sides(part)
        target = self._add(CODE, part)
        target.caveat = _TOP_LEVEL
        for side, other in ((old, new), (new, old)):
            known = set(other.meaning)
            changed = [node for node, text in zip(side.nodes, side.meaning, strict=True) if text not in known]
            names = mentioned(changed)
            names |= mentioned(node for name in names for node in side.version.functions(Part(part.module, name)))
            for held in (Part(part.module, name) for name in sorted(names)):
                if all(isinstance(next(iter(each.nodes), None), ast.Assign) for each in self._sides(held)):
                    self._add_dependent(held).hints += changed

    def _add_dependent(self, part: Part) -> Target:
        """A constant whose value may change although its text does not."""
        is_new = (VALUE, part) not in self._targets
        target = self._add(VALUE, part)
        target.is_silent |= is_new
        self._add_readers(part, target)
        return target

    def _add_readers(self, part: Part, cause: Target | None, within: str = "") -> None:
        if part in self._spread:
            return
        self._spread.add(part)
        for reader, name in dict.fromkeys([*self.old.readers(part), *self.new.readers(part)]):
            is_used = self.new.paths.get(reader.module) in self.new.project.modules or reader.module == part.module
            if within in ("", reader.module) and (is_used or self._is_function(reader)) and self._stays(reader):
                self._add_reader(reader, name, cause)

    def _add_reader(self, reader: Part, name: str, cause: Target | None) -> None:
        is_known = any((kind, reader) in self._targets for kind in (CALL, HELPER, CODE))
        if self._is_function(reader):
            target = self._targets.get((HELPER, reader)) or self._add(CALL, reader)
            for side in target.sides:
                side.require_uses([name])
        elif reader.name == BODY or self.new.class_of(reader):
            target = self._add(CODE, reader)
            target.caveat = target.caveat or f"it reads `{name}` on import, and what that does cannot be compared"
        else:
            self._add_dependent(reader)
            return
        target.proof, target.is_edited = "", target.is_edited and is_known
        target.causes.append(cause)

    def _complete(self, target: Target) -> None:
        if target.kind == CALL:
            for at, side in enumerate(target.sides):
                side.reach_helpers([each.sides[at] for each in self.targets if each.kind == HELPER])
        elif target.is_observed and any(side.path in side.version.project.scripts for side in target.sides):
            target.kind, target.caveat = CODE, "it is in a script, which is not run to look at it"


def _all(version: Version, part: Part) -> list[ast.stmt]:
    return [node for name, nodes in version.outline(part.module).parts.items() if name != IMPORTS for node in nodes]


def _bodies(nodes: Iterable[ast.stmt]) -> list[list[str]]:
    return [[ast.dump(each) for each in ast.iter_child_nodes(node)] for node in nodes]


def _is_type(node: ast.stmt) -> bool:
    value = getattr(node, "value", None)
    if isinstance(value, ast.Subscript):
        return base_name(value) in ("list", "dict", "tuple", "set", "type") or base_name(value).istitle()
    is_union = (
        isinstance(value, ast.BinOp)
        and isinstance(value.op, ast.BitOr)
        and not ast.unparse(node).partition(" ")[0].isupper()
    )
    return is_union or (isinstance(value, ast.Call) and last_name(value) in _TYPE_MAKERS)


def _is_literal(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and not mentioned([node.value])
