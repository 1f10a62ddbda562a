"""What is not mutated: settings, migrations, generated code, and all code outside functions."""

import ast
from collections.abc import Iterable, Iterator

from ...project import frameworks
from ...project.guest.syntax import statements
from ...project.model import Project
from ...sandbox.guest.source import FUNCTIONS, PARSE_ERRORS, is_prose
from ..protocol import Context

MIGRATIONS = "migrations"
_KINDS = {"settings": frameworks.is_settings, "generated code": frameworks.is_generated}


def find_exempt(context: Context, paths: Iterable[str]) -> dict[str, str]:
    """The kind of each of `paths` that is exempt. A file that `mutate` names by its own path never is.

    Any file can call itself generated, so the policy's tree must say the same of it. A migration may be new.
    """
    if context.model_written:
        return {}
    project, policy = context.project, context.policy
    candidates = {*paths} - {pattern.lstrip("/") for pattern in context.settings.mutate}
    exempt = {
        path: kind
        for path in candidates.intersection(policy.sources)
        for kind, is_of_kind in _KINDS.items()
        if is_of_kind(project, path) and is_of_kind(policy, path)
    }
    return exempt | dict.fromkeys(candidates & frameworks.migrations(project), MIGRATIONS)


def changed_outside_functions(head: Project, base: Project, paths: Iterable[str]) -> list[str]:
    """Those of `paths` that have a new or altered statement outside functions. One that only moved is neither."""
    differing = head.differing_files(base)
    known = {each for path in differing.intersection(base.sources) for each in _outside_functions(base, path)}
    return [path for path in differing.intersection(paths) if not _outside_functions(head, path) <= known]


def _outside_functions(project: Project, path: str) -> set[str]:
    """The statements' fingerprints. Code that is newer than this Python counts as one statement."""
    try:
        return {next(statements(each))[2] for each in _computing(ast.parse(project.source(path)))}
    except PARSE_ERRORS:
        return {project.digests[path]}


def _computing(node: ast.AST) -> Iterator[ast.stmt]:
    """The statements outside functions that do more than import or declare."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt) and (getattr(child, "value", None) or hasattr(child, "test")):
            yield from () if is_prose(child) else [child]
        if not isinstance(child, (*FUNCTIONS, ast.expr)):
            yield from _computing(child)
