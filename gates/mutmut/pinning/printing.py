"""From examples to the text of a test file. What the file holds already stays as it is."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from keyword import iskeyword
from textwrap import fill, indent

from ruff import find_ruff_bin

from ....core.formatting import run_formatter
from ....project.encoding import decode, encode
from ....project.model import Project
from ....sandbox.guest.source import first_line, is_prose, names_in, parse, parse_expression
from ..guest.pinning.records import EQUAL, ERROR, NEAR, OUTPUT, RESULT, SAME, Check, Example
from .imports import Imports, stored_names
from .naming import distinguish, name_test
from .style import Style

_TITLE = "Characterization tests: they pin what `{}` does now, right or wrong."
_ORIGIN = "Written by `forge check --write-tests`. Check each expected value."
_UNITTEST = {EQUAL: "assertEqual", SAME: "assertIs", NEAR: "assertAlmostEqual"}
_PER_TEST = 6


@dataclass(frozen=True)
class TestFile:
    path: str
    content: bytes
    tests: dict[str, list[Example]]
    """The new ones, by their names as pytest gives them."""


def print_file(
    project: Project, path: str, module: str, examples: Sequence[Example], style: Style, homes: Mapping[str, list[str]]
) -> TestFile:
    before = (project.root / path).read_bytes() if path in project.files else b""
    old = decode(before)
    existing = parse(old)
    printer = _Printer(style, Imports(project, path, style, homes, existing))
    taken = set(re.findall(r"\w+", old))
    tests = dict(_group(project, examples, style.prefix, taken))
    owner = "" if style.base is None else _class_name(module, style, taken)
    code = printer.print_tests(tests, owner)
    imports = _tidy("\n".join(printer.imports.statements), style, project)
    if old.strip():
        comment = "" if _TITLE[:20] in old else f"# {_TITLE.format(module)}\n"
        content = encode(_extend(old, existing, imports, _format(comment + code, style)), before)
    else:
        title = f'"""{_fill(_TITLE.format(module), style)}\n\n{_fill(_ORIGIN, style)}\n"""'
        content = _format(f"{title}\n\n{imports}\n\n{code}", style).replace("\n", style.newline).encode()
    return TestFile(path, content, {f"{owner}::{name}".lstrip(":"): each for name, each in tests.items()})


def _fill(text: str, style: Style) -> str:
    return fill(text, min(style.line_length, 100) - 3)


def _group(
    project: Project, examples: Sequence[Example], prefix: str, taken: set[str]
) -> Iterator[tuple[str, list[Example]]]:
    """Examples of one branch share a test, if each is a single assertion. Tests follow the order of the code."""
    trees = {path: parse(project.source(path)) for path in {each.path for each in examples} if path}
    by_name = defaultdict(list)
    for each in sorted(examples, key=lambda each: (each.path, each.lines[:1], each.lines[-1:])):
        by_name[f"{prefix}_{name_test(each, trees.get(each.path) or parse(''))}"].append(each)
    for name, alike in by_name.items():
        for group in _split(alike):
            longer = distinguish(name, group[0]) if len(group) == 1 else name
            yield _claim(chain([name, longer], map(f"{longer}_{{}}".format, count(2))), taken), group


def _split(examples: list[Example]) -> list[list[Example]]:
    short = [each for each in examples if not each.setup and {check.subject for check in each.checks} <= {RESULT}]
    groups = [short[at : at + _PER_TEST] for at in range(0, len(short), _PER_TEST)]
    return [*groups, *([each] for each in examples if each not in short)]


def _claim(names: Iterable[str], taken: set[str]) -> str:
    taken.add(free := next(each for each in names if each not in taken))
    return free


def _class_name(module: str, style: Style, taken: set[str]) -> str:
    """`Test` comes first or last, as it does in the project's own."""
    subject = "Pinned" + module.rpartition(".")[2].title().replace("_", "")
    own = (node.name for tree in style.trees.values() for node in tree.body if isinstance(node, ast.ClassDef))
    first = next(filter(None, (re.match(r"Test|.*?(Test(?:s|Case)?)$", name) for name in own)), None)
    form = f"{{}}{first[1]}" if style.base and first and first[1] else "Test{}"
    return _claim((form.format(f"{subject}{number}") for number in chain([""], count(2))), taken)


