"""Every proof rests on one claim: a formula allows whatever Python does."""

import os
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from random import Random

import pytest

from forge.rules.diagnostics import RulesError
from forge.rules.evaluate import TooCostly, Undefined, overflows
from forge.rules.load import load
from forge.rules.names import free_names
from forge.rules.solver.encoding import Encoding
from forge.rules.solver.query import Query
from forge.rules.solver.session import Session
from forge.rules.solver.symbolic.basics import equal
from forge.rules.solver.symbolic.logic import all_of, both, negate
from forge.rules.solver.symbolic.scope import Scope
from forge.rules.solver.symbolic.theory import TooLarge
from forge.rules.solver.symbolic.unknowns import lift
from forge.rules.solver.symbolic.values import Inexpressible
from support.grammar import fill

ROUNDS = int(os.environ.get("SOLVER_ROUNDS", "1"))
GRAMMAR = {
    "int": (
        "a; b; a; b; 0; 1; 2; -3",
        """<int> + <int>; <int> - <int>; <int> * <int>; <int> // <int>; <int> % <int>; -<int>; abs(<int>);
        <int> ** 2; 2 ** <int>; <int> & <int>; <int> >> <int>; <int> << <int>; ~<int>; divmod(<int>, <int>)[1];
        <bool> + <bool>; min(<int>, <int>); max(<list>); min(<set>, default=<int>); max(<list>, key=abs);
        sum(<list>); sum(<set>, <int>); len(<list>); len(<set>); len(<dict>); len(<str>); <list>[<int>];
        <dict>[<int>]; <dict>.get(<int>, <int>); <list>.count(<int>); <list>.index(<int>); <str>.count(<str>);
        <str>.find(<str>); <str>.index(<str>); <str>.rfind(<str>); int(<str>); ord(<str>); int(<float>);
        int(<Decimal>); round(<float>); round(<Decimal>); round(<int>, -1); round_half_up(<int>, -1);
        ceil(<float>); floor(<Decimal>); ceil(<Decimal>); ceil(<int> / <int>); floor(<int> / <int>);
        round_half_up(<float>); round_half_up(<Decimal>); <int>.bit_length(); <int> if <bool> else <int>;
        <int> or <int>; <int> and <int>; <maybe> or <int>; <date>.year; <date>.month; <date>.day; <date>.weekday();
        <date>.isoweekday(); <span>.days; <span>.seconds; <moment>.hour; <moment>.minute; <span> // <span>;
        max(<rows>, by="n").n; sum(r.n for r in <rows> if r.s == <str>); sum(1 for c in <str>);
        prod(<list>); months_between(<date>, <date>); add_months(<date>, <int>).toordinal();
        next(6 // v for v in <list> if v > <int>); next((v for v in <set> if 6 // v > 1), <int>)""",
    ),
    "bool": (
        "p; a < b; s == t",
        """<int> < <int> <= <int>; <int> != <int>; <float> < <int>; <float> == <float>; <Decimal> >= <Decimal>;
        <str> < <str>; <str> in <str>; <int> in <list>; <int> not in <set>; <int> in <dict>; <list> == <list>;
        <list> < <list>; <set> <= <set>; <set> < <set>; <set> == <set>; <dict> == <dict>; <maybe> is None;
        <maybe> == <int>; <maybe> == <maybe>; <date> <= <date>; <moment> < <moment>; <bool> and <bool>;
        <bool> or <bool>; not <list>; not <str>; not <span>; <bool> ^ <bool>; <bool> is True;
        (<int>, <str>) < (<int>, <str>); all(v > <int> for v in <list>); any(6 // v > 1 for v in <list>);
        all(6 // v > 1 for v in <set>); any(<list>); all([6 // v > 1 for v in <list>]);
        any(v == w for v in <list> for w in <set> if w); <set>.isdisjoint(<list>); <set>.issubset(<list>);
        any(c.isdigit() for c in <str>); all(c.isupper() for c in <str> if c != " "); any(int(c) > 1 for c in <str>);
        <str>.startswith(<str>); <str>.endswith((<str>, "b")); <str>.isdigit(); <str>.isalpha(); <str>.isalnum();
        <str>.isspace(); <str>.islower(); <str>.isupper(); <str>.isascii(); matches(<str>, r"\\d+");
        matches(<str>, r"[^\\W\\d]{0,2}b?"); matches(<str>, r"(?=.*\\d)\\S+$"); matches(<str>, r"^a|b.*");
        matches(<str>, r"(?!a)(ab|\\s)*.?"); <rows> == <rows>; <dict>.keys() == <set>""",
    ),
    "float": (
        "x; y; 0.1; 2.5",
        """<float> + <float>; <float> - <int>; <float> * <float>; <float> / <float>; <int> / <int>;
        <float> // <float>; <float> % <float>; <float> ** 2; -<float>; abs(<float>); float(<int>); float(<Decimal>);
        round(<float>, 1); round_half_up(<float>, 2); max(<float>, <int>); sum(v / 10 for v in <list>);
        <span>.total_seconds()""",
    ),
    "Decimal": (
        "d; e; Decimal('0.15')",
        """<Decimal> + <Decimal>; <Decimal> * <Decimal>; <Decimal> / <Decimal>; <Decimal> - <int>;
        <Decimal> // <Decimal>; <Decimal> % <Decimal>; <Decimal> ** 2; -<Decimal>; Decimal(<int>); Decimal(<str>);
        round(<Decimal>, 1); round_half_up(<Decimal>, 2); <Decimal>.quantize(Decimal("0.01"));
        <Decimal>.quantize(Decimal("0.1"), ROUND_UP); <Decimal>.to_integral_value(rounding=ROUND_HALF_DOWN);
        <Decimal>.quantize(1, rounding=ROUND_FLOOR); <Decimal>.quantize(<Decimal>, ROUND_DOWN); prod([<Decimal>, e]);
        <Decimal>.quantize(Decimal(10)); min(<Decimal>, <int>); sum(v * <Decimal> for v in <list>)""",
    ),
    "str": (
        "s; t; s; t; 'a'; ''; ' '",
        """<str> + <str>; <str> * <int>; <str>[<int>]; <str>[<int>:]; <str>[<int>:<int>]; <str>[::-1];
        <str>[::<int>]; <str>.lower(); <str>.upper(); <str>.casefold(); <str>.strip(); <str>.lstrip("a");
        <str>.rstrip(); str(<int>); <str>.replace(<str>, <str>); <str>.removeprefix(<str>);
        <str>.removesuffix(<str>); <str>.join(<words>); str(<bool>); f"{<int>}-{s}"; f"{<int>:03d}"; f"{<maybe>}";
        <words>[<int>]; <str> or <str>; min(<str>); chr(<int>)""",
    ),
    "words": ("[s, t]", "<str>.split(); <str>.split(<str>); <str>.split(' ', <int>); list(<str>); sorted(<words>)"),
    "list": (
        "xs; ys; [a, 2]",
        """<list> + <list>; <list> * 2; <list> * <int>; <list>[<int>:]; <list>[<int>:<int>]; <list>[::-1];
        <list>[::2]; sorted(<list>); sorted(<set>, reverse=True); sorted(<list>, key=abs); list(reversed(<list>));
        list(<set>); list(<dict>); list(<dict>.values()); list(<dict>.keys()); list(range(<int>));
        list(range(<int>, <int>, <int>)); [v + <int> for v in <list>]; [6 // v for v in <list>];
        [v for v in <list> if v > <int>]; [<int>, <int>]; [v * w for v, w in zip(<list>, <list>)];
        [i - v for i, v in enumerate(<list>, 1)]; <list> or <list>; [k + v for k, v in <dict>.items()];
        [v + w for v in <list> for w in <set>]; <list> if <bool> else <list>""",
    ),
    "set": (
        "ks; {a, 1}",
        """set(<list>); <set> | <set>; <set> & <set>; <set> - <set>; <set> ^ <set>; <set>.union(<list>);
        <set>.symmetric_difference(<list>); {v % 2 for v in <list>}; set(<dict>); <set> if <bool> else <set>""",
    ),
    "dict": (
        "table; {a: 1, b: 2}",
        "{v: i for i, v in enumerate(<list>)}; dict(zip(<list>, <list>)); <dict> | <dict>; dict(<dict>.items())",
    ),
    "maybe": ("m", "<dict>.get(<int>); <int> if <bool> else None; max(<list>, default=None); <maybe> and <int>"),
    "rows": (
        "rows",
        """sorted(<rows>, by="n"); sorted(<rows>, by=("s", "n"), reverse=True); [Row(v, <str>) for v in <list>];
        [r for r in <rows> if r.n]""",
    ),
    "date": (
        "day; date(2024, 2, 29)",
        "<date> + <span>; <date> - <span>; date(2023, <int>, <int>); <date>.replace(year=2023); <moment>.date()",
    ),
    "moment": ("at", "<moment> + <span>; <span> + <moment>; <moment>.replace(hour=<int>)"),
    "span": (
        "gap; timedelta(days=1)",
        """timedelta(days=<int>); timedelta(hours=<int>, seconds=<int>); <date> - <date>; <moment> - <moment>;
        -<span>; <span> * <int>; <span> // <int>; <span> % <span>; <span> / <int>; abs(<span>)""",
    ),
}
INTEGERS = [0, 1, 2, 3, -1, -2, 5, -7, 12, 15, 25]
LISTS = [[], [0], [2], [1, 1], [3, 0], [0, 3], [2, -2, 1], [1, 2, 3], [3, 1, 3]]
PARAMETERS = {
    "a b": ("int", INTEGERS),
    "p": ("bool", [False, True]),
    "x y": ("float", [0.0, 0.1, 0.2, 0.25, 1.0, -1.5, 2.5, 2.675, 1e16]),
    "d e": ("Decimal", [Decimal(text) for text in ("0", "1", "0.125", "-2.5", "2.5", "3", "19.995")]),
    "s t": ("str", ["", "a", "ab", "A", " a ", "a b", "12", "-1", "a1", "ß", "É", "٣", "²", "\n", "\xa0a", "\\u{41}"]),
    "xs ys": ("list[int]", LISTS),
    "ks": ("set[int]", [set(items) for items in LISTS]),
    "table": ("dict[int, int]", [{}, {0: 1}, {2: 0, 1: 2}, {3: 1, -1: 1, 0: 5}]),
    "m": ("int | None", [None, 0, 2]),
    "rows": ("list[Row]", [[], [(1, "a")], [(2, "a"), (2, ""), (0, "a")]]),
    "day": ("date", [date(2024, 2, 29), date(2023, 12, 31), date(1900, 3, 1), date(2000, 1, 1)]),
    "at": ("datetime", [datetime(2024, 2, 29, 23, 59, 30), datetime(2024, 1, 1)]),
    "gap": ("timedelta", [timedelta(), timedelta(hours=-1), timedelta(days=2, seconds=5)]),
}
POOLS = {name: pool for names, (_, pool) in PARAMETERS.items() for name in names.split()}
SIGNATURE = ", ".join(f"{name}: {type}" for names, (type, _) in PARAMETERS.items() for name in names.split())
HEADER = f"MODULE m\nRECORD Row(n: int, s: str)\nOPERATION f({SIGNATURE}) -> bool\nR1: ALWAYS result"


