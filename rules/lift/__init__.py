"""From Python to rules. The lifter reads text and runs nothing, and it refuses what it cannot render exactly."""

from .lifter import Lifted, lift, lift_as_declared, lift_linked
from .linker import Linked, link
from .refusal import Refused
from .service import lift_operation

__all__ = ["Lifted", "Linked", "Refused", "lift", "lift_as_declared", "lift_linked", "lift_operation", "link"]
