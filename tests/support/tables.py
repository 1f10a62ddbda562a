"""Decision tables to try things on."""

from pathlib import Path

from forge.rules.evaluate import Evaluator
from forge.rules.format import format_rules
from forge.rules.load import load

DELIVERY = (Path(__file__).parents[2] / "examples/delivery.rules").read_text()
EVERY_POLICY = format_rules("""MODULE shop "With = and @ in it."
TYPE Status = Literal["declined", "referred", "approved"]
RECORD Offer(status: Status, rate: Decimal)
LET adult = 18

# Above the operation.
OPERATION advert(age: int | None, member: bool) -> str
  TABLE FIRST
  # Above the header.
  | rule | age | member | result | BECAUSE |
  | F1 | >= adult | True | "cars" | "=1+1" |  # Beside a row.
  # Between two rows.
  | F2 | not(< 12) | - | "games, toys" |
  | F3 | - | - | "007" |
  F4: EXAMPLE advert(None, True) == "007"

OPERATION offer(age: int, risk: Literal["low", "high"]) -> Offer
  TABLE PRIORITY
  | rule | age | risk | result.status | result.rate |
  | O1 | - | - | "approved" | 0.050 |
  | O2 | < 18 | - | "declined" | 0 |
  | O3 | - | "high" | "referred" | 1.125 |

OPERATION score(age: int, joined: date) -> Decimal
  TABLE COLLECT SUM
  | rule | age | joined | result |
  | S1 | [18..21], 30 | - | 32 |
  | S2 | > 21 | < date(2030, 2, 1) | 35.5 |
  | S3 | -5, -6 | - | -10 |

OPERATION statuses(age: int) -> list[Status]
  TABLE OUTPUT ORDER
  | rule | age | result |
  | L1 | >= 18 | "approved" |
  | L2 | < 21 | "referred" |

OPERATION cheapest(years: Decimal) -> Decimal
  TABLE COLLECT MIN
  | rule | years | result |
  | M1 | > 1.125 | 98.83 |
  | M2 | > 4 | years * 2 |
  | M3 | OTHERWISE | 200 |
""")


def result(text, name, **arguments):
    evaluator = Evaluator(load(text))
    return evaluator.result(evaluator.module.operation(name), arguments)
