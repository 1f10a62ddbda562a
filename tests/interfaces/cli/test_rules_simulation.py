"""`forge rules eval` and `forge rules diff`."""

import json
import tracemalloc

import pytest
from typer.testing import CliRunner

from forge.core.errors import UsageError
from forge.interfaces.cli.rules import app
from support.command import write

RULES = """MODULE fees
RECORD Parcel(grams: int, zone: Literal["home", "abroad"] = "home")
OPERATION fee(order_total: Decimal, parcel: Parcel, sent: date | None = None) -> Decimal
  ASSUME parcel.grams > 0
  R1: IF parcel.grams > 30000 THEN RAISES ValueError "Too heavy."
  R2: IF order_total >= 1000 THEN result == 0 BECAUSE "Large orders ship free."
  R3: IF sent is not None and sent >= date(2030, 2, 1) UNLESS R2 THEN result == 6
  R4: OTHERWISE result == Decimal("4.50")
"""
CLEAN = "order_total,grams,sent\n1250.5,1200,\n19.99,5,2030-02-01\n7,5,2030-01-13\n"
SAVED = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Orders of May\n\n" + CLEAN + ",,\n",
    "german": "sep=;\nOrder Total;Parcel Grams;Sent\n1.250,50 €;1.200;\n19,99;5;01.02.2030\n;;\n7;5;13.01.2030\n",
    "english": 'id,orderTotal,GRAMS,sent\na,"$1,250.50","1,200",N/A\nb, 19.99 ,5.0,01/02/2030\nc,7,5,13/01/2030',
    "tabs": CLEAN.replace(",", "\t"),
    "json": 'order_total,parcel,sent\n1250.5,"{""grams"": 1}",\n1,"{""grams"": 1}",2030-02-01\n1,"{""grams"": 1}",\n',
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"old.rules": RULES, "new.rules": RULES.replace("1000", "2000")}))

    def run(command, data=None):
        write(tmp_path, {} if data is None else {"data.csv": data})
        done = CliRunner().invoke(app, command.split(), catch_exceptions=False)
        return done.exit_code, json.loads(done.stdout) if "--json" in command else done.stdout

    return run


def test_one_input_gives_its_result_and_reasons(run):
    code, answer = run("eval old.rules fee order_total=1000 parcel.grams=5 --json")
    assert (code, answer["result"]) == (0, "0")
    assert [(rule["id"], rule["because"]) for rule in answer["rules"]] == [("R2", "Large orders ship free.")]
    assert "raises ValueError. Too heavy." in run("eval old.rules order_total=1 grams=30001")[1]


def test_an_input_that_the_rules_do_not_decide_blocks(run):
    code, answer = run("eval old.rules order_total=1 grams=0 --json")
    assert (code, answer["outcome"], answer["result"]) == (1, "unspecified", None)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fees order_total=1", "no operation `fees`"),
        ("order_total=1", "No value is given for parcel.grams"),
        ("order_total=1 grams=1 zon=home", "no parameter `zon`"),
        ("order_total=1 grams=1.5", "not a whole number"),
        ("order_total=NaN grams=1", "not a number"),
        ("order_total=1,250 grams=1", "may be 1250 or 1.250"),
        ("order_total=1 grams=1 zone=Home", "Did you mean `home`"),
        ("order_total=1 grams=1 sent=2030-02-30", "not a date"),
        ("order_total=1 grams=1 grams=2", "given twice"),
    ],
)
def test_a_bad_input_is_named(run, words, message):
    with pytest.raises(UsageError, match=message):
        run(f"eval old.rules {words}")


@pytest.mark.parametrize("data", [CLEAN, *SAVED.values()], ids=["clean", *SAVED])
def test_a_file_reads_the_same_however_it_was_saved(run, data):
    code, report = run("eval old.rules --data data.csv --json", data)
    assert (code, [each["result"] for each in report["results"]]) == (0, ["0", "6", "4.50"])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "has no header"),
        ("total,grams\n1,1\n", "no column for order_total"),
        ("order_total,grams,grams\n1,1,1\n", "Two columns"),
        ('order_total,grams\n1,1\n"1,1\n', "row 3: This is not CSV"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("x" * 200_000, "a line of more than"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_is_refused_and_nothing_is_written(run, tmp_path, data, message):
    with pytest.raises(UsageError, match=message):
        run("eval old.rules --data data.csv --output out.csv", data)
    assert not list(tmp_path.glob("out*"))


def test_rows_come_back_with_their_outcomes_and_text_stays_text(run):
    assert run("eval old.rules --data data.csv", "id;order_total;grams\n=A1;-1,5;1\nb;x;1\nc;1;40000\n") == (
        2,
        "id;order_total;grams;result;rules;because;error\n"
        "'=A1;-1,5;1;4,50;R4;;\n"
        "b;x;1;;;;invalid: order_total: `x` is not a number.\n"
        "c;1;40000;;R1;;ValueError: Too heavy.\n",
    )


def test_memory_does_not_grow_with_the_rows(run, tmp_path):
    write(tmp_path, {"sum.rules": "MODULE m\nOPERATION f(n: int) -> int\nR1: ALWAYS result == n"})
    peaks = []
    for rows in (10, 5_000, 15_000):
        write(tmp_path, {"data.csv": "n\n" + "\n".join(map(str, range(rows)))})
        tracemalloc.start()
        run(f"eval sum.rules --data data.csv --output {rows}.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.25 * peaks[1]


def test_a_change_is_counted_and_costed(run):
    code, report = run("diff old.rules new.rules --data data.csv --json", CLEAN)
    assert (code, report["rows"], report["rows_changed"], report["changes"][0]["row"]) == (1, 3, 1, 2)
    assert report["totals"] == {"result": {"before": "10.50", "after": "15.00", "change": "4.50"}}
    assert "1 of 3 rows changed." in run("diff old.rules new.rules --data data.csv")[1]


def test_a_bad_row_is_never_unchanged(run):
    code, report = run("diff old.rules old.rules --data data.csv --json", CLEAN + "many,1,\n1,2,3,4\n1\n1,0,\n")
    assert (code, report["verdict"], report["rows"], report["rows_unchanged"]) == (2, "same", 7, 3)
    assert (report["rows_invalid"], [each["row"] for each in report["problems"]]) == (3, [5, 6, 7, 8])


def test_the_same_rules_pass(run):
    assert run("diff old.rules old.rules") == (0, "fee: proved the same\n")
