"""Dates, datetimes and timedeltas as whole numbers."""

from collections.abc import Callable
from datetime import date

from .basics import number, required, whole
from .logic import Term, any_of, both, either, floor_divide, known, magnitude, negate, pick, remainder
from .numbers import NO_OVERFLOW, rounded
from .theory import Theory
from .values import Atom, Inexpressible, Unknown, Value, as_atom, integer, never_raises

SECOND = 10**6
DAY = 86_400 * SECOND
RANGES = {
    "date": (1, date.max.toordinal()),
    "datetime": (DAY, (date.max.toordinal() + 1) * DAY - 1),
    "timedelta": (-999_999_999 * DAY, 10**9 * DAY - 1),
}
_UNITS = {
    "days": DAY,
    "seconds": SECOND,
    "microseconds": 1,
    "milliseconds": 1000,
    "minutes": 60 * SECOND,
    "hours": 3600 * SECOND,
    "weeks": 7 * DAY,
}
_MONTH_LENGTHS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


def _in_range(theory: Theory, kind: str, term: Term) -> Atom:
    low, high = RANGES[kind]
    theory.limit(NO_OVERFLOW, both(term >= low, term <= high))
    return Atom(kind, term)


def arithmetic(theory: Theory, symbol: str, left: Atom, right: Atom) -> Value:
    if symbol in ("+", "*") and left.kind == "timedelta":
        left, right = right, left
    a, b = number(left), number(right)
    match left.kind, symbol, right.kind:
        case ("date" | "datetime" | "timedelta", "+" | "-", "timedelta"):
            shift = floor_divide(b, DAY) if left.kind == "date" else b
            return _in_range(theory, left.kind, a + shift if symbol == "+" else a - shift)
        case ("date", "-", "date"):
            return Atom("timedelta", (a - b) * DAY)
        case ("datetime", "-", "datetime"):
            return Atom("timedelta", a - b)
        case ("int" | "bool", "*", "timedelta"):
            return _in_range(theory, "timedelta", a * b)
        case ("timedelta", "/" | "//" | "%", _):
            return _divide(theory, symbol, a, right)
    raise Inexpressible


def _divide(theory: Theory, symbol: str, span: Term, divisor: Atom) -> Value:
    by = number(divisor)
    theory.raises_if(by == 0)
    match symbol, divisor.kind:
        case "//", "timedelta":
            return integer(floor_divide(span, by))
        case "//", "int":
            return Atom("timedelta", floor_divide(span, by))
        case "%", "timedelta":
            return Atom("timedelta", remainder(span, by))
        case "/", "timedelta":
            return rounded(theory, "float", theory.real(span) / theory.real(by))
    theory.limit(NO_OVERFLOW, False)
    raise Unknown


def make_timedelta(theory: Theory, *amounts: Value, **named: Value) -> Atom:
    given = dict(zip(_UNITS, amounts, strict=False)) | named
    if any(as_atom(required(theory, amount)).kind == "float" for amount in given.values()):
        theory.limit(NO_OVERFLOW, False)
        raise Unknown
    return _in_range(theory, "timedelta", sum(whole(theory, amount) * _UNITS[unit] for unit, amount in given.items()))


def _leap(year: Term) -> Term:
    return both(year % 4 == 0, either(year % 100 != 0, year % 400 == 0))


def _by_month(month: Term, table: Callable[[int], Term]) -> Term:
    value = table(12)
    for candidate in range(11, 0, -1):
        value = pick(month == candidate, table(candidate), value)
    return value


def _last_day(year: Term, month: Term) -> Term:
    return _by_month(month, lambda m: pick(_leap(year), 29, 28) if m == 2 else _MONTH_LENGTHS[m - 1])


def _valid(year: Term, month: Term, day: Term) -> Term:
    return both(month >= 1, month <= 12, day >= 1, day <= _last_day(year, month))


def _ordinal(year: Term, month: Term, day: Term) -> Term:
    past = year - 1
    years = past * 365 + floor_divide(past, 4) - floor_divide(past, 100) + floor_divide(past, 400)
    months = _by_month(month, lambda m: sum(_MONTH_LENGTHS[: m - 1])) + pick(both(month > 2, _leap(year)), 1, 0)
    return years + months + day