class _Unpacking(ast.NodeTransformer):
    """Writes `f(*(1,), **{"a": 2})` as `f(1, a=2)`."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        node.args = [part for each in node.args for part in _positional(each)]
        node.keywords = [part for each in node.keywords for part in _keywords(each)]
        return self.generic_visit(node)


def _positional(argument: ast.expr) -> list[ast.expr]:
    match argument:
        case ast.Starred(ast.Tuple(items) | ast.List(items)):
            return items
    return [argument]


def _keywords(argument: ast.keyword) -> list[ast.keyword]:
    match argument:
        case ast.keyword(None, ast.Dict(keys, values)):
            names = [str(getattr(key, "value", "")) for key in keys]
            if all(name.isidentifier() and not iskeyword(name) for name in names):
                return list(map(ast.keyword, names, values))
    return [argument]


class _Printer:
    def __init__(self, style: Style, imports: Imports) -> None:
        self._style, self.imports = style, imports

    def print_tests(self, tests: Mapping[str, list[Example]], owner: str) -> str:
        signature = f"({'self' if owner else ''}){' -> None' if self._style.annotated else ''}"
        bodies = {name: "\n".join(line for each in some for line in self._body(each)) for name, some in tests.items()}
        functions = [
            f"def {name}{signature}:\n{indent(self._resolve(body), '    ')}\n" for name, body in bodies.items()
        ]
        if not owner:
            return "\n".join(functions)
        base = self._style.base and f"({self.imports.resolve(':'.join(self._style.base.rsplit('.', 1)))})"
        return f"class {owner}{base}:\n" + indent("\n".join(functions), "    ")

    def _resolve(self, body: str) -> str:
        """A variable may not hide an import, as `cart = cart.Cart()` would."""
        self.imports.visit(parse(body))
        tree = parse(body)
        return ast.unparse(
            self.imports.visit(_rename(_Unpacking().visit(tree), stored_names(tree) & self.imports.names))
        )

    def _body(self, example: Example) -> list[str]:
        used = [name for each in example.checks for name in names_in(parse_expression(each.subject))]
        is_alone = [each.subject for each in example.checks[:1]] == [RESULT] and used.count(RESULT) == 1
        if is_alone and OUTPUT not in used and self._fits(example):
            first, *others = example.checks
            return [*example.setup, *map(self._assertion, [first._replace(subject=example.call), *others])]
        return [*example.setup, *self._act(example, used), *map(self._assertion, example.checks)]

    def _act(self, example: Example, used: list[str]) -> list[str]:
        call = f"{RESULT} = {example.call}" if RESULT in used else _as_statement(example.call)
        managers = [self._raises(example.error) + (" as caught" if ERROR in used else "")] if example.error else []
        if OUTPUT in used:
            managers.append(f'_["contextlib:redirect_stdout"](_["io:StringIO"]()) as {OUTPUT}')
        return [f"with {', '.join(managers)}:", f"    {call}"] if managers else [call]

    def _fits(self, example: Example) -> bool:
        line = self._assertion(example.checks[0]._replace(subject=example.call))
        return len(self._resolve(line)) + (4 if self._style.base is None else 8) <= self._style.line_length

    def _raises(self, error: str) -> str:
        return f"self.assertRaises({error})" if self._style.base else f'_["pytest:"].raises({error})'

    def _assertion(self, check: Check) -> str:
        caught = "caught.exception" if self._style.base else "caught.value"
        subject = re.sub(rf"^((?:\w+\()*){ERROR}\b", rf"\1{caught}", check.subject)
        if not self._style.base:
            expected = f'== _["pytest:"].approx({check.expected})' if check.relation == NEAR else ""
            return f"assert ({subject}) {expected or f'{check.relation} {check.expected}'}"
        if check.expected == "None":
            return f"self.assertIsNone({subject})"
        return f"self.{_UNITTEST[check.relation]}({subject}, {check.expected})"


def _as_statement(call: str) -> str:
    """A linter takes a bare expression for a slip, and a property is set by assigning to it."""
    match parse_expression(call):
        case ast.Call(ast.Name("setattr"), [receiver, ast.Constant(name), value]):
            return f"{ast.unparse(receiver)}.{name} = {ast.unparse(value)}"
        case ast.Call():
            return call
    return f"_ = {call}"


def _rename(tree: ast.Module, variables: set[str]) -> ast.Module:
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in variables:
            node.id = f"the_{node.id}"
    return tree


def _extend(old: str, tree: ast.Module, imports: str, code: str) -> str:
    """The imports follow the file's last, and the tests come before a closing `if __name__ == "__main__"`."""
    lines = old.removesuffix("\n").split("\n")
    mains = [node for node in tree.body[-1:] if isinstance(node, ast.If) and "__name__" in names_in(node.test)]
    start = _end_of_imports(tree) if tree.body else len(lines)
    end = mains[0].lineno - 1 if mains else len(lines)
    block = [*code.rstrip("\n").split("\n"), "", ""] if mains else ["", "", *code.rstrip("\n").split("\n")]
    return "\n".join([*lines[:start], *imports.splitlines(), *lines[start:end], *block, *lines[end:], ""])


def _end_of_imports(tree: ast.Module) -> int:
    heads = [
        *filter(is_prose, tree.body[:1]),
        *(each for each in tree.body if isinstance(each, ast.Import | ast.ImportFrom)),
    ]
    return max((node.end_lineno or 0 for node in heads), default=first_line(tree.body[0]) - 1)


def _tidy(imports: str, style: Style, project: Project) -> str:
    own = sorted({module.partition(".")[0] for module in project.modules.values()})
    options = ["--fix-only", "--select=I", "--config", f"lint.isort.known-first-party={own}"]
    return _ruff("check", options, imports, style)


def _format(code: str, style: Style) -> str:
    settings = {
        "format.quote-style": "single" if style.quote == "'" else "double",
        "format.indent-style": "tab" if "\t" in style.indent else "space",
        "indent-width": 4 if "\t" in style.indent else len(style.indent),
    }
    return _ruff("format", [f"--config={key}={value!r}" for key, value in settings.items()], code, style)


def _ruff(command: str, options: list[str], code: str, style: Style) -> str:
    fixed = ["--isolated", "--no-cache", "--quiet", "--target-version=py38", f"--line-length={style.line_length}"]
    return run_formatter([find_ruff_bin(), command, *fixed, *options, "-"], code)
