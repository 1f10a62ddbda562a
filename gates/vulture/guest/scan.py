"""vulture on one file at a time, so that a name used elsewhere hides nothing, less what is not really dead."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath

from vulture.core import Item, Vulture

from ....core.findings import Finding
from ....sandbox.guest.source import Function, base_name, bound_name, imported_from
from ...guest.imports import imports
from ...guest.reply import Reply
from ...guest.source import CheckedFile, own_lines, read
from . import VultureJob
from .frameworks import FrameworkUses
from .reachability import Reachability
from .uses import Uses, named_in_text

_NOQA = re.compile(r"#\s*noqa\b(?::\s*((?:[A-Z]+\d+[,\s]*)+))?", re.IGNORECASE)
_BY_NAME = re.compile(r"#\s*(?:ruff:\s*ignore\[|pylint:\s*disable\s*=)([\w, -]+)")
_NOQA_CODES = {
    "unused-import": {"F401", "V104"},
    "unused-argument": {"ARG001", "ARG002", "ARG003", "ARG004", "F841", "V107"},
    "unreachable-code": {"V201"},
    "unused-function": {"V103", "V105"},
}
_PLAIN_DECORATORS = {"staticmethod", "classmethod", "cache", "lru_cache", "contextmanager", "final"}
"""Any other may register the function with something that calls it and dictates its parameters."""
_GIVEN = {"cls", "mcs", "mcls", "metacls", "request", "event", "context", "signum", "frame", "environ", "sender"}
"""What Python, web frameworks and signal dispatchers pass whether or not it is wanted."""
_HOOK = re.compile(r"__\w+__$|_?(on|pytest|test|visit)_|(setup|handler)$")


def analyse(job: VultureJob) -> Reply[None]:
    reply = Reply()
    sources = list(read(job.root, job.files, reply.unchecked))
    project = _Project(job, sources)
    for source in sources:
        for finding, lines in _File(source, project).dead():
            reply.report(finding, silenced=_is_silenced(source, finding.code, lines))
        reply.examined.append(source.path)
    return reply


def _is_silenced(source: CheckedFile, code: str, lines: set[int]) -> bool:
    comments = source.comments_on(lines)
    if {code, *_NOQA_CODES[code]}.intersection(re.findall(r"[\w-]+", " ".join(_BY_NAME.findall(comments)))):
        return True
    listed = _NOQA.findall(comments)
    return any(not codes or _NOQA_CODES[code] & set(re.findall(r"\w+", codes.upper())) for codes in listed)


class _Project:
    def __init__(self, job: VultureJob, sources: list[CheckedFile]) -> None:
        self.job, self.sources = job, sources
        self.frameworks = FrameworkUses(job, sources)

    @cached_property
    def uses(self) -> Uses:
        """Read only once vulture suspects something. A test that does not parse can only cost a use."""
        uses = Uses()
        for source in (*self.sources, *read(self.job.root, self.job.tests, [])):
            uses.add(source, self.job.modules)
        return uses


class _File:
    def __init__(self, source: CheckedFile, project: _Project) -> None:
        self.source, self.project = source, project
        path = PurePosixPath(source.path)
        self.is_package = path.stem == "__init__"
        self.name = project.job.modules.get(source.path, path.stem).rpartition(".")[2]

    def dead(self) -> Iterator[tuple[Finding, set[int]]]:
        """Each finding, with the lines on which a comment may silence it."""
        if self.source.path.endswith(".pyi"):
            return
        # `scan` would obey noqa comments, reject prose that starts `# type:`, and spare files by their names.
        vulture = Vulture()
        vulture.filename, vulture.noqa_lines = Path("/module.py"), defaultdict(set)
        vulture.reachability = Reachability(vulture.reachability._report)
        vulture.visit(self.source.tree)
        judges = {"import": self.unused_import, "variable": self.unused_argument, "unreachable_code": self.unreachable}
        for item in dict.fromkeys(vulture.get_unused_code(min_confidence=80)):
            yield from judges[item.typ](item)
        if self.project.job.strict:
            for item in (*vulture.unused_funcs, *vulture.unused_methods):
                yield from self.unused_function(item)

    def unused_import(self, item: Item) -> Iterator[tuple[Finding, set[int]]]:
        for node in self.source.nodes:
            if isinstance(node, ast.Import | ast.ImportFrom) and node.lineno == item.first_lineno:
                for alias in node.names:
                    if bound_name(alias) == item.name and not self.import_serves(node, alias):
                        finding = self.source.finding_at(
                            alias,
                            code="unused-import",
                            message=f"`{item.name}` is imported and never used.",
                            help="Remove the import. If it is there for others, list it in `__all__`.",
                            identity=f"{alias.name} as {item.name}",
                        )
                        yield finding, {node.lineno, alias.lineno, own_lines(node)[-1]}

    def import_serves(self, node: ast.Import | ast.ImportFrom, alias: ast.alias) -> bool:
        name, taken = bound_name(alias), self.project.uses.taken
        if alias.asname == alias.name or name in self.quoted or node in self.probes:
            return True
        if (self.name, name) in taken or (self.name, "*") in taken:
            return True
        if self.project.frameworks.needs(self.source, node, alias):
            return True
        return self.is_package and not self.source.symbol(node.lineno) and not _is_standard(node, alias)

    @cached_property
    def quoted(self) -> set[str]:
        return named_in_text(self.source)

    @cached_property
    def probes(self) -> set[ast.AST]:
        """Imports that are tried to see whether they work."""
        return {found.node for found in imports(self.source.tree) if found.optional}

    def unused_argument(self, item: Item) -> Iterator[tuple[Finding, set[int]]]:
        for symbol, function in self.source.definitions:
            if isinstance(function, Function) and item.first_lineno in own_lines(function):
                # `*args` and `**kwargs` are there to accept what is not wanted.
                for arg in (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs):
                    if (arg.arg, arg.lineno) == (item.name, item.first_lineno) and not self.must_take(function, arg):
                        finding = self.source.finding_at(
                            arg,
                            code="unused-argument",
                            message=f"`{symbol}` never uses its parameter `{arg.arg}`.",
                            help=f"Use it or remove it. If callers must pass it, write `del {arg.arg}` in the body.",
                            identity=arg.arg,
                        )
                        yield finding, {arg.lineno, function.lineno}

    def must_take(self, function: Function, arg: ast.arg) -> bool:
        """Whether something other than the function's body decides its parameters."""
        if arg.arg in _GIVEN or _is_stub(function) or self.is_called_from_outside(function):
            return True
        if self.source.path in self.project.job.migrations:
            return True
        if any(base_name(node) in {"locals", "vars"} for node in ast.walk(function)):
            return True
        uses = self.project.uses
        return function.name in uses.passed or uses.signatures[function.name, arg.arg] > 1

    def is_called_from_outside(self, function: Function) -> bool:
        decorators = {base_name(decorator) for decorator in function.decorator_list}
        classes = (node for _, node in self.source.definitions if isinstance(node, ast.ClassDef))
        bases = {base_name(base) for owner in classes if function in owner.body for base in owner.bases}
        return bool(decorators - _PLAIN_DECORATORS or bases - {"object", "Generic"} or _HOOK.match(function.name))

    def unreachable(self, item: Item) -> Iterator[tuple[Finding, set[int]]]:
        lines = self.source.lines[item.first_lineno - 1 : item.last_lineno]
        code = " ".join(" ".join(line.partition("#")[0] for line in lines).split())
        # A `yield` that never runs makes a generator, and `assert_never` is there to be unreachable.
        if not re.fullmatch(r"(if (False|0): )?yield\b[^;:=]*|(\w+\.)?assert_never\(\w+\)", code):
            finding = self.source.finding(
                item.first_lineno,
                len(lines[0]) - len(lines[0].lstrip()),
                code="unreachable-code",
                message=f"{item.message.capitalize()}.".replace("'", "`"),
                help="Remove the code that cannot run, or correct what keeps it from running.",
            )
            yield finding, {item.first_lineno}

    def unused_function(self, item: Item) -> Iterator[tuple[Finding, set[int]]]:
        if not item.name.startswith("_") or item.name.endswith("_") or self.is_mentioned(item.name):
            return
        for symbol, node in self.source.definitions:
            is_it = isinstance(node, Function) and (node.name, node.end_lineno) == (item.name, item.last_lineno)
            if is_it and isinstance(node, Function) and not self.is_called_from_outside(node):
                message = f"The private function `{symbol}` is never used."
                finding = self.source.finding_at(
                    node, code="unused-function", message=message, help="Remove it.", identity=node.name
                )
                yield finding, {node.lineno}

    def is_mentioned(self, name: str) -> bool:
        """By its name, or by a prefix from which `getattr` builds names."""
        prefixes = (name[: match.end()] for match in re.finditer(r"(?<=\w)_|$", name))
        return any(prefix in self.project.uses.mentioned for prefix in prefixes)


def _is_standard(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> bool:
    """A package re-exports its own names and its dependencies', but hardly the standard library's."""
    origin = alias.name if isinstance(node, ast.Import) else imported_from(node)
    return origin.partition(".")[0] in sys.stdlib_module_names


def _is_stub(function: Function) -> bool:
    for statement in function.body:
        match statement:
            case ast.Pass() | ast.Raise() | ast.Expr(ast.Constant()) | ast.Return(None | ast.Constant(None)):
                continue
            case ast.Return(ast.Name("NotImplemented")):
                continue
        return False
    return True
