"""Optional parts of Forge, which are installed as extras."""

from importlib.util import find_spec

from .errors import UsageError


def require_extra(extra: str, module: str, purpose: str) -> None:
    """`module` is one that the extra installs."""
    try:
        found = find_spec(module)
    except ModuleNotFoundError:
        found = None
    if found is None:
        raise UsageError(
            f"{purpose} needs Forge's `{extra}` extra.", f'In a clone of Forge, run: pip install ".[{extra}]"'
        )
