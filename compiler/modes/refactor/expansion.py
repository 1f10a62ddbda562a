"""Replacing each call of a function by its code.

An argument takes the place of its parameter where that cannot be told from evaluating it first. Otherwise it is
assigned to a variable, and that goes before the calling statement, as the function's own statements do.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count, filterfalse

from ....project.index.names import File, Use
from ....sandbox.guest.source import FUNCTIONS, Source, defaults, last_name, positional
from .bindings import place
from .dataflow import falls_through
from .effects import METHOD_KINDS, Effect, Effects, commute
from .evaluation_order import Timeline, commute_all, is_captured
from .imports import Rewrites
from .proposal import Rewrite, Text, indentation, line_start, lines_of, refusal, where
from .substitution import is_echoed, substitute, uses_within

OWN_FRAME = ("super", "__class__", "locals", "vars", "globals", "eval", "exec", "dir", "_getframe", "currentframe")
_OWN_SCOPE = (*FUNCTIONS, ast.ClassDef, ast.Global, ast.Nonlocal, ast.Yield, ast.YieldFrom, ast.Await)

_Arguments = dict[ast.arg, tuple[File, ast.expr]]
"""In the order in which they are evaluated."""


class Expander:
    def __init__(self, effects: Effects, files: Rewrites, definition: Use) -> None:
        self._effects, self._index, self._files, self._definition = effects, effects.index, files, definition
        self._function: ast.FunctionDef = definition.node
        self._source, self._name = definition.source, definition.name
        self._kind = next(map(last_name, self._function.decorator_list), "")
        self._body = self._function.body[0 if ast.get_docstring(self._function) is None else 1 :]
        self._uses = [use for each in self._body for use in uses_within(self._index, self._source, each)]
        self._locals: defaultdict[str, list[Use]] = defaultdict(list)
        for use in self._uses:
            if use.role in ("load", "bind") and use.scope.home(use.name).node is self._function:
                self._locals[use.name].append(use)
        self._timeline = Timeline(effects, self._body)
        self._taken: dict[ast.AST, set[str]] = {}

    def expand(self, uses: Sequence[Use]) -> None:
        if cause := self._why_not():
            raise refusal(f"`{self._name}` cannot be inlined: {cause}.")
        # An inner call is replaced before the outer one copies it.
        for use in sorted(uses, key=lambda use: (use.source.path, use.source.span(self._call(use))[1])):
            self._expand(use, self._call(use))
            self._files.carry(self._uses, use.source)

    def _why_not(self) -> str:
        function = self._function
        if not isinstance(function, ast.FunctionDef) or function.args.vararg or function.args.kwarg:
            return "it is `async`, or takes any number of arguments"
        if self._kind not in ("", *METHOD_KINDS) or function.decorator_list[1:]:
            return "its decorator would no longer be applied"
        if self._index.parents[function] is not self._definition.scope.node:
            return "it is not always defined"
        return self._needs_own_frame()

    def _needs_own_frame(self) -> str:
        if any(isinstance(node, _OWN_SCOPE) for each in self._body for node in ast.walk(each)):
            return "it needs a scope of its own"
        names = (use.name for use in self._uses if use.role == "load" or use.name.startswith("_"))
        special = next((name for name in names if name in OWN_FRAME), "")
        return special and f"`{special}` depends on the function that it is in"

    def _call(self, use: Use) -> ast.expr:
        if self._kind == "property" and not isinstance(self._index.parents[use.node], ast.pattern):
            return use.node
        if not (call := self._index.call_of(use.node)):
            raise refusal(f"`{self._name}` cannot be inlined: {where(use)} uses it without calling it.")
        return call

    def _expand(self, use: Use, call: ast.expr) -> None:
        self._require_same_class(use)
        arguments = self._arguments(use, call)
        spilled = self._spilled_parameters(arguments)
        replaced = {each.arg for each in arguments.keys() - spilled}
        names = self._fresh_names(
            use, [each for each in (*(each.arg for each in spilled), *self._locals) if each not in replaced]
        )
        body = self._instance(use, arguments, names)
        lines = [self._assignment(names[each.arg], each, arguments[each]) for each in spilled]
        if self._returns_early():
            self._replace_return(use, call, [*lines, self._lines(body, self._body)], names)
        else:
            self._replace_call(use, call, lines, body, names)

    def _replace_return(self, use: Use, call: ast.expr, lines: list[Text], names: dict[str, str]) -> None:
        statement = self._index.statement(call)
        span = lines_of(use.source, statement)
        if not (span and isinstance(statement, ast.Return) and statement.value is call):
            raise refusal(f"`{self._name}` returns from several places, and {where(use)} does more than return that.")
        ending = [Text.new("return None\n")] if falls_through(self._body) else []
        self._files[use.source].replace(span, self._block(use, call, [*lines, *ending], names))

    def _replace_call(self, use: Use, call: ast.expr, lines: list[Text], body: Rewrite, names: dict[str, str]) -> None:
        statement, rewrite = self._index.statement(call), self._files[use.source]
        steps, result = self._split()
        if lines := [*lines, *([self._lines(body, steps)] if steps else [])]:
            block, span = self._block(use, call, lines, names), lines_of(use.source, statement)
            is_ignored = isinstance(statement, ast.Expr) and statement.value is call
            if span and is_ignored and isinstance(result, ast.Constant | ast.Name | None):
                rewrite.replace(span, block)
                return
            rewrite.insert(line_start(use.source, use.source.span(statement)[0]), block)
        substitute(self._index, rewrite, call, body.part(self._source.span(result)) if result else Text.new("None"))

    def _block(self, use: Use, call: ast.expr, lines: list[Text], names: dict[str, str]) -> Text:
        self._require_room(use, call, names)
        indent = indentation(use.source, self._index.statement(call)) or ""
        return Text.join(*(_indent(each, indent) for each in lines))

    def _returns_early(self) -> bool:
        nodes = (node for each in self._body for node in ast.walk(each))
        return any(isinstance(node, ast.Return) and node is not self._body[-1] for node in nodes)

    def _split(self) -> tuple[list[ast.stmt], ast.expr | None]:
        """The statements, and the result."""
        last = self._body[-1] if self._body else None
        return (self._body[:-1], last.value) if isinstance(last, ast.Return) else (self._body, None)

    def _require_same_class(self, use: Use) -> None:
        """Python puts the class's name before one that starts with two underscores."""
        private = any(re.fullmatch(r"__\w*[^\W_]_?", each.name) for each in self._uses)
        if private and use.scope.within("class") is not self._definition.scope.within("class"):
            raise refusal(f"`{self._name}` uses a private name, which would be another at {where(use)}.")

    def _arguments(self, use: Use, call: ast.expr) -> _Arguments:
        given = self._function.args
        named = positional(given)
        passed = [*self._receiver(use), *getattr(call, "args", ())]
        by_name = {each.arg: each for each in (*given.args, *given.kwonlyargs)}
        pairs = [*zip(named, passed, strict=False)]
        pairs += [(by_name[each.arg], each.value) for each in getattr(call, "keywords", ()) if each.arg in by_name]
        found: _Arguments = {parameter: (use.source, value) for parameter, value in pairs}
        is_plain = len(found) == len(passed) + len(getattr(call, "keywords", ())) and _are_plain(passed, pairs)
        found |= self._omitted_arguments(use, found)
        if not is_plain or len(found) != len(named) + len(given.kwonlyargs):
            raise refusal(f"`{self._name}` cannot be inlined: it is not plain which argument is which at {where(use)}.")
        return found

    def _omitted_arguments(self, use: Use, found: _Arguments) -> _Arguments:
        omitted = {each: value for each, value in defaults(self._function.args).items() if each not in found}
        for parameter, value in omitted.items():
            if not self._effects.is_constant(value):
                raise refusal(f"The default of `{parameter.arg}` is evaluated once, so it cannot go to {where(use)}.")
            self._files.carry(uses_within(self._index, self._source, value), use.source)
        return {parameter: (self._source, value) for parameter, value in omitted.items()}

    def _receiver(self, use: Use) -> list[ast.expr]:
        """What a method gets as its first argument."""
        if self._definition.scope.kind != "class" or use.role != "attribute":
            return []
        receiver = use.node.value
        is_class = self._is_class(receiver)
        if self._kind == "staticmethod" or (is_class and not self._kind):
            fits, taken = not self._effects.of(receiver) & (Effect.ACTS | Effect.FAILS), []
        else:
            fits, taken = is_class == (self._kind == "classmethod") and last_name(receiver) != "super", [receiver]
        if not fits:
            raise refusal(f"`{self._name}` cannot be inlined for the receiver at {where(use)}.")
        return taken

    def _is_class(self, node: ast.expr) -> bool:
        named = any(self._index.is_class(each.symbol) for each in self._effects.referents.of(node))
        return named or last_name(node) in ("cls", "type", "__class__")

    def _spilled_parameters(self, arguments: _Arguments) -> list[ast.arg]:
        """The parameters that become variables."""
        effects = {parameter: self._effects.of(value) for parameter, (_, value) in arguments.items()}
        blocked = [parameter for parameter, (_, value) in arguments.items() if not self._can_stand_in(parameter, value)]
        if not blocked and commute_all(list(effects.values())):
            return []
        return [parameter for parameter, effect in effects.items() if effect or parameter in blocked]

    def _can_stand_in(self, parameter: ast.arg, value: ast.expr) -> bool:
        uses = self._locals.get(parameter.arg, [])
        if not all(isinstance(getattr(use.node, "ctx", None), ast.Load) for use in uses):
            return False
        return not self._timeline.obstacle(value, [use.node for use in uses])

    def _fresh_names(self, use: Use, variables: Sequence[str]) -> dict[str, str]:
        """For each of the function's variables, a name that means nothing yet where it goes."""
        functions = [each for each in self._index.ancestors(use.node) if isinstance(each, FUNCTIONS)]
        host = functions[-1] if functions else use.scope.top.node
        if host not in self._taken:
            self._taken[host] = _words(use.source.text[slice(*use.source.span(host))] if functions else use.source.text)
        own, names = _words(self._source.text[slice(*self._source.span(self._function))]), {}
        for name in dict.fromkeys(variables):
            others = filterfalse(own.__contains__, (f"{name}_{number}" for number in count(2)))
            names[name] = next(filterfalse(self._taken[host].__contains__, chain([name], others)))
            self._taken[host].add(names[name])
        return names

    def _instance(self, use: Use, arguments: _Arguments, names: dict[str, str]) -> Rewrite:
        """The function's file, with the body as this call needs it."""
        body, values = Rewrite(self._source), {each.arg: value for each, value in arguments.items()}
        for each in (each for uses in self._locals.values() for each in uses):
            if each.name not in names:
                substitute(self._index, body, each.node, self._text(*values[each.name]))
            elif names[each.name] != each.name:
                if each.offset is None or is_echoed(self._index, self._source, each.node):
                    raise refusal(f"`{each.name}` would need another name at {where(use)}, and cannot be given one.")
                body.replace((each.offset, each.offset + len(each.name)), Text.new(names[each.name], place(each)))
        return body

    def _text(self, source: File, value: ast.expr) -> Text:
        return self._files[source].part(source.span(value))

    def _assignment(self, name: str, parameter: ast.arg, value: tuple[File, ast.expr]) -> Text:
        text, target = self._text(*value), Text.new(name, place(self._index.use_at[parameter]))
        return Text.join(target, " = ", *(("(", text, ")") if "\n" in text.value else (text,)), "\n")

    def _lines(self, body: Rewrite, steps: Sequence[ast.stmt]) -> Text:
        """The statements, with their comments and without indentation."""
        first, last = lines_of(self._source, steps[0]), lines_of(self._source, steps[-1])
        indent = indentation(self._source, steps[0])
        if not (first and last and indent):
            raise refusal(f"`{self._name}` cannot be inlined: it has several statements on one line.")
        text = body.part((first[0], last[1]))
        text = Text.join(text, "" if text.value.endswith("\n") else "\n")
        starts = (at for at in _line_starts(text.value, "if 1:\n") if text.value.startswith(indent, at))
        return text.apply_edits(((at, at + len(indent)), "") for at in starts)

    def _require_room(self, use: Use, call: ast.expr, names: dict[str, str]) -> None:
        """Require that statements can go before the one that calls, and run there as they would have in the call."""
        statement = self._index.statement(call)
        past = Timeline(self._effects, [statement]).past.get(call)
        is_elif = use.source.text.startswith("elif", use.source.span(statement)[0])
        if not past or past.guarded or past.stored or is_elif or indentation(use.source, statement) is None:
            cause = "there is no place for them that is reached just when the call is"
        elif use.scope.kind not in ("function", "module"):
            cause = "its variables would become part of the class"
        elif not commute(self._effects.of(call), past.effects):
            cause = "they would run before other code that now comes first"
        elif self._captures(names):
            cause = "a closure would share its variables with later calls"
        else:
            return
        raise refusal(f"`{self._name}` needs statements of its own at {where(use)}, and {cause}.")

    def _captures(self, names: dict[str, str]) -> bool:
        uses = (use for name in names for use in self._locals.get(name, ()))
        return any(is_captured(self._index, use.node, self._function) for use in uses)


def _are_plain(passed: Sequence[ast.expr], pairs: Sequence[tuple[ast.arg, ast.expr]]) -> bool:
    binds = any(isinstance(node, ast.NamedExpr) for _, value in pairs for node in ast.walk(value))
    return not (binds or any(isinstance(each, ast.Starred) for each in passed))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _indent(text: Text, indent: str) -> Text:
    return text.apply_edits(((at, at), indent) for at in _line_starts(text.value, ""))


def _line_starts(code: str, header: str) -> list[int]:
    """The offsets of the lines that are not empty, and do not go on with a string."""
    source = Source("", header + code)
    try:
        nodes = source.nodes
    except SyntaxError as error:
        raise refusal(f"The inlined code would not be valid Python: {error.msg}.") from error
    strings = [source.span(node) for node in nodes if isinstance(node, ast.Constant | ast.JoinedStr)]
    starts = (match.start() for match in re.finditer(r"(?m)^.", code))
    return [at for at in starts if not any(start < at + len(header) < end for start, end in strings)]
