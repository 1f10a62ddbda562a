"""Spreadsheets as people save them, and the way back."""

import csv
import io
import zipfile
from datetime import date, datetime
from decimal import Decimal
from random import Random

import pytest
from openpyxl import Workbook, load_workbook

from forge.core.errors import UsageError
from forge.rules.exchange import Options, export_rules, import_rules
from forge.rules.files import read as read_rules
from forge.rules.format import format_rules, quoted
from forge.rules.load import load
from forge.rules.solver import analyse
from support.command import forge_json
from support.rules import EXAMPLES
from support.tables import DELIVERY, EVERY_POLICY, result

CLEAN = "Order value,Region,Fee\n<1000.5,north,2.5\n<1000.5,south,1250.75\n>=1000.5,-,0\n"
RULES = """FORMAT 2
MODULE fees

TYPE Region = Literal["north", "south"]

OPERATION fees(order_value: Decimal, region: Region) -> Decimal "The fee, by order_value and region."
  TABLE UNIQUE
  | rule | order_value | region  | result  |
  | R1   | < 1000.5    | "north" | 2.5     |
  | R2   | < 1000.5    | "south" | 1250.75 |
  | R3   | >= 1000.5   | -       | 0       |
"""
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, name="fees.csv", **options):
        path = tmp_path / name
        if isinstance(content, Workbook):
            content.save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return import_rules(path, Options(**options))

    return read


def refusal(read, *arguments, **options):
    with pytest.raises(UsageError) as error:
        read(*arguments, **options)
    return f"{error.value.message} {error.value.help}"


def workbook(*rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        GERMAN,
        "sep=;\n" + GERMAN.replace("1000,5", "1.000,5").replace("1250", "1\u00a0250"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace(">=", "\u2265 ").replace("-", "\u2013"),
        "Fees, from May;;\nExported:;Monday;\n\n" + GERMAN.replace("\n", "\n;;\n") + "Prices are without tax.;;\n",
        "".join(f",{line},\n" for line in CLEAN.splitlines()),
        CLEAN.replace("1250.75", '"$1,250.75"').replace("Order value", "ORDER  VALUE"),
        CLEAN.replace("\n>=", "\nOrder value,Region,Fee\n>="),
    ],
    ids=range(10),
)
def test_a_sheet_reads_the_same_however_it_was_saved(read, saved):
    assert read(saved).text == RULES


def test_a_workbook_with_a_title_merged_cells_and_a_sheet_of_notes_reads_the_same(read):
    rows = [["Fees"], [], ["Order value", "Region", "Fee"], ["<1000.5", "north", 2.5], [None, "south", 1250.75]]
    book = workbook(*rows, [">=1000.5", "-", 0])
    book.active.merge_cells("A1:C1")
    book.active.merge_cells("A4:A5")
    book.create_sheet("Notes", 0)["A1"] = "Ask the finance team."
    imported = read(book, "fees.xlsx")
    assert (imported.text, imported.notes) == (RULES, ("fees.xlsx, sheet 'Notes': Left out, since it holds no table.",))


def test_cells_show_their_columns_types(read):
    sheet = 'Date,Code,Size,Member,Class,Rate\n<31.01.2030,007,"1,2,3",TRUE,"a, b",19%\n'
    sheet += ">=2030-01-31,12,4,null,not(a),Size * 2\n"
    text = read(sheet, "2030 Rates (new).csv").text
    (operation,) = load(text).operations
    assert operation.signature == (
        "decision_2030_rates_new(date: date, code: Code, size: int, member: bool | None, class_: str) -> Decimal"
    )
    first = {"date": date(2030, 1, 30), "code": "007", "size": 2, "member": True, "class_": "b"}
    second = {"date": date(2030, 1, 31), "code": "12", "size": 4, "member": None, "class_": "z"}
    assert [result(text, operation.name, **each) for each in (first, second)] == [Decimal("0.19"), 8]


def table_of(text):
    """The signature's parameters, and each row's cells after its label."""
    rows = [[cell.strip() for cell in line.split("|")[2:-1]] for line in text.splitlines() if "|" in line]
    return load(text).operations[0].signature.partition("(")[2].partition(")")[0], rows[1:]


