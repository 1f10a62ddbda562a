"""The files that are not mutated: settings, migrations and generated code."""

from collections.abc import Iterable

from ...project import frameworks
from ..protocol import Context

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
    return exempt | dict.fromkeys(candidates & frameworks.migrations(project), "migrations")