def excluded_inputs(expression, random):
    """The inputs at which the formula rules out what Python does. Yields None for each that it was shown to allow."""
    session = Session(load(f"{HEADER}\nLET it = {expression}"))
    operation = session.module.operations[0]
    node = operation.lets[0].value
    types = {each.name: each.type for each in operation.parameters if each.name in free_names(node)}
    for size in (3, None):
        encoding = Encoding(session, operation, types, size)
        theory, scope = encoding.theory, Scope.of(session.module, operation, encoding.values)
        clause = theory.attempt(lambda: encoding.translator.value(node, scope))  # noqa: B023
        for _ in range(2):
            arguments = {name: random.choice(POOLS[name]) for name in types}
            if "rows" in arguments:
                arguments["rows"] = [session.evaluator.records["Row"](*row) for row in arguments["rows"]]
            with suppress(TooCostly, OverflowError):
                python = what_python_does(session, operation, node, arguments, theory, *clause)
                there = both(negate(encoding.differs_from(arguments)), python)
                if (allowed := Query(theory, there, 20_000).satisfiable()) is not None:
                    yield None if allowed or past_a_limit(encoding, arguments) else (expression, size, arguments)


def what_python_does(session, operation, node, arguments, theory, value, raises):
    try:
        return both(
            negate(raises), equal(theory, value, lift(theory, session.evaluator.value(operation, node, arguments)))
        )
    except Undefined as undefined:
        if overflows(undefined):
            raise OverflowError from undefined
        return raises


def past_a_limit(encoding, arguments):
    limits = [condition for group in encoding.theory.limits.values() for condition in group if condition is not False]
    beyond = both(negate(encoding.differs_from(arguments)), negate(all_of(limits)))
    return Query(encoding.theory, beyond, 20_000).satisfiable()


@pytest.mark.parametrize("kind", GRAMMAR)
def test_a_formula_allows_what_python_does(kind):
    forms = [form.strip() for form in GRAMMAR[kind][1].split(";")]
    verdicts = []
    for round in range(ROUNDS):
        for form in forms:
            random = Random(f"{form} {round}")
            with suppress(RulesError, Inexpressible, TooLarge):
                verdicts += excluded_inputs(fill(GRAMMAR, form, random, round % 3), random)
    assert list(filter(None, verdicts)) == []
    assert len(verdicts) >= 2 * len(forms) * ROUNDS
