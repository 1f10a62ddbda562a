"""References that are not code: strings, names computed at run time, settings files and frameworks."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

from ...sandbox.guest.source import DEFINITIONS, is_dunder, last_name, word_pattern
from .index import PROSE, TEMPLATES
from .names import OUTSIDE, UNKNOWN, File, Scope, Site, Use
from .references import ReferenceSearch
from .resolution import CONSTRUCTORS

_BY_NAME = ("getattr", "hasattr", "setattr", "delattr", "getattr_static")
_HOOKS = ("__getattribute__", "__getattr__", "__setattr__", "__delattr__")
_STATE_HOOKS = ("__getstate__", "__setstate__", "__reduce__", "__reduce_ex__", "__dir__", "__init_subclass__")
_CLASS_MAKERS = ("type", "new_class", "make_dataclass")
_GETTERS = ("attrgetter", "methodcaller")
_BY_STRING = (*_GETTERS, *_HOOKS, "cast", "TypeVar", "ForwardRef", "usefixtures", "getfixturevalue")
_WHOLE = ("vars", "dir", "getmembers")
_DOTTED = re.compile(r"[^\W\d][\w.]*(?::[\w.]+)?")
INERT_DECORATORS = {
    *("property", "cached_property", "setter", "deleter", "staticmethod", "classmethod", "abstractmethod", "final"),
    *("overload", "override", "dataclass", "cache", "lru_cache", "wraps", "contextmanager", "asynccontextmanager"),
    *("total_ordering", "runtime_checkable", "unique", "parametrize", "singledispatch"),
}


class Reflection:
    def __init__(self, search: ReferenceSearch) -> None:
        self._search, self._resolver, self._index, self._name = search, search.resolver, search.index, search.name

    def sites(self) -> Iterator[Site]:
        if "." in self._search.symbol.name and not self._search.is_member:
            return
        yield from self._computed_sites
        word = word_pattern(self._name)
        for use in self._index.strings:
            if self._name in use.name and word.search(use.name):
                yield from self._string(use)
        yield from self._settings()
        for symbol in sorted(self._search.family):
            for use in self._index.bindings[symbol]:
                if why := self._called_from_outside(use):
                    yield Site(use.source, use.line, None, why=why)

    def _settings(self) -> Iterator[Site]:
        for path, source in self._index.sources.items():
            if source.module == path and PurePosixPath(path).suffix not in PROSE and self._name in source.text:
                yield from self._setting(source)
            if source.module == path and self._search.is_member and PurePosixPath(path).suffix in TEMPLATES:
                for match in re.finditer(rf"\{{[{{%][^{{}}]*\.({self._name})(?!\w)", source.text):
                    yield Site(source, source.position(match.start(1))[0], match.start(1), why="a template may read it")

    def _string(self, use: Use) -> Iterator[Site]:
        call = self._index.parents[use.node]
        call = self._index.parents[call] if isinstance(call, ast.keyword) else call
        patched = _is_patch(call)
        if use.name == self._name and self._search.symbol.name:
            yield from self._bare(use, call, patched)
        elif last_name(call) in _GETTERS:
            yield from self._each(use, word_pattern(self._name), f"`{last_name(call)}` may look it up by a string")
        elif _DOTTED.fullmatch(use.name):
            why = "" if patched else "a string spells its path"
            for which in self._segments(use.name, use.source):
                yield Site.at(use, self._name, kind="patch", why=why, likely=True, which=which)
        elif use.name.endswith((f".{self._name}", f":{self._name}")) and isinstance(call, ast.JoinedStr | ast.BinOp):
            yield Site.at(use, self._name, why="a path that is put together ends in its name", which=-1)
        else:
            yield from self._interpreted_sites(use, call)

    def _interpreted_sites(self, use: Use, call: ast.AST) -> Iterator[Site]:
        """`"{0.name}".format(x)` reads an attribute. So does a template with `{{ x.name }}`."""
        if last_name(call) in ("eval", "exec", "compile"):
            yield Site.at(use, self._name, why=f"a string that `{last_name(call)}` runs holds its name")
        elif self._is_listed(use):
            yield Site.at(use, self._name, why="a list of names may hold it")
        elif not self._is_about_others(use, call):
            field = re.compile(rf"\{{[^{{}}]*\.{self._name}(?!\w)")
            yield from self._each(use, field, "a format string may read it", likely=self._search.is_unique)

    def _is_about_others(self, use: Use, parent: ast.AST) -> bool:
        """The string is formatted on the spot, and nothing that it is given leads to the symbol."""
        call = self._index.parents.get(parent)
        if last_name(parent) != "format" or not isinstance(call, ast.Call):
            return not self._search.may_be_target(frozenset({UNKNOWN}))
        given = [*call.args, *(each.value for each in call.keywords)]
        direct = not re.search(rf"\{{[^{{}}]*[.\[][^{{}}]*\.{self._name}(?!\w)", use.name)
        return direct and not any(self._holds(each, use.scope) for each in given)

    def _each(self, use: Use, pattern: re.Pattern[str], why: str, *, likely: bool = False) -> Iterator[Site]:
        """The occurrences of the name at which a match of `pattern` ends."""
        ends = {match.end() for match in pattern.finditer(use.name)}
        for which, match in enumerate(word_pattern(self._name).finditer(use.name)):
            if match.end() in ends:
                yield Site.at(use, self._name, why=why, likely=likely, which=which)

    def _bare(self, use: Use, call: ast.AST, patched: bool) -> Iterator[Site]:
        if self._is_listed(use):
            if self._search.is_target(self._resolver.members([use.scope.symbol], self._name)):
                yield Site.at(use, self._name, kind="export")
        elif isinstance(call, ast.Call) and call.args[1:2] == [use.node] and (patched or last_name(call) in _BY_NAME):
            yield from self._lookup_sites(use, call, patched)
        elif self._computed_sites or last_name(call) in _BY_STRING or self._is_in_its_class(use):
            yield Site.at(use, self._name, why="a string holds its name")

    def _is_listed(self, use: Use) -> bool:
        start = use.source.lines[self._index.statement(use.node).lineno - 1]
        return bool(re.match(r"\s*__(all|slots|match_args)__\b", start))

    def _is_in_its_class(self, use: Use) -> bool:
        """Frameworks read lists of member names from a class body, and hooks such as `__setattr__` are told them."""
        around = list(self._index.ancestors(use.node))
        if any(last_name(each) in _CLASS_MAKERS and getattr(each, "args", [])[1:] for each in around):
            return self._search.is_member
        owner = use.scope.within("class")
        is_near = use.scope is owner or use.owner.last in (*_HOOKS, *_STATE_HOOKS)
        return (
            owner is not None and is_near and self._search.is_target(self._resolver.members([owner.symbol], self._name))
        )

    def _lookup_sites(self, use: Use, call: ast.Call, patched: bool) -> Iterator[Site]:
        found = self._resolver.members(self._resolver.values(call.args[0], use.scope), self._name)
        if self._search.is_target(found):
            why = "" if patched else f"`{last_name(call)}` looks it up by a string"
            yield Site.at(use, self._name, kind="patch", why=why, likely=True)
        elif self._search.may_be_target(found):
            yield Site.at(use, self._name, why=f"`{last_name(call)}` looks its name up in something of unknown type")

    def _segments(self, dotted: str, source: File) -> Iterator[int]:
        for which, match in enumerate(word_pattern(self._name).finditer(dotted)):
            if dotted != self._name and self._search.is_target(self._resolver.dotted(dotted[: match.end()], source)):
                yield which

    def _setting(self, source: File) -> Iterator[Site]:
        for dotted in _DOTTED.finditer(source.text):
            starts = [dotted.start() + match.start() for match in word_pattern(self._name).finditer(dotted[0])]
            for offset in (starts[which] for which in self._segments(dotted[0], source)):
                yield Site(
                    source, source.position(offset)[0], offset, why="a settings file spells its path", likely=True
                )

    @cached_property
    def _computed_sites(self) -> list[Site]:
        names = (*_BY_NAME, *_GETTERS, *_WHOLE, "globals", "locals", "eval", "exec", "__dict__")
        uses = (use for name in names for use in self._index.uses.get(name, ()) if use.role in ("load", "attribute"))
        why = "a name that is computed at run time may be this one"
        return [Site(use.source, use.line, None, why=why, use=use) for use in uses if self._may_compute(use)]

    def _may_compute(self, use: Use) -> bool:
        call = self._index.parents[use.node]
        if use.name == "__dict__":
            return use.role == "attribute" and self._holds(use.node.value, use.scope, sure=True)
        if not isinstance(call, ast.Call) or call.func is not use.node:
            return self._is_handed_on(use)
        if use.name in (*_BY_NAME, *_GETTERS):
            return self._may_look_up(use, call)
        if use.name in _WHOLE and call.args:
            return self._holds(call.args[0], use.scope, sure=True)
        return self._reads_globals(use, call)

    def _is_handed_on(self, use: Use) -> bool:
        """As in `reduce(getattr, path, thing)`."""
        is_built_in = use.role == "load" and use.name in _BY_NAME and OUTSIDE in self._resolver.denotes(use)
        return is_built_in and self._search.is_member

    def _may_look_up(self, use: Use, call: ast.Call) -> bool:
        if use.name in _BY_NAME:
            return len(call.args) > 1 and self._may_spell(call.args[1]) and self._holds(call.args[0], use.scope)
        names = call.args if use.name == "attrgetter" else call.args[:1]
        return self._search.is_member and any(map(self._may_spell, names))

    def _reads_globals(self, use: Use, call: ast.Call) -> bool:
        key = getattr(self._index.parents[call], "slice", None)
        if use.role != "load" or (isinstance(key, ast.Constant) and key.value != self._name):
            return False
        reads = use.name in ("globals", "eval", "exec") or use.scope.kind == "module"
        return reads and self._search.is_target(self._resolver.members([use.scope.top.symbol], self._name))

    def _may_spell(self, node: ast.expr) -> bool:
        return not isinstance(node, ast.Constant) and bool(re.fullmatch(string_pattern(node), self._name))

    def _holds(self, node: ast.expr, scope: Scope, *, sure: bool = False) -> bool:
        found = self._resolver.members(self._resolver.values(node, scope), self._name)
        return self._search.is_target(found) or (not sure and self._search.may_be_target(found))

    def _called_from_outside(self, use: Use) -> str:
        if not isinstance(use.node, DEFINITIONS):
            return ""
        if is_dunder(self._name):
            return (
                "" if self._name in CONSTRUCTORS else "Python calls it without naming it, so not all callers are known"
            )
        for decorator in use.node.decorator_list:
            if last_name(decorator) not in INERT_DECORATORS:
                shown = ast.unparse(getattr(decorator, "func", decorator))
                return f"`@{shown}` may register it, or use its name"
        return self._inherited(use) if self._search.is_member else ""

    def _inherited(self, use: Use) -> str:
        if OUTSIDE not in self._resolver.ancestors(use.scope.symbol):
            return ""
        inference = self._search.inference
        if OUTSIDE in inference.denotes(use):
            return "it overrides a method from outside the project, whose code may call it"
        bases = [
            base for owner in self._resolver.ancestors(use.scope.symbol) for base, _ in self._resolver.base_nodes(owner)
        ]
        named = filter(None, map(self._index.use_at.get, bases))
        unseen = [base.name for base in named if not inference.goto(base) or self._name.startswith(("visit_", "do_"))]
        return f"its base `{min(unseen)}` is outside the project, and may call it by name" if unseen else ""


def _is_patch(call: ast.AST) -> bool:
    if not isinstance(call, ast.Call):
        return False
    return bool(re.search(r"\bpatch(\.object|\.dict|\.multiple)?$|\.(setattr|delattr|spy)$", ast.unparse(call.func)))


def string_pattern(node: ast.AST) -> str:
    """What a computed string can be, as a regular expression."""
    match node:
        case ast.Constant(str(text)):
            return re.escape(text)
        case ast.JoinedStr(parts):
            return "".join(map(string_pattern, parts))
        case ast.BinOp(left, ast.Add(), right):
            return string_pattern(left) + string_pattern(right)
        case ast.BinOp(ast.Constant(str(text)), ast.Mod()) | ast.Call(ast.Attribute(ast.Constant(str(text)), "format")):
            return ".*".join(map(re.escape, re.split(r"%[^a-z]*[a-z]|\{.*?\}", text)))
    return ".*"
