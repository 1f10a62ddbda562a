"""The check of an extraction: put back, the code is what it was, and each variable gets to where it is read."""

import ast
import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ....project.index.codebase import Codebase
from ....project.index.names import Scope, Site, Use
from ....sandbox.guest.graphs import closure
from ....sandbox.guest.source import FUNCTIONS, decorator_names
from ...stages.request.name_clashes import clash
from .dataflow import Dataflow, falls_through
from .effects import Effects, evaluated_children
from .evaluation_order import is_captured, stored_names
from .expansion import OWN_FRAME
from .inline import require_movable
from .members import require_free_member
from .proposal import refusal, where
from .referents import Referents, is_deletion
from .substitution import uses_within


def with_own_class(text: str, name: str) -> str:
    """rope calls a new class method as `Class.name(cls)`, which passes the wrong class, and one argument too many."""
    if not re.search(rf"@classmethod\s+def {name}\(cls\b", text):
        return text

    def call(found: re.Match[str]) -> str:
        return f"cls.{name}({', '.join(each for each in found[1].split(', ') if each != 'cls')})"

    return re.sub(rf"\b\w+\.{name}\(([\w, ]*)\)", call, text)


def check_extraction(before: Codebase, after: Codebase, path: str, name: str) -> list[Site]:
    """Refuse an extraction that may change what the code does, and return the doubts that are left."""
    made, read = _ends(after, path, name)
    effects, old = Effects(Referents(after.resolver)), before.index.sources[path].tree
    if isinstance(made.node, FUNCTIONS):
        _ExtractionCheck(effects, made, read).check(old)
    else:
        _check_variable(effects, made, read, old)
    if made.scope.kind == "class":
        return require_free_member(before, made.scope.symbol, name)
    _require_unexported(effects.referents, made)
    return []


def _ends(after: Codebase, path: str, name: str) -> tuple[Use, Use]:
    uses = sorted(
        (use for use in after.index.uses[name] if use.source.path == path), key=lambda use: use.role != "bind"
    )
    if [use.role == "bind" for use in uses] != [True, False]:
        raise _unsafe(f"`{name}` is not defined once and used once")
    return uses[0], uses[1]


def _check_variable(effects: Effects, made: Use, read: Use, old: ast.AST) -> None:
    statement: Any = effects.index.statement(made.node)
    if made.scope.kind == "class":
        raise _unsafe(f"`{made.name}` would become an attribute of the class")
    _require_same(old, made.scope.top.node, {statement: [], read.node: statement.value})
    _require_same_homes(uses_within(effects.index, made.source, statement.value), statement.value, read.scope)
    require_movable(effects, made, [read])


def _require_unexported(referents: Referents, made: Use) -> None:
    """A new global must not reach another module through `import *`."""
    for use in referents.index.uses[made.name]:
        if use.source is not made.source and made.scope.symbol.child(made.name) in referents.symbols(use.node):
            raise clash(made.name, f"{where(use)} would mean it too")


def _unsafe(cause: str) -> Exception:
    return refusal(f"rope's extraction may change what the code does: {cause}.", "Try a larger or a smaller piece.")


def _require_same_homes(uses: Sequence[Use], value: ast.AST, scope: Scope) -> None:
    inner = set(ast.walk(value))
    for use in uses:
        home = use.scope.home(use.name)
        if use.role == "load" and home.node not in inner and home is not scope.home(use.name):
            raise _unsafe(f"`{use.name}` would be another variable")


def _require_same(old: ast.AST, new: ast.AST, back: Mapping[Any, Any]) -> None:
    if ast.dump(_put_back(new, back)) != ast.dump(old):
        raise _unsafe("the piece is not a whole expression or whole statements, or its text was altered")


def _put_back(node: Any, back: Mapping[Any, Any]) -> Any:
    """A copy in which each key of `back` is replaced: by a node, or by a list of statements."""
    if isinstance(node, list):
        parts = (_put_back(each, back) for each in node)
        return [item for part in parts for item in (part if isinstance(part, list) else [part])]
    if not isinstance(node, ast.AST):
        return node
    if node in back:
        return back[node]
    result = copy.copy(node)
    for field, value in ast.iter_fields(node):
        setattr(result, field, _put_back(value, back))
    return result


