"""The strings of a Python file, each with the names that the code gives it."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, product
from typing import TypeGuard

from .tree import Field, Scalar

_Named = tuple[str, ast.expr]
_DEFAULTS = {"default", "default_factory", "factory", "fallback", "value", "initial", "load_default", "secret_value"}
_ALIASES = {"name", "key", "alias", "validation_alias", "env", "envvar", "dest"}
_LOOK_UP = re.compile(r"(?i)get\w*|setdefault|putenv|setenv|setattr|set|pop|env|config|str|add_header")
_WRAPPER = re.compile(r"(?i)field|attrib|ib|secret\w*|str|bytes|option|argument|b64decode|fromhex|fernet|dedent")
_SIGN_IN = re.compile(r"login|\w*(Basic|Digest|Ntlm|Proxy)Auth|basic_auth|PlainCredentials")
_LITERAL = re.compile(r"""(?is)[rbuf]{0,2}("{3}|'{3}|["'])\s*(.*?)\s*["']{1,3}""")


def read_python(text: str) -> list[Field]:
    """Raises ValueError if `text` is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(text)))
    except SyntaxError as error:
        raise ValueError("not Python") from error
    file = _File(text, nodes)
    found = [
        Field(name, scalar, doubtful=isinstance(node, ast.Tuple))
        for node in nodes
        for name, value in _named_values(node)
        for scalar in file.strings(value)
    ]
    return found + [Field("", scalar) for node in filter(_may_hold_settings, nodes) for scalar in file.strings(node)]


def _may_hold_settings(node: ast.AST) -> TypeGuard[ast.Constant]:
    return isinstance(node, ast.Constant) and bool(re.search("[=@]", _text(node) or ""))


class _File:
    def __init__(self, text: str, nodes: list[ast.AST]) -> None:
        self._text = text
        self._lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n|$)", text)
        self._starts = [0, *accumulate(map(len, self._lines))]
        # Before Python 3.12, the pieces of an f-string have no place of their own.
        self._pieces = {piece for node in nodes if isinstance(node, ast.JoinedStr) for piece in ast.walk(node)}
        self._pieces -= {node for node in nodes if isinstance(node, ast.JoinedStr)}

    def strings(self, node: ast.expr) -> Iterator[Scalar]:
        """The literals that `node` may stand for."""
        if (value := _text(node)) is None:
            for part in _alternatives(node):
                yield from self.strings(part)
        elif node not in self._pieces:
            start = self._offset(node.lineno, node.col_offset)
            end = self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
            literal = _LITERAL.fullmatch(self._text, start, end)
            start, end = _inside(literal) if literal else (start, end)
            yield Scalar(value.strip(), start, end, joined=isinstance(node, ast.BinOp))

    def _offset(self, line: int, column: int) -> int:
        text = self._lines[line - 1]
        return self._starts[line - 1] + (column if text.isascii() else len(text.encode()[:column].decode()))


def _inside(literal: re.Match[str]) -> tuple[int, int]:
    start = literal.start(2)
    return start, start + len(literal.string[start : literal.end() - len(literal[1])].rstrip())


def _text(node: ast.expr | None) -> str | None:
    """The value of a literal, or of literals that are joined."""
    match node:
        case ast.Constant(value=str(value)):
            return value
        case ast.Constant(value=bytes(value)):
            return value.decode("latin-1")
        case ast.BinOp(op=ast.Add()):
            return _join([node.left, node.right])
        case ast.JoinedStr():
            return _join(node.values)
    return None


def _join(parts: Sequence[ast.expr]) -> str | None:
    texts = list(map(_text, parts))
    return None if None in texts else "".join(filter(None, texts))


def _alternatives(node: ast.expr) -> Sequence[ast.expr]:
    match node:
        case ast.BoolOp(values=parts) | ast.List(elts=parts) | ast.Set(elts=parts):
            return parts
        case ast.IfExp():
            return [node.body, node.orelse]
        case ast.Lambda(body=part) | ast.NamedExpr(value=part):
            return [part]
        case ast.Call(func=ast.Attribute(attr="encode" | "decode" | "strip", value=part)):
            return [part]
        case ast.Call():
            return [*(node.args[:1] if _WRAPPER.fullmatch(_name(node.func)) else []), *_defaults(node)]
    return []


def _defaults(call: ast.Call) -> list[ast.expr]:
    fallback = call.args[1:2] if _LOOK_UP.fullmatch(_name(call.func)) else []
    return [*fallback, *(keyword.value for keyword in call.keywords if keyword.arg in _DEFAULTS)]


