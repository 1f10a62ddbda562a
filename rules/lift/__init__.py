"""From Python to rules. The lifter reads text and runs nothing, and it refuses what it cannot render exactly."""

from .lifter import Lifted, lift
from .refusal import Refused

__all__ = ["Lifted", "Refused", "lift"]