def test_tests_and_amounts_may_be_worded_as_people_do(read):
    cells = {
        "5-9": "[5..9]",
        "5 to 9,5": "[5..9.5]",
        "-5 \u2013 -1": "[-5..-1]",
        "1..3; 7+": "[1..3], >= 7",
        ">= 18 and < 65": "[18..65)",
        "> 1 AND <= 2": "(1..2]",
        "Under 18": "< 18",
        "up to CHF 2'400.\u2013": "<= 2400.00",
        "65 or more": ">= 65",
        "> 12,50,000": "> 1250000",
        "Any": "-",
        "*": "-",
    }
    assert table_of(read("X\tY\n" + "".join(f"{cell}\t1,5 kr\n" for cell in cells), "f.tsv").text)[1] == [
        [each, "1.5"] for each in cells.values()
    ]
    assert table_of(read("X;Y\nbefore 31.01.2030 9:30;R$ 1.020,00\n").text) == (
        "x: datetime",
        [["< datetime(2030, 1, 31, 9, 30)", "1020.00"]],
    )
    assert table_of(read("X,Y\nUnder 18,3-5\nAdult,1-2\nSenior,1-2\n").text)[1][0] == ['"Under 18"', '"3-5"']


@pytest.mark.parametrize(
    ("sheet", "parameters", "gap"),
    [
        ("Total,Y\n<=$99,1\n>=$100,2\n", "total: Decimal", True),
        ("Total (€),Y\n<=99,1\n>=100,2\n", "total: Decimal", True),
        ("Member,Age,Y\nYes,>9,1\n-,<=9,2\n", "member: bool, age: int", True),
        ("Tier,Age,Y\nGold,>9,1\n-,<=9,2\n", "tier: str, age: int", True),
        ("Land,Y\nDE,1\nFR,2\nOTHERWISE,3\n", "land: str", False),
        ("Treue;Y;Bemerkung\nja;1;alt\nFALSCH;2;neu\n", "treue: bool", False),
    ],
    ids=range(6),
)
def test_an_inputs_type_has_the_values_that_its_sheet_implies(read, sheet, parameters, gap):
    """A narrower type would have a table proved whole that is not."""
    text = read(sheet).text
    assert (table_of(text)[0], [each.kind for each in analyse(load(text)).problems]) == (parameters, ["gap"] * gap)


def test_two_columns_may_hold_the_ends_of_a_range(read):
    book = workbook(["Sales from", "Sales to", "Rate"], [None, 1.125, 1], [">1.125", "<50", 2], [50, None, 3])
    imported = read(book, "f.xlsx", mark=".")
    assert table_of(imported.text) == ("sales: Decimal", [["<= 1.1250", "1"], ["(1.125..50)", "2"], [">= 50", "3"]])
    assert "read as one range, with its ends included" in imported.notes[0]
    assert table_of(read("From,To,Fare\n1,2,5\n2,1,6\n").text)[0] == "from_: int, to: int"


def test_a_workbooks_formats_show_codes_money_and_shares(read):
    book = workbook(["Postcode", "Total", "Count", "Fee"], [1067, 5, 5, 5], [80331, 6, 6, 0.015])
    for cell, shown in {"A2": "00000", "B2": "#,##0 [$€-407]", "C2": "[$-409]#,##0_€"}.items():
        book.active[cell].number_format = shown
    text = read(book, "f.xlsx").text
    assert (table_of(text)[0], '"01067"' in text) == ("postcode: Postcode, total: Decimal, count: int", True)
    book.active["D3"].number_format = "0.0%"
    assert "among percentages" in refusal(read, book, "f.xlsx")


def test_a_workbooks_own_numbers_and_dates_need_no_notation(read):
    book = workbook(["Day", "Rate"], [datetime(2030, 2, 1), 1.125], [datetime(2030, 2, 2), 0.1 + 0.2])
    book.active["B3"].number_format = "0.00"
    text = read(book, "rates.xlsx").text
    assert [str(result(text, "rates", day=date(2030, 2, day))) for day in (1, 2)] == ["1.125", "0.30"]


def test_a_sheet_or_its_reader_may_name_the_policy_the_results_and_the_labels(read):
    lettered = read("C+,Age,Points,Notes\n1,>18,5,adult\n2,>65,3,\n", "points.csv").text
    assert (result(lettered, "points", age=70), load(lettered).operations[0].rule("R1").because) == (8, "adult")
    stated = read("Hit policy: first\nRule,Age,Fare\nChild,<12,1\n,OTHERWISE,2\n", "fare.csv").text
    assert [(rule.label, rule.kind) for rule in load(stated).operations[0].rules] == [
        ("Child", "if"),
        ("R1", "otherwise"),
    ]
    sheet = "Status,Desk,Age\nyes,front,-\nno,back,<18\n"
    ranked = read(sheet, "entry.csv", policy="priority", results=["status", "Desk"], order=["no", "yes"]).text
    assert vars(result(ranked, "entry", age=17)) == {"status": "no", "desk": "back"}


