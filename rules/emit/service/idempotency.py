"""Which routes honour an `Idempotency-Key`, and which of them may keep their answer."""

from ...model import Entity, Module, Operation
from ...state import uses
from ...types import DATETIME, STR, Field, Record
from ..imports import ImportNames
from .context import ServiceLibrary
from .passwords import password_check

_FIELDS = (*(Field(name, STR) for name in ("digest", "fingerprint", "answer")), Field("expires", DATETIME))
KEYS = Entity(table="_idempotency_keys", record=Record("IdempotencyKey", _FIELDS), key=("digest",))


def takes_key(operation: Operation) -> bool:
    """A POST that changes nothing, or only signs someone in, can simply be carried out again."""
    is_post = operation.route is not None and operation.route.method == "POST"
    return is_post and any(rule.effects for rule in operation.rules)


def has_keys(module: Module) -> bool:
    return any(map(takes_key, module.operations))


def is_confidential(module: Module, operation: Operation) -> bool:
    """Whether its request or its answer may hold a password or a token. What it hashes may be its own result."""
    if operation.secrets or "token" in uses(module, operation) or password_check(module, operation):
        return True
    return ServiceLibrary(module, ImportNames(module)).hashes(operation)
