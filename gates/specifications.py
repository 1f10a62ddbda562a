"""The rules that fix a project's signatures."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..core.errors import ForgeError
from ..core.findings import Finding
from .protocol import Context

if TYPE_CHECKING:
    from ..rules.model import Module


def load_specifications(context: Context, unchecked: list[Finding]) -> Iterator[tuple[str, "Module"]]:
    """The policy's rules files, and any that the change adds. One that does not load is added to `unchecked`."""
    roots = {path: project.root for project in (context.project, context.policy) for path in project.rules}
    for path, root in roots.items():
        from ..rules.load import load, read

        try:
            yield path, load(read(root / path))
        except ForgeError as error:
            message = f"The rules cannot be read: {error.message}"
            unchecked.append(
                Finding(code="unanalysed", message=message, help=f"Run `forge rules check {path}`.", path=path)
            )