@pytest.mark.parametrize(
    ("sheet", "cell", "option", "meant"),
    [
        ("X;Y\n<5;1,250\n", "B2", {"mark": ","}, "| 1.250 "),
        ("X;Y\n<1.250;3\n", "A2", {"mark": ","}, "< 1250 "),
        ("X;Y\n1,2;3\n", "A2", {"mark": "."}, "| 1, 2 "),
        ('X,Y\n"<2,5",3\n', "A2", {"mark": ","}, "< 2.5 "),
        ("X,Y\n<01/02/2030,3\n", "A2", {"dates": "dmy"}, "date(2030, 2, 1)"),
        ("X,Z,Y\n<7,a,1\n,b,2\n", "A3", {"empty": "above"}, 'R2   | < 7 | "b"'),
        ("X,Z,Y\n<7,a,1\n,b,2\n", "A3", {"empty": "any"}, 'R2   | -   | "b"'),
    ],
)
def test_an_ambiguous_cell_is_named_and_an_option_settles_it(read, sheet, cell, option, meant):
    assert f"(cell {cell}," in refusal(read, sheet)
    assert meant in read(sheet, **option).text


@pytest.mark.parametrize(
    ("sheet", "cell", "words"),
    [
        ("X,Y\n<5,1\nabout 7,2\n", "A3", "not a number"),
        ("X,Y\n0-10,1\n20-11,2\n", "A3", "[10..20]"),
        ("X,Y\n<=2 kg,1\n", "A2", "unit belongs in the header"),
        ('X,Y\n"1-3,5",1\n', "A2", "one number or a list"),
        ('X,Y\n"[1,2,3..5]",1\n', "A2", "one number or a list"),
        ('X,Y\n"ca. 250,000",1\n', "A2", "not a test"),
        ("X,Y\nNorth,1\nAll,2\n", "A3", "may mean any value"),
        ("X,Y\n<5,£5\n>=5,1.5%\n", "B3", "is in %"),
        ("X,Y\n<5,5\n>=5,1.5%\n", "B2", "among percentages"),
        ("X,Y\n<5,EUR 5\n>=5,USD 5\n", "B3", "one currency"),
        ("X,Y\n<5,1\n>=5,twelve\n", "B3", "not a number"),
        ("X,Y\n<5,1\n>=5,\n", "B3", "no result"),
        ("X,Y\n<5,=1+1\n", "B2", "runs no formula"),
        ("X,Y\n<5,$1\n>=5,€2\n", "B3", "one currency"),
        ("X,Y\nHome,1\nhome,2\n", "A3", "only in case"),
        ("Y,X\n1,<5\n", "B2", "--result"),
        ("X,Y\n<5,1\n>=5,2,3\n<0,4\n", "C3", "no header"),
        ("X,x,Y\n1,2,3\n", "B1", "Rename"),
        ("<5,1\n>=5,2\n", "A1", "needs a header"),
        ("X,Y\n{1 | 2},3\n", "A2", "cannot be read"),
        ("X,Y\n1,3\n2,{open(1)}\n", "B3", "Unknown name"),
    ],
)
def test_a_cell_that_cannot_be_read_is_named(read, sheet, cell, words):
    message = refusal(read, sheet)
    assert message.startswith(f"fees.csv, row {cell[1]}, column {cell[0]} (cell {cell}")
    assert words in message


def test_a_formula_is_never_run(read):
    book = workbook(["X", "Y"], [1, "=1+1"])
    assert "sheet 'Sheet', row 2, column B (cell B2): The cell holds a formula" in refusal(read, book, "f.xlsx")
    saved = repacked(book, b"<v />", b"<v>7</v>")
    assert result(read(saved, "f.xlsx").text, "f", x=1) == 7


def repacked(book, old, new):
    book.save(first := io.BytesIO())
    with zipfile.ZipFile(first) as source, zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(b"<v></v>", b"<v />").replace(old, new))
    return out.getvalue()


