"""The migration that takes a service's stored rows from the old rules to the new."""

import re

from ....core.errors import BlockedError
from ....rules import emit
from ...formatters import formatted
from ...stages.own_rules import OwnRules
from ...workspace import Changes, Workspace

ADVICE = "Forge touches no database. Run `alembic upgrade head` before you start the new code."

_REVISION = re.compile(r"""^revision\b[^=\n]*= *["']([^"']+)""", re.MULTILINE)


def next_migration(work: Workspace, own: OwnRules, renamed: dict[str, str]) -> tuple[Changes, list[str]]:
    """Its file, if the tables change, and the data that it destroys."""
    paths = [path for path in work.project.files if re.fullmatch(r"migrations/versions/[^/]+\.py", path)]
    revisions = {revision: path for path in paths for revision in _REVISION.findall(work.text(path))}
    migration = emit.migration(own.old, own.new, len(revisions) + 1, renamed)
    if migration is None:
        return {}, []
    if strange := revisions.keys() - {f"{number:04}" for number in range(1, len(revisions) + 1)}:
        raise BlockedError(
            f"{revisions[min(strange)]} is not numbered in order, so Forge cannot tell what its migration follows.",
            "Nothing was changed. Revisions count 0001, 0002 and so on: `alembic revision --rev-id` names one.",
        )
    texts = formatted({migration.path: migration.source}, own.new.name, work.session.scratch)
    return work.written(texts, own.path), list(migration.losses)
