"""What the pyright gate must know of a file's structure: its comments, optional imports and unvisited branches."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...sandbox.guest.source import base_name
from ..guest.imports import imports
from ..guest.reply import Reply, StaticJob
from ..guest.source import CheckedFile, own_lines, read

_PLATFORMS = {"Windows": r"'(win|win32|nt)'", "Darwin": r"'darwin'", "Linux": r"'linux'"}


@dataclass(frozen=True)
class Structure:
    comments: Sequence[tuple[int, str]] = ()
    first_code: int = 0
    no_type_check: Sequence[int] = ()
    optional: Sequence[int] = ()
    platforms: Mapping[str, Sequence[int]] = field(default_factory=dict)
    versions: Sequence[tuple[int, int, int]] = ()


class OutlineJob(StaticJob[Structure]):
    """It needs no tool."""


def analyse(job: OutlineJob) -> Reply[Structure]:
    reply = Reply[Structure]()
    for source in read(job.root, job.files, reply.unchecked):
        reply.data[source.path] = Structure(
            comments=list(source.comments.items()),
            first_code=min((node.lineno for node in source.nodes if isinstance(node, ast.stmt | ast.expr)), default=0),
            no_type_check=_unchecking_decorators(source),
            optional=[line for found in imports(source.tree) if found.optional for line in own_lines(found.node)],
            platforms={name: lines for name, words in _PLATFORMS.items() if (lines := _branches(source, words))},
            versions=_version_branches(source),
        )
        reply.examined.append(source.path)
    return reply


def _unchecking_decorators(source: CheckedFile) -> list[int]:
    names = {"no_type_check", *re.findall(r"no_type_check\s+as\s+(\w+)", source.text)}
    decorators = (decorator for _, node in source.definitions for decorator in node.decorator_list)
    return [decorator.lineno for decorator in decorators if base_name(decorator) in names]


def _version_branches(source: CheckedFile) -> list[tuple[int, int, int]]:
    """For each `if` on the version of Python: the minor version at which it turns, and its first and last line."""
    tests = [(node, ast.unparse(node.test)) for node in source.nodes if isinstance(node, ast.If)]
    turn = re.compile(r"sys\.version_info(?:\[:2\])? (?:>=|<) \(3, (\d+)")
    return [(int(minor), node.lineno, own_lines(node)[-1]) for node, test in tests for minor in turn.findall(test)]


def _branches(source: CheckedFile, words: str) -> list[int]:
    """The lines that run only where the platform is the one that `words` match."""
    lines: list[int] = []
    for node in source.nodes:
        test = ast.unparse(node.test) if isinstance(node, ast.If) else ""
        if isinstance(node, ast.If) and re.search(r"sys\.platform|os\.name", test) and re.search(words, test):
            branch = node.orelse if re.search(r"!=|\bnot\b", test) else node.body
            lines += [line for statement in branch for line in own_lines(statement)]
    return lines
