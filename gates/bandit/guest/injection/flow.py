"""One step backwards along the flow of data: from a value to those that it was made from.

Whatever is not shown to come from the program's own text is outside data. Numbers and quoted names are harmless.
"""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from posixpath import normpath

from .....sandbox.guest.source import DISPLAYS, Function, argument_keys, base_name, defaults, positional, receivers
from .expressions import (
    ITEM,
    VALUE,
    Outside,
    Steps,
    Value,
    entering,
    from_arguments,
    from_assignment,
    from_builtin,
    from_contents,
    from_entry,
    from_mutation,
    from_operands,
    from_results,
    from_splice,
    from_view,
    wanted_attribute,
)
from .program import Program, is_binder, is_stored, name_of
from .reaching import Reaching
from .strings import literal

_HARMLESS = re.compile(
    r"int|float|bool|len|round|abs|ord|hash|id|range|sum|divmod|Decimal|UUID|uuid[1-8]|token_hex|hexdigest|isoformat"
    r"|now|utcnow|today|time|time_ns|getpid|randint|count|index|Identifier|Literal|Placeholder|mogrify"
    r"|quote_(name|ident\w*|literal|table\w*|value)|quoted_name|escape_(string|identifier|literal)|format_(table|column)"
)
_OWN_MAKING = re.compile(
    r"dataclasses\.fields|(_?pickle|cloudpickle|dill|marshal|jsonpickle)\.(dumps|encode)|yaml\.(safe_)?dump"
)
_COPYING = {"list", "tuple", "set", "frozenset", "sorted", "reversed", "iter", "copy", "deepcopy", "MappingProxyType"}
_PURE = re.compile(
    r"builtins\.(str|bytes|bytearray|repr|format|chr|min|max|next|map|filter|dict|compile|getattr|type|vars)"
    r"|(textwrap|string|base64|binascii|codecs|zlib|itertools|collections|os\.path|pathlib|ast|datetime|re)\..*"
    r"|io\.(Bytes|String)IO|json\.(dumps|loads)|contextlib\.closing|inspect\.cleandoc|dataclasses\.(field|asdict)"
    r"|builtins\.bytes\.fromhex|(zlib|gzip|bz2|lzma)\.decompress|psycopg2?\.sql\.(SQL|Composed)|sqlalchemy\.(\w+\.)*text"
    r"|enum\.auto|importlib[._]resources\..*|pkgutil\.get_data"
)
_OPENERS = re.compile(r"(builtins|io|codecs|gzip|bz2|lzma|tokenize)\.open")
_READERS = {"open", "read_text", "read_bytes"}
_LISTINGS = {"glob", "rglob", "iterdir"}
_SCHEMA = {"__name__", "__tablename__", "__table__", "_meta", "db_table", "_fields", "model_fields"}
_REQUESTS = re.compile(
    r"(sys\.(argv|orig_argv|stdin)|os\.environb?|\w+(\.\w+)*\.(request|session|g|query_params|session_state))(\..*)?"
)


