"""From a file to a Module that is known to be well formed and well typed."""

from pathlib import Path

from ..core.errors import UsageError
from . import limits
from .mistakes import Mistakes
from .model import Module
from .syntax.parser import parse
from .typecheck.bodies import check_module, check_operation
from .typecheck.declarations import declare


def read(path: Path | str) -> str:
    """The text as saved, line ends and BOM included. A file past the size limit is cut just past it, for `load` to refuse."""
    try:
        with Path(path).open(encoding="utf-8", newline="") as file:
            return file.read(limits.FILE_SIZE + 1)
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Give the path of a .rules file.") from None


def load(text: str) -> Module:
    """Raises RulesError with every syntax problem or, if there is none, with every type problem."""
    mistakes = Mistakes()
    module = declare(parse(text), mistakes)
    scope = check_module(module, mistakes)
    for operation in module.operations:
        check_operation(scope, operation)
    mistakes.raise_any()
    return module
