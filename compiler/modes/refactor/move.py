"""Moving a function, a class or a variable to another module."""

import ast
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ....project.index.names import File, Site, Symbol, Use
from ....project.outline import defined_name
from ....sandbox.guest.source import DEFINITIONS, FUNCTIONS, decorators, last_name, names_in
from .effects import Effect, Effects, combine, evaluated_children
from .import_effects import ImportGraph, has_metaclass
from .import_statements import Import, is_for_types
from .imports import Rewrites
from .proposal import Proposal, Rewrite, Text, block_of, doubt, indentation, refusal, removal, where
from .substitution import is_code, is_echoed, uses_within


class Mover:
    def __init__(self, effects: Effects, symbol: Symbol, definition: Use, target: File) -> None:
        self._effects, self._referents, self._index = effects, effects.referents, effects.index
        self._symbol, self._name, self._source, self._target = symbol, symbol.name, definition.source, target
        self._statement = self._index.statement(definition.node)
        self._inside = uses_within(self._index, self._source, self._statement)
        self._files, self._imports = Rewrites(self._referents), ImportGraph(self._referents)

    def propose(self, sites: Sequence[Site]) -> Proposal:
        span = self._span()
        outside = [site for site in sites if site.use not in self._inside]
        stays = any(map(self._needs_old_name, outside))
        pinned = stays and any(site.kind == "patch" for site in outside)
        for site in outside:
            self._update(site, stays=stays, pinned=pinned)
        if stays:
            self._files.need(self._source, self._import(self._source))
        code = Rewrite(self._source)
        deferred = self._defer(code) if self._would_cycle(stays=stays) else set()
        self._files.carry((use for use in self._inside if use.name not in {self._name, *deferred}), self._target)
        self._carry_annotations(deferred)
        self._files[self._source].replace(*removal(self._source, self._statement, self._source.tree, span))
        self._insert(code.part(span))
        proposal = self._files.proposal()
        proposal.doubts += self._doubts()
        return proposal

    def _span(self) -> tuple[int, int]:
        span, targets = block_of(self._source, self._statement), getattr(self._statement, "targets", [None])
        is_alone = defined_name(self._statement) == self._name and len(targets) == 1
        if not (span and is_alone and self._statement in self._source.tree.body):
            raise refusal(f"`{self._symbol}` is not defined by a statement of its own at the top of its module.")
        if self._source is self._target:
            raise refusal(f"`{self._symbol}` is in {self._target.path} already.")
        for use in self._inside:
            if use.role == "load" and use.name in ("globals", "eval", "exec"):
                raise refusal(f"`{use.name}` at {where(use)} would see the names of another module.")
        return span

    def _import(self, importer: File, alias: str | None = None, *, relative: bool | None = None) -> Import:
        return Import(self._files.spelling(self._target, importer, relative=relative), self._name, alias)

    def _needs_old_name(self, site: Site) -> bool:
        """Whether the old module has to import it, for its own use or for others that cannot be rewritten."""
        use = site.use
        if use is None or use.origin:
            return False
        if use.role == "attribute":
            return bool(site.why) or not is_code(self._index, use) or is_echoed(self._index, use.source, use.node)
        if use.role == "string" and site.kind != "export":
            return use.name == self._name and site.kind == "patch"
        is_starred = use.name not in use.scope.home(use.name).names
        return use.source is self._source or is_starred

    def _update(self, site: Site, *, stays: bool, pinned: bool) -> None:
        """A patch must still reach those whom it reached, so a place that is patched stays in use."""
        use = site.use
        if use is None or use.role == "string":
            if not stays and site.offset is not None:
                self._respell(site.source, site.offset)
        elif use.role == "import":
            self._reimport(use)
        elif use.role == "attribute" and not (pinned or self._needs_old_name(site)):
            self._requalify(use)

    def _reimport(self, use: Use) -> None:
        """An import through a third module goes on working."""
        if use.source is self._target:
            if use.node.asname:
                raise refusal(f"{where(use)} imports `{self._name}` under another name.", "Drop that name first.")
            self._files.redirect(use)
        elif use.origin and self._index.module(use.origin[0], use.source) == self._symbol.parent:
            relative = bool(getattr(self._index.statement(use.node), "level", 0))
            self._files.redirect(use, self._import(use.source, use.node.asname, relative=relative))

    def _requalify(self, use: Use) -> None:
        """`old.name` becomes `new.name`."""
        if self._referents.symbols(use.node.value) != {self._symbol.parent}:
            return
        start, end = use.source.span(use.node.value)
        if use.source is self._target:
            self._files[use.source].replace((start, use.offset or end), "")
            return
        wanted = self._module_import(use.source)
        if self._is_taken(use.source, wanted.bound):
            wanted = wanted._replace(alias=f"{wanted.bound}_module")
        self._files.need(use.source, wanted)
        self._files[use.source].replace((start, end), wanted.bound)

    def _module_import(self, importer: File) -> Import:
        spelt = self._files.spelling(self._target, importer)
        spelt = spelt if spelt.strip(".") else self._target.module
        package, dot, last = spelt.rpartition(".")
        if not dot:
            return Import(last)
        return Import(package if package.strip(".") else package + dot, last)

    def _is_taken(self, source: File, name: str) -> bool:
        uses = (use for use in self._index.uses.get(name, ()) if use.source is source and use.role in ("load", "bind"))
        return any(each.symbol != Symbol(self._target.module) for use in uses for each in self._referents.of_use(use))

    def _respell(self, source: File, offset: int) -> None:
        """A dotted path in a string or a settings file."""
        start = offset - len(self._symbol.module) - 1
        if start >= 0 and source.text[start : offset - 1] == self._symbol.module:
            self._files[source].replace((start, offset - 1), self._target.module)

    def _would_cycle(self, *, stays: bool) -> bool:
        """A module that is run as a script would be loaded a second time, so its cycle is left to be refused."""
        loads_target = stays or self._target.module in self._imports.loaded(self._source.module)
        return loads_target and "__main__" not in self._source.text

    def _defer(self, code: Rewrite) -> set[str]:
        """The old module's names are imported in the functions that use them, once both modules have loaded."""
        uses = list(filter(self._is_left_behind, self._inside))
        at_once = {use.name for use in uses if not (self._start(use) or self._is_hint(use))}
        for start, name in dict.fromkeys((self._start(use), use.name) for use in uses if use.name not in at_once):
            wanted = self._files.import_from(self._source, name, self._target)
            if start and (span := block_of(self._source, start)):
                code.insert(span[0], f"{indentation(self._source, start)}{wanted}\n")
            else:
                self._files.need(self._target, wanted._replace(for_types=True))
        return {use.name for use in uses} - at_once

    def _is_left_behind(self, use: Use) -> bool:
        symbol = Symbol(self._source.module, use.name)
        is_own = use.role == "load" and symbol != self._symbol and self._referents.own_bindings(symbol)
        is_set = all(self._index.statement(each.node) in self._source.tree.body for each in is_own or ())
        return bool(is_own) and is_set and use.scope.home(use.name).kind == "module"

    def _start(self, use: Use) -> ast.stmt | None:
        """The first statement of the function whose body holds `use`, if another can go before it."""
        steps = pairwise([use.node, *self._index.ancestors(use.node)])
        functions = [outer for inner, outer in steps if isinstance(outer, FUNCTIONS) and inner in outer.body]
        if not functions or isinstance(use.node, ast.Global):
            return None
        first = functions[-1].body[0 if ast.get_docstring(functions[-1]) is None else 1]
        return first if block_of(self._source, first) else None

    def _is_hint(self, use: Use) -> bool:
        """Whether it is in the signature of a plain function, in an annotation that is never evaluated."""
        around = [use.node, *self._index.ancestors(use.node)]
        function = self._index.statement(use.node)
        if not (_is_lazy(self._source) and isinstance(function, FUNCTIONS)) or function.decorator_list:
            return False
        return function.returns in around or any(isinstance(each, ast.arg) for each in around)

    def _carry_annotations(self, deferred: set[str]) -> None:
        """Annotations that were never evaluated must not be evaluated now."""
        if _is_lazy(self._source) and not _is_lazy(self._target) and _has_annotations(self._statement):
            is_harmless = not _has_annotations(self._target.tree)
            if is_harmless or deferred or any(map(self._is_late, self._inside)):
                self._files.need(self._target, Import("__future__", "annotations"))

    def _is_late(self, use: Use) -> bool:
        """Whether the name has no value yet when the moved definition runs."""
        bindings = self._index.bindings.get(Symbol(self._source.module, use.name), ())
        for_types = any(is_for_types(node) for each in bindings for node in self._index.ancestors(each.node))
        return use.role == "load" and (use.name == self._name or for_types)

    def _insert(self, code: Text) -> None:
        """Put the code before the first statement that needs it, or else at the end."""
        target, body = self._target, self._target.tree.body
        code = code[: len(code.value.rstrip("\n"))]
        if user := next(filter(self._is_user, body), None):
            self._files[target].insert(self._start_of(user, body[body.index(user) :]), Text.join(code, "\n\n\n"))
            return
        end = len(target.text.rstrip("\n"))
        is_block = any(isinstance(each, DEFINITIONS) for each in (self._statement, *body[-1:]))
        gap = "\n\n\n" if is_block else "\n\n"
        self._files[target].replace((end, len(target.text)), Text.join(gap if end else "", code, "\n"))

    def _start_of(self, user: ast.stmt, later: Sequence[ast.stmt]) -> int:
        span = block_of(self._target, user)
        if not span or set(map(defined_name, later)) & {use.name for use in self._read_at_once()}:
            cause = f"There is no place in {self._target.path} after what `{self._name}` needs and before its users."
            raise refusal(cause)
        return span[0]

    def _read_at_once(self) -> list[Use]:
        return [use for use in self._inside if use.role == "load" and not use.scope.within("function")]

    def _is_user(self, statement: ast.stmt) -> bool:
        is_main = isinstance(statement, ast.If) and "__name__" in names_in(statement.test)
        return is_main or any(last_name(node) == self._name for node in ast.walk(statement))

    def _doubts(self) -> Iterator[Site]:
        """The definition runs at another time now."""
        imports, statement = self._imports, self._statement
        classes = [each for each in ast.walk(statement) if isinstance(each, ast.ClassDef)]
        if any(has_metaclass(each) or any(map(imports.has_hooks, each.bases)) for each in classes):
            yield doubt(self._source, statement, "its base or metaclass may register it when it is defined")
        if combine(map(self._effects.of, _evaluated_at_once(statement))) & (Effect.READS | Effect.ACTS):
            modules = (self._source.module, self._target.module)
            if any(map(self._is_state, self._read_at_once())) or any(map(imports.acts, modules)):
                yield doubt(self._source, statement, "its definition reads what may change while modules load")

    def _is_state(self, use: Use) -> bool:
        """Whether it is a global of the project's that can change, or a function that may read one."""
        if use.scope.home_at(use.name, use.node.lineno).kind != "module" or not is_code(self._index, use):
            return False
        if not any(self._referents.own_bindings(each.symbol) for each in self._referents.of_use(use)):
            return False
        parent = self._index.parents[use.node]
        acts = isinstance(parent, ast.Call) and self._effects.own(parent) & (Effect.READS | Effect.ACTS)
        return bool(acts or self._effects.of(use.node)) or not self._effects.values.is_immutable(use.node)


def _evaluated_at_once(statement: ast.AST) -> Iterator[ast.AST]:
    """The values that a definition computes. Decorators and bases are judged apart."""
    apart = [*decorators(statement), *getattr(statement, "bases", ())]
    for child in evaluated_children(statement):
        if isinstance(child, ast.stmt):
            yield from _evaluated_at_once(child)
        elif child not in apart:
            yield child


def _is_lazy(source: File) -> bool:
    return any(line.startswith("from __future__ import") and "annotations" in line for line in source.lines)


def _has_annotations(node: ast.AST) -> bool:
    return any(getattr(each, "annotation", None) or getattr(each, "returns", None) for each in ast.walk(node))