def _name(node: ast.expr | None) -> str:
    if isinstance(node, ast.Subscript):
        return _text(node.slice) or ""
    return getattr(node, "attr", None) or getattr(node, "id", None) or _text(node) or ""


def _named_values(node: ast.AST) -> Sequence[_Named]:
    match node:
        case ast.Assign():
            return [pair for target in node.targets for pair in _from_assignment(target, node.value)]
        case ast.AnnAssign():
            return _from_annotation(node)
        case ast.arguments():
            return _parameters(node)
        case ast.Dict():
            return _entries(node)
        case ast.Call():
            return _arguments(node)
    return _from_other_node(node)


def _from_other_node(node: ast.AST) -> list[_Named]:
    match node:
        case ast.Compare(ops=[ast.Eq() | ast.NotEq()], left=left, comparators=[right]):
            return _from_comparison(left, right)
        case ast.NamedExpr():
            return _from_assignment(node.target, node.value)
        case ast.Tuple(elts=[ast.Constant(value=str(name)), value]):
            return [(name, value)]
        case ast.List():
            return [(name, value) for option, value in pairwise(node.elts) if (name := _name(option)).startswith("--")]
        case ast.FunctionDef(body=[*_, ast.Return(value=ast.expr() as value)]):
            return [(node.name, value)] if not node.name.startswith(("test", "is_", "has_")) else []
    return []


def _from_comparison(left: ast.expr, right: ast.expr) -> list[_Named]:
    return [(_name(one), other) for one, other in ((left, right), (right, left)) if not isinstance(one, ast.Constant)]


def _from_annotation(node: ast.AnnAssign) -> list[_Named]:
    """`Annotated` may hold the field's default, and its type may tell what its name does not."""
    values = [each for each in (node.value, *ast.walk(node.annotation)) if each is node.value or type(each) is ast.Call]
    is_secret = _name(node.annotation) in ("SecretStr", "SecretBytes")
    names = [_name(node.target), "secret"] if is_secret else [_name(node.target)]
    return [
        pair for name, value in product(names, values) if isinstance(value, ast.expr) for pair in _bind(name, value)
    ]


def _from_assignment(target: ast.expr, value: ast.expr) -> list[_Named]:
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        return [pair for each in zip(target.elts, value.elts, strict=False) for pair in _from_assignment(*each)]
    return _bind(_name(target), value)


def _bind(name: str, value: ast.expr) -> list[_Named]:
    match value:
        case ast.Tuple(elts=[_, password]) if re.search(r"(?i)(^|_)(auth|credentials)$", name):
            return [("password", password)]
        case ast.Tuple():
            return [(name, item) for item in value.elts] if name.lower().endswith("s") else []
    return [(name, value)]


def _parameters(node: ast.arguments) -> list[_Named]:
    positional = zip(reversed([*node.posonlyargs, *node.args]), reversed(node.defaults), strict=False)
    pairs = [*positional, *zip(node.kwonlyargs, node.kw_defaults, strict=True)]
    return [(parameter.arg, default) for parameter, default in pairs if default]


def _entries(node: ast.Dict) -> list[_Named]:
    entries = [(_text(key) or "", value) for key, value in zip(node.keys, node.values, strict=True)]
    names = _words(value for key, value in entries if key.lower() in _ALIASES)
    paired = product(names, [value for key, value in entries if key.lower() in _DEFAULTS])
    return [*(pair for entry in entries for pair in _bind(*entry)), *paired]


def _arguments(call: ast.Call) -> list[_Named]:
    named = [pair for keyword in call.keywords for pair in _bind(keyword.arg or "", keyword.value)]
    names = _words([*call.args[:2], *(keyword.value for keyword in call.keywords if keyword.arg in _ALIASES)])
    defaults = [(name, value) for name, value in product(names, _defaults(call)) if _text(value) != name]
    return named + defaults + _by_position(_name(call.func), call.args)


def _words(nodes: Iterable[ast.expr]) -> list[str]:
    return [text for text in map(_text, nodes) if text and " " not in text]


def _by_position(function: str, arguments: list[ast.expr]) -> list[_Named]:
    match function, arguments:
        case "compare_digest", [left, right]:
            return _from_comparison(left, right)
        case "SecretStr" | "SecretBytes" | "Fernet", [value]:
            return [("secret", value)]
        case "set_password", [value]:
            return [("password", value)]
        case _, [_, value] if _SIGN_IN.fullmatch(function):
            return [("password", value)]
    return []
