"""Hand-written code with an Enum and a method, and its rules."""

CODE = '''"""Orders."""

from dataclasses import dataclass
from enum import Enum, auto


class Zone(Enum):
    HOME = auto()
    ABROAD = auto()


@dataclass(frozen=True)
class Order:
    total: int
    zone: Zone = Zone.HOME

    def fee(self, base: int) -> int:
        if self.zone is Zone.ABROAD:
            return base + 10
        return 0 if self.total >= 50 else base


def farthest(zones: list[Zone]) -> Zone:
    return Zone.ABROAD if Zone.ABROAD in zones else Zone.HOME
'''
RULES = """MODULE orders
ENUM Zone(HOME, ABROAD)
RECORD Order(total: int, zone: Zone = "HOME")

OPERATION Order.fee(base: int) -> int
  R1: IF self.zone == "ABROAD" THEN result == base + 10
  R2: IF self.total >= 50 UNLESS R1 THEN result == 0
  R3: OTHERWISE result == base

OPERATION farthest(zones: list[Zone]) -> Zone
  R4: IF "ABROAD" in zones THEN result == "ABROAD"
  R5: OTHERWISE result == "HOME"
"""