class Flow:
    def __init__(self, program: Program, files: Collection[str]) -> None:
        self.program, self.files = program, files

    def sources(self, value: Value) -> Steps:
        node = value.node
        if value.bound:
            return self._given(value)
        if (pieces := from_splice(value)) is not None:
            return pieces
        match node:
            case ast.Name():
                return self._variable(value, node)
            case ast.Attribute():
                return self._attribute(value, node)
            case ast.Call():
                return self._call(value, node)
        is_collection = isinstance(node, (*DISPLAYS, ast.Tuple, ast.GeneratorExp))
        return from_contents(value) if is_collection else from_operands(value)

    def _variable(self, value: Value, node: ast.Name) -> Iterator[Value | Outside]:
        namesakes = self.program.namesakes(node)
        if not any(map(is_binder, namesakes)):
            for dotted in self.program.star_imported(node):
                yield from self._imported(value, dotted)
            return
        for found in Reaching(self.program, node, items=value.path[:1] == (ITEM,)).definitions():
            is_definition = found in namesakes and is_binder(found)
            yield value.to(found, *value.path, bound=True) if is_definition else value.to(found, ITEM)
        yield from self._changes(value, namesakes)
        yield from self._set_elsewhere(value, node)

    def _members(self, value: Value, nodes: Sequence[ast.AST]) -> Iterator[Value | Outside]:
        """The sources of a variable of a module or a class, whose statements may run in any order."""
        yield from (value.to(node, *value.path, bound=True) for node in nodes if is_binder(node) or is_stored(node))
        yield from self._changes(value, nodes)
        for node in nodes[:1]:
            yield from self._set_elsewhere(value, node)

    def _set_elsewhere(self, value: Value, node: ast.AST) -> Iterator[Value | Outside]:
        is_assigned = not isinstance(node, ast.Attribute) and any(map(is_stored, self.program.namesakes(node)))
        uses = self.program.uses_elsewhere(node) if value.spliced and is_assigned else []
        yield from (value.to(use, *value.path, bound=True) for use in filter(is_stored, uses))
        yield from self._changes(value, uses)

    def _changes(self, value: Value, uses: Sequence[ast.AST], *, follow: bool = True) -> Iterator[Value | Outside]:
        """What is put into a collection or an object after it is made."""
        for use in uses:
            parent = self.program.parents[use]
            match parent, self.program.parents.get(parent):
                case ast.Subscript(holder, key, ast.Store()), _ if holder is use:
                    yield from from_entry(value, key, value.to(parent, *value.path[1:], bound=True))
                case ast.Attribute(ctx=ast.Store(), attr=name), _ if value.path[:1] == (f".{name}",):
                    yield value.to(parent, *value.path[1:], bound=True)
                case ast.Attribute(attr=method), ast.Call() as call if call.func is parent:
                    yield from from_mutation(value, method, call)
                    if method in ("get", "setdefault"):
                        yield from self._changes(value.to(call, *value.path[1:]), [call])
                case _ if follow:
                    yield from self._changes_through(value, use, parent)

    def _changes_through(self, value: Value, use: ast.AST, parent: ast.AST) -> Iterator[Value | Outside]:
        """The changes made through an item of a value, a second name for it, or a function that it is passed to."""
        match parent:
            case ast.Subscript(holder) if holder is use:
                yield from self._changes(value.to(parent, *value.path[1:]), [parent])
            case ast.Assign([ast.Name() as other], given) if given is use:
                yield from self._changes(value, self.program.namesakes(other), follow=False)
            case ast.Call() if value.path and use in parent.args:
                yield from self._changes_by(value, parent, use)

    def _changes_by(self, value: Value, call: ast.Call, argument: ast.AST) -> Iterator[Value | Outside]:
        for function in self.program.callees(call):
            if not isinstance(function, Function):
                continue
            for parameter in positional(function.args):
                if argument in self._passed(call, function, parameter):
                    yield from self._changes(entering(value, call), self.program.namesakes(parameter), follow=False)

    def _given(self, value: Value) -> Steps:
        node, parent = value.node, self.program.parents[value.node]
        match node:
            case ast.arg():
                return self._parameter(value, node)
            case ast.alias():
                return self._imported(value, self.program.imported(node))
            case ast.ClassDef():
                return self._class(value, node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return from_results(value, node) if isinstance(parent, ast.ClassDef) else []
            case ast.pattern():
                subject = next(each for each in self.program.ancestors(node) if isinstance(each, ast.Match)).subject
                return [value.to(subject)]
        return (
            [Outside(f"the field `{name_of(node)}`")] if self._is_open_field(value) else from_assignment(value, parent)
        )

    def _is_open_field(self, value: Value) -> bool:
        """Whether it is a field of a dataclass or a model, so that whoever makes an instance sets it."""
        statement = self.program.parents[value.node]
        holder = self.program.parents.get(statement)
        if not isinstance(statement, ast.AnnAssign) or not isinstance(holder, ast.ClassDef):
            return False
        makers = " ".join(map(base_name, (*holder.decorator_list, *holder.bases)))
        is_record = re.search(r"dataclass|define|frozen|\bs\b|Model|Settings|NamedTuple|Struct|Schema", makers)
        is_made_here = any(holder in self.program.meanings(call.func) for call in value.calls[-1:])
        is_made_here &= "Settings" not in makers  # pydantic fills those from the environment.
        return bool(is_record) and base_name(statement.annotation) != "ClassVar" and not is_made_here

    def _parameter(self, value: Value, parameter: ast.arg) -> Iterator[Value | Outside]:
        function = self.program.owner(parameter)
        if holder := self.program.class_of(parameter):
            yield from self._class(value, holder) if wanted_attribute(value) else [Outside(f"`{parameter.arg}`")]
        elif not isinstance(function, Function):
            yield from _lambda_arguments(value, parameter, self.program.parents[function])
        elif value.calls and self._enters(value.calls[-1], function):
            yield from self._arguments(replace(value, calls=value.calls[:-1]), value.calls[-1], function, parameter)
        elif not self._is_vouched_for(value, parameter):
            calls, are_all = self.program.callers(function)
            if value.spliced and not are_all:
                yield Outside(f"the argument `{parameter.arg}` of `{function.name}`")
                return
            for call in calls:
                yield from self._arguments(replace(value, calls=()), call, function, parameter)

    def _enters(self, call: ast.Call, function: Function) -> bool:
        callees = self.program.callees(call)
        return function in callees or (function.name == "__init__" and self.program.parents[function] in callees)

    def _is_vouched_for(self, value: Value, parameter: ast.arg) -> bool:
        """Nothing enforces `int` or `Literal`. But a string has no `.value`, and `LiteralString` is made for this."""
        if not parameter.annotation:
            return False
        is_enum = any(map(self._is_enum, self.program.meanings(parameter.annotation)))
        is_literal = value.spliced and base_name(parameter.annotation) == "LiteralString"
        return is_literal or (is_enum and wanted_attribute(value) in ("value", "name"))

    def _is_enum(self, meaning: str | ast.AST) -> bool:
        lineage = self.program.lineage(meaning) if isinstance(meaning, ast.ClassDef) else []
        return any(isinstance(each, str) and each.startswith("enum.") for each in lineage)

    def _arguments(self, value: Value, call: ast.Call, function: Function, parameter: ast.arg) -> Iterator[Value]:
        signature = function.args
        unpacked = [keyword.value for keyword in call.keywords if not keyword.arg]
        if parameter is signature.kwarg and value.path[:1] == (ITEM,):
            yield from (value.to(node, *value.path) for node in unpacked)
            return
        path = value.path[parameter in (signature.vararg, signature.kwarg) :]
        given = self._passed(call, function, parameter) or filter(None, [defaults(signature).get(parameter)])
        yield from (value.to(node, *path) for node in given)
        yield from (value.to(node, VALUE) for node in unpacked)

    def _passed(self, call: ast.Call, function: Function, parameter: ast.arg) -> list[ast.expr]:
        """The arguments that a parameter may get. Only `**kwargs` gets a whole dict that is unpacked."""
        is_bound = self.program.inside(function).is_method
        return [
            each.value if isinstance(each, ast.keyword) else each
            for each, key in argument_keys(call).items()
            if parameter in receivers(function.args, key, is_bound=is_bound)
            and (key != "**" or parameter is function.args.kwarg)
        ]

    def _imported(self, value: Value, dotted: str) -> Steps:
        path = value.path
        while name := wanted_attribute(value.to(value.node, *path)):
            dotted, path = f"{dotted}.{name}", path[1:]
        if member := self.program.member(dotted):
            return self._members(value.to(value.node, *(f".{name}" for name in member[1]), *path), member[0])
        return [Outside(f"`{request[1]}`")] if (request := _REQUESTS.fullmatch(dotted)) else []

    def _class(self, value: Value, definition: ast.ClassDef) -> Steps:
        if not (name := wanted_attribute(value)) or self._is_enum(definition):
            return []
        nodes = self.program.class_members(definition, name)
        if not any(is_binder(node) or is_stored(node) for node in nodes):
            return [Outside(f"the attribute `{name}`")]
        # Code anywhere may set it on an instance.
        stores = self.program.mentions(name, r"\.", r"\s*\+?=(?!=)")
        others = [node for node in stores if self._is_set_on_instance(node, definition)]
        return self._members(value.to(value.node, *value.path[1:]), [*nodes, *others])

    def _is_set_on_instance(self, node: ast.AST, definition: ast.ClassDef) -> bool:
        is_set = isinstance(node, ast.Attribute) and is_stored(node) and not self.program.class_of(node.value)
        return is_set and definition.name in self.program.source(node).text

    def _attribute(self, value: Value, node: ast.Attribute) -> Steps:
        return [] if node.attr in _SCHEMA else [value.to(node.value, f".{node.attr}", *value.path)]

    def _call(self, value: Value, call: ast.Call) -> Iterator[Value | Outside]:
        callees = self.program.callees(call)
        for callee in callees:
            if isinstance(callee, str):
                yield from self._library_call(value, call, callee)
            elif isinstance(callee, Function):
                yield from from_results(entering(value, call), callee)
            elif isinstance(callee, ast.ClassDef) and not self._is_enum(callee):
                yield from self._instance(value, call, callee)
        if not callees:
            yield from self._method_call(value, call)

    def _instance(self, value: Value, call: ast.Call, definition: ast.ClassDef) -> Iterator[Value | Outside]:
        yield from self._class(entering(value, call), definition)
        name = wanted_attribute(value)
        if (not name or not self.program.variable(definition, "__init__")) and (name or value.spliced):
            yield from (value.to(each) for each in call.args)
            yield from (value.to(each.value) for each in call.keywords if not name or each.arg in (name, None))

    def _library_call(self, value: Value, call: ast.Call, name: str) -> Steps:
        last = name.rpartition(".")[2]
        if _is_harmless(value, call) or _OWN_MAKING.fullmatch(name):
            return []
        if call.args and (last in _COPYING or name == "typing.cast"):
            return [value.to(call.args[name == "typing.cast"], *value.path)]
        if (paired := from_builtin(value, call, name)) is not None:
            return paired
        if _OPENERS.fullmatch(name):
            return self.file(value, call.args[0]) if call.args else [Outside("a file")]
        return from_arguments(value, call) if _PURE.fullmatch(name) else [Outside(f"the result of `{base_name(call)}`")]

    def _method_call(self, value: Value, call: ast.Call) -> Steps:
        if not isinstance(call.func, ast.Attribute) or self.program.class_of(call.func.value):
            return [Outside(f"the result of `{base_name(call)}`")]
        receiver, method = call.func.value, call.func.attr
        if _is_harmless(value, call) or (method == "quote" and "preparer" in base_name(receiver)):
            return []
        if method in _READERS:
            return self.file(value, receiver) if value.spliced else []
        if method in _LISTINGS:
            return [Outside("the names in a folder")]
        viewed = from_view(value, call, receiver, method)
        return self._own_method(value, call, receiver, method) if viewed is None else viewed

    def _own_method(self, value: Value, call: ast.Call, receiver: ast.expr, method: str) -> Steps:
        """A method of one of the project's classes may return anything. Another's result is made from its operands."""
        is_own = not any(hasattr(kind, method) for kind in (str, list, dict, set)) and self.program.defines(method)
        operand = value.to(receiver, f".{method}", *value.path) if is_own else value.to(receiver)
        if not value.spliced:
            return [operand] if is_own or hasattr(str, method) else []
        return [operand, *from_arguments(value, call)]

    def file(self, value: Value, path: ast.expr) -> Steps:
        """A file's content is outside data, unless the file is one of the project's."""
        seen, due = set(), [value.to(path)]
        while due and len(seen) < 200:
            if (each := due.pop()) not in seen:
                seen.add(each)
                due += [step for step in self.sources(each) if isinstance(step, Value)]
        texts = [literal(each.node) for each in sorted(seen, key=lambda each: _place(each.node))]
        is_own = (
            any(map(self._is_anchor, (each.node for each in seen)))
            or normpath("/".join(filter(None, texts))) in self.files
        )
        return [value.to(path)] if is_own else [Outside("a file")]

    def _is_anchor(self, node: ast.AST) -> bool:
        callees = self.program.callees(node) if isinstance(node, ast.Call) else []
        is_resource = any(isinstance(each, str) and re.match(r"importlib[._]resources\.", each) for each in callees)
        return is_resource or name_of(node) == "__file__"


def _lambda_arguments(value: Value, parameter: ast.arg, around: ast.AST) -> Steps:
    match around:
        case ast.Call(ast.Name("map"), [_, *iterables]):
            return [value.to(items, ITEM, *value.path) for items in iterables]
    return [Outside(f"the argument `{parameter.arg}`")]


def _is_harmless(value: Value, call: ast.Call) -> bool:
    """A number, a quoted name, or the names of a record's fields."""
    match base_name(call), call.args:
        case "map", [function, _]:
            return bool(_HARMLESS.fullmatch(base_name(function)))
        case "min" | "max", operands:
            return any(isinstance(getattr(each, "value", None), int | float) for each in operands)
        case "asdict" | "_asdict" | "model_dump", _:
            return value.path[:1] == (ITEM,)
    return bool(_HARMLESS.fullmatch(base_name(call)))


def _place(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