def make_date(theory: Theory, year: Value, month: Value, day: Value) -> Atom:
    y, m, d = (whole(theory, piece) for piece in (year, month, day))
    theory.raises_if(any_of([y < 1, y > 9999, negate(_valid(y, m, d))]))
    return Atom("date", _ordinal(y, m, d))


def _days(moment: Atom) -> Term:
    return moment.term if moment.kind == "date" else floor_divide(moment.term, DAY)


def _calendar(theory: Theory, moment: Atom) -> dict[str, Term]:
    """Year, month and day, described as the valid triple that counts up to this day."""
    days = _days(moment)
    if known(days) and RANGES["date"][0] <= days <= RANGES["date"][1]:
        day = date.fromordinal(days)
        return {"year": day.year, "month": day.month, "day": day.day}
    pieces = {name: theory.unknown(f"calendar!{name}", "int", days) for name in ("year", "month", "day")}
    theory.fact(_valid(**pieces), _ordinal(**pieces) == days)
    # Implied by the above, but Z3 finds the year far sooner when it is told where to look.
    theory.fact(magnitude(146_097 * pieces["year"] - 400 * days - 73_048) <= 74_000)
    return pieces


def _month_and_day(theory: Theory, value: Value) -> tuple[Term, Term]:
    """The month is counted from January of the year 0."""
    pieces = _calendar(theory, as_atom(required(theory, value), "date"))
    return pieces["year"] * 12 + pieces["month"] - 1, pieces["day"]


def _in_month(months: Term, day: Term) -> tuple[Term, Term, Term]:
    year, month = floor_divide(months, 12), remainder(months, 12) + 1
    last = _last_day(year, month)
    return year, month, pick(day <= last, day, last)


def add_months(theory: Theory, start: Value, months: Value) -> Atom:
    month, day = _month_and_day(theory, start)
    return _in_range(theory, "date", _ordinal(*_in_month(month + whole(theory, months), day)))


def months_between(theory: Theory, start: Value, end: Value) -> Atom:
    (first, first_day), (last, last_day) = _month_and_day(theory, start), _month_and_day(theory, end)
    months, day = last - first, _in_month(last, first_day)[2]
    theory.test(day <= last_day, day - last_day)
    short = pick(both(months > 0, day > last_day), 1, 0) - pick(both(months < 0, day < last_day), 1, 0)
    return integer(months - short)


_CLOCK = {
    "datetime": {"hour": (3600 * SECOND, 24), "minute": (60 * SECOND, 60), "second": (SECOND, 60)},
    "timedelta": {"seconds": (SECOND, 86_400), "microseconds": (1, SECOND)},
}


def attribute(theory: Theory, moment: Atom, name: str) -> Atom:
    if name in ("year", "month", "day"):
        return integer(_calendar(theory, moment)[name])
    if name == "days":
        return integer(_days(moment))
    if name not in _CLOCK.get(moment.kind, ()):
        raise Unknown
    unit, cycle = _CLOCK[moment.kind][name]
    return integer(remainder(floor_divide(moment.term, unit), cycle))


def _replace(theory: Theory, moment: Atom, **changes: Value) -> Atom:
    pieces: dict[str, Value] = {name: integer(term) for name, term in _calendar(theory, moment).items()}
    if moment.kind != "date" or not changes.keys() <= pieces.keys():
        raise Inexpressible
    return make_date(theory, **pieces | changes)


METHODS: dict[str, Callable[..., Value]] = {
    "weekday": lambda _, moment: integer((_days(moment) + 6) % 7),
    "isoweekday": lambda _, moment: integer((_days(moment) + 6) % 7 + 1),
    "toordinal": lambda _, moment: integer(_days(moment)),
    "date": lambda _, moment: Atom("date", _days(moment)),
    "total_seconds": lambda theory, span: rounded(theory, "float", theory.real(span.term) / SECOND),
    "replace": _replace,
    **dict.fromkeys(("isoformat", "strftime"), never_raises),
}