class _ExtractionCheck:
    def __init__(self, effects: Effects, definition: Use, use: Use) -> None:
        self._index, self._function, self._use = effects.index, definition.node, use
        self._scope = self._index.scopes[definition.scope.symbol.child(use.name)][0]
        self._call: Any = self._index.parents[use.node]
        self._statement = self._index.statement(self._call)
        self._host = use.scope.host
        self._parameters = [each.arg for each in self._function.args.args]
        self._body = [each for each in self._function.body if not isinstance(each, ast.Global | ast.Nonlocal)]
        self._inside = [each for part in self._body for each in uses_within(self._index, use.source, part)]
        self._own_nodes = closure(self._body, evaluated_children)

    def check(self, old: ast.AST) -> None:
        self._require_plain_call()
        self._require_no_frame()
        returned = self._returned()
        self._require_same_code(old, returned)
        self._require_same_names()
        self._require_bound()
        changed = {each.name for each in self._inside if each.role == "bind" and each.scope is self._scope}
        self._require_handed_back(changed & self._scope.names.keys(), returned)
        self._require_unshared(changed)

    def _require_plain_call(self) -> None:
        call = self._call
        if not isinstance(call, ast.Call) or self._host.kind == "class":
            raise _unsafe("it is not called from a function")
        is_static = "staticmethod" in decorator_names(self._function)
        given = [call.func.value] if isinstance(call.func, ast.Attribute) and not is_static else []
        if call.keywords or [getattr(each, "id", "") for each in (*given, *call.args)] != self._parameters:
            raise _unsafe("the arguments are not the variables of the same names")

    def _require_no_frame(self) -> None:
        for node in self._own_nodes:
            if isinstance(node, ast.Yield | ast.YieldFrom) or is_deletion(node):
                raise _unsafe("it yields or deletes a variable, which only its own function can do")
        is_method = self._use.role == "attribute" and bool(self._parameters)
        for use in self._inside:
            if use.name in OWN_FRAME and use.role == "load" and not (use.name == "super" and is_method):
                raise _unsafe(f"`{use.name}` depends on the function that it is in")

    def _returned(self) -> list[str]:
        """The variables that the function hands back, and the call assigns."""
        last, statement = self._body[-1], self._statement
        if not (isinstance(statement, ast.Assign) and statement.value is self._call and isinstance(last, ast.Return)):
            return []
        names = [
            [getattr(each, "id", "") for each in getattr(side, "elts", [side])]
            for side in (*statement.targets, last.value)
        ]
        return names[0] if len(self._body) > 1 and names == [names[0]] * 2 and all(names[0]) else []

    def _require_same_code(self, old: ast.AST, returned: Sequence[str]) -> None:
        returns = [node for node in self._own_nodes if isinstance(node, ast.Return)]
        if returns == self._body[-1:] and returned:
            back: dict[Any, Any] = {self._statement: self._body[:-1]}
        elif len(returns) == 1 and returns == self._body and returns[0].value:
            back = {self._call: returns[0].value}
        elif self._leaves_alike(bool(returns)):
            back = {self._statement: self._body}
        else:
            raise _unsafe("it would not leave its function where it does now")
        _require_same(old, self._host.top.node, {self._function: [], **back})

    def _leaves_alike(self, returns: bool) -> bool:
        statement = self._statement
        if getattr(statement, "value", None) is not self._call:
            return False
        is_last = isinstance(self._host.node, FUNCTIONS) and statement is self._host.node.body[-1]
        if isinstance(statement, ast.Return):
            return is_last or not falls_through(self._body)
        return isinstance(statement, ast.Expr) and not returns

    def _require_same_names(self) -> None:
        for use in self._inside:
            if use.role in ("load", "bind") and not self._binds_alike(use):
                raise _unsafe(f"`{use.name}` would be another variable")
        read = {use.name for use in self._inside if use.scope.home(use.name) is self._scope}
        for node in self._call.args:
            if node.id not in read and node.id not in self._use.scope.home(node.id).names:
                raise _unsafe(f"`{node.id}` would be passed in, and is not defined there")

    def _binds_alike(self, use: Use) -> bool:
        """A name is a variable of the old function that is passed or made anew, or else what it was there."""
        home, was = use.scope.home_at(use.name, use.node.lineno), self._use.scope.home(use.name)
        if home is not self._scope:
            return home is was or self._function in self._index.ancestors(home.node)
        if was.kind == "comprehension":
            return use.name in self._parameters and use.role == "load"
        return use.name not in self._host.globals | self._host.nonlocals

    def _pending(self, scope: Scope, state: set[str], entering: Mapping[ast.AST, set[str]]) -> list[ast.Name]:
        def is_own(node: ast.AST) -> bool:
            use = self._index.use_at[node]
            home = use.scope.home(use.name)
            return home is scope or scope.node not in self._index.ancestors(home.node)

        pending, body = Dataflow(is_own, entering), getattr(scope.node, "body", [])
        pending.run(body if isinstance(body, list) else [body], frozenset(state))
        return pending.reads

    def _require_bound(self) -> None:
        for node in self._pending(self._scope, self._scope.names.keys() - self._parameters, {}):
            raise _unsafe(f"`{node.id}` would not be passed in, or may have no value to hand back")
        given = ast.walk(getattr(self._host.node, "args", ast.Pass()))
        made = (self._host.names.keys() & self._parameters) - {each.arg for each in given if isinstance(each, ast.arg)}
        deletions = {node: set(stored_names(node)) for node in filter(is_deletion, ast.walk(self._host.node))}
        for node in self._pending(self._host, made, deletions):
            if node in self._call.args:
                raise _unsafe(f"`{node.id}` would be passed in even where it has no value yet")

    def _require_handed_back(self, changed: set[str], returned: Sequence[str]) -> None:
        """If the call raises, not even the returned variables are."""
        for node in self._pending(self._host, set(), {self._call: changed}):
            raise _unsafe(f"line {node.lineno} may read a value of `{node.id}` that would not be handed back")
        for name in sorted(changed.difference(returned)) if self._host.kind == "module" else ():
            if any(use not in self._inside for use in self._index.uses[name]):
                raise _unsafe(f"`{name}` would no longer be a global")

    def _require_unshared(self, changed: set[str]) -> None:
        """A closure sees its variable change, so the two must stay in one function."""
        outside = list(self._host_uses())
        changing = {use.name for use in outside if self._assigns_later(use)} | (changed if self._loops() else set())
        shared = [use for use in outside if self._sees_change(use, changed)]
        shared += [use for use in self._inside if use.name in changing and self._is_enclosed(use)]
        for use in shared:
            raise _unsafe(f"`{use.name}` is shared with a closure")

    def _sees_change(self, use: Use, changed: set[str]) -> bool:
        """Whether a closure that stays behind reads what the new function assigns, or assigns what it reads."""
        is_shared = use.name in changed or (use.role == "bind" and use.name in self._parameters)
        return is_shared and is_captured(self._index, use.node, self._host.node) and self._may_precede(use)

    def _is_enclosed(self, use: Use) -> bool:
        is_ours = use.role == "load" and use.scope.home(use.name) is self._scope
        return is_ours and is_captured(self._index, use.node, self._scope.node)

    def _host_uses(self) -> Iterator[Use]:
        for name in {*self._parameters, *self._scope.names}:
            for use in self._index.uses.get(name, ()):
                is_near = use.role in ("load", "bind") and self._host.node in self._index.ancestors(use.node)
                is_new = self._function in self._index.ancestors(use.node)
                if is_near and not is_new and use.scope.home(name) is self._host.home(name):
                    yield use

    def _loops(self) -> list[ast.AST]:
        return [
            node
            for node in self._index.ancestors(self._call)
            if isinstance(node, ast.For | ast.AsyncFor | ast.While | ast.ListComp | ast.SetComp | ast.DictComp)
        ]

    def _may_precede(self, use: Use) -> bool:
        return use.node.lineno <= self._statement.lineno or bool(self._loops()) or use.name not in self._returned()

    def _assigns_later(self, use: Use) -> bool:
        in_loop = any(loop in self._index.ancestors(use.node) for loop in self._loops())
        return use.role == "bind" and (in_loop or use.node.lineno > (self._statement.end_lineno or 0))