def test_a_file_past_a_limit_is_refused(read):
    book = workbook(["X", "Y"], [1, 2])
    merged = b'</sheetData><mergeCells><mergeCell ref="A3:XFD1048576"/></mergeCells>'
    assert "5,000,000 bytes" in refusal(read, "X,Y\n" + "1,2\n" * 1_250_000)
    assert "row 1002, column A" in refusal(read, "X,Y\n" + "1,2\n" * 2_000)
    assert "10,000 characters" in refusal(read, "X,Y\n[" + "." * 10_000 + ",2\n")
    assert "unzipped" in refusal(read, repacked(book, b"</sheetData>", b" " * 20_000_000 + b"</sheetData>"), "f.xlsx")
    assert "merged" in refusal(read, repacked(book, b"</sheetData>", merged), "f.xlsx")
    book.active["ZZ900000"] = 1
    assert "200,000 cells" in refusal(read, book, "f.xlsx")
    assert "not a workbook" in refusal(read, CLEAN, "f.xlsx")


def test_rules_from_a_plain_sheet_go_back_to_that_sheet(tmp_path):
    assert export_rules(RULES, tmp_path / "fees.csv").decode() == CLEAN.replace("\n", "\r\n")


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("text", [RULES, DELIVERY, EVERY_POLICY, EXAMPLES["blog"]], ids=range(4))
def test_a_round_trip_loses_nothing(read, tmp_path, text, suffix):
    assert read(export_rules(text, tmp_path / f"out{suffix}"), f"renamed{suffix}").text == text


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_any_text_is_exported_as_text_and_comes_back(read, tmp_path, suffix):
    random = Random(1)
    parts = [*"=+-@'\"|#,;{}<\\\n\t é", "e\u0301", "cmd", "null", "true", "OTHERWISE", "1", "..", "not(", ")", "May 5"]
    texts = sorted({"".join(random.choices(parts, k=random.randint(0, 3))) for _ in range(120)})
    rows = "".join(f"| R{at} | {quoted(each)} | {quoted(each)} | {quoted(each)} |\n" for at, each in enumerate(texts))
    head = "MODULE m\nLET n = (1\n+ 2)\nOPERATION f(x: str) -> str\nTABLE\n| rule | x | result | BECAUSE |\n"
    text = format_rules(head + rows)
    data = export_rules(text, tmp_path / f"m{suffix}")
    assert read(data, f"m{suffix}").text == text
    if suffix == ".xlsx":
        assert {cell.data_type for sheet in load_workbook(io.BytesIO(data)) for row in sheet for cell in row} <= {
            "s",
            "n",
        }
    else:
        cells = [cell for row in csv.reader(io.StringIO(data.decode("utf-8-sig"))) for cell in row]
        assert {cell for cell in cells if cell.strip().startswith(tuple("=+-@"))} <= {"-", "-1"}


def test_edits_to_an_exported_workbook_reach_the_rules(read, tmp_path):
    book = load_workbook(io.BytesIO(export_rules(DELIVERY, tmp_path / "delivery.xlsx")))
    assert book.sheetnames == ["(module)", "postage", "surcharge", "carrier"]
    assert book["postage"]["D5"].value == 4.9
    book["postage"]["D5"] = 5.2
    book["carrier"].append([None, "[5000..10000]", False, "courier"])
    lines = [" ".join(line.split()) for line in read(book, "delivery.xlsx").text.split("\n")]
    new = set(lines) - {" ".join(line.split()) for line in DELIVERY.split("\n")}
    assert new == {'| P1 | <= 2000 | "home" | 5.20 | |', '| R1 | [5000..10000] | False | "courier" |'}
    book["postage"]["C6"] = "moon"
    assert "sheet 'postage', row 6, column C (cell C6, under 'zone'): `'moon'`" in refusal(read, book, "delivery.xlsx")


def test_the_commands_replace_a_file_only_when_told_to(tmp_path):
    (tmp_path / "fees.csv").write_text(GERMAN)
    (tmp_path / "fees.rules").write_text("mine")
    command = ["rules", "import", "fees.csv", "--output", "fees.rules", "--decimal", "comma"]
    assert (forge_json(*command, cwd=tmp_path)[0], (tmp_path / "fees.rules").read_text()) == (2, "mine")
    code, report = forge_json(*command, "--force", cwd=tmp_path)
    assert (code, report["operations"][0]["rules"], (tmp_path / "fees.rules").read_text()) == (0, 3, RULES)
    assert forge_json("rules", "export", "fees.rules", "--output", "fees.dmn", cwd=tmp_path)[0] == 0
    assert import_rules(tmp_path / "fees.dmn").text == RULES
    with pytest.raises(UsageError, match="is not a rules file"):
        read_rules(tmp_path / "fees.csv")
