"""DMN models as rules, and rules as DMN models."""

import re
from datetime import datetime
from decimal import Decimal
from random import Random
from xml.sax.saxutils import escape

import pytest

from forge.core.errors import UsageError
from forge.rules.evaluate import Evaluator
from forge.rules.exchange import Options, export_rules, import_rules
from forge.rules.load import load
from forge.rules.solver import witnesses
from forge.rules.values import as_declared
from support.rules import EXAMPLES
from support.tables import DELIVERY, EVERY_POLICY, result

AGE = '<inputData name="Age in years" id="age"><variable typeRef="number"/></inputData>'


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        if not content.startswith("<?xml"):
            content = f'<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/">{content}</definitions>'
        (tmp_path / "model.dmn").write_text(content, encoding="utf-8")
        return import_rules(tmp_path / "model.dmn", Options(**options))

    return read


def text(tag, content, attributes=""):
    return f"<{tag} {attributes}><text>{escape(content)}</text></{tag}>"


def decision(name, logic, type="", needs=""):
    required = f'<informationRequirement><requiredDecision href="#{needs}"/></informationRequirement>' if needs else ""
    return f'<decision name="{name}" id="{name}"><variable typeRef="{type}"/>{required}{logic}</decision>'


def formula(name, expression, type=""):
    return decision(name, text("literalExpression", expression), type)


def table(column, rows, policy="UNIQUE", output="<output/>", type=""):
    rules = "".join(f"<rule>{text('inputEntry', cell)}{text('outputEntry', value)}</rule>" for cell, value in rows)
    heading = text("inputExpression", column, f'typeRef="{type}"')
    return f'<decisionTable hitPolicy="{policy}"><input>{heading}</input>{output}{rules}</decisionTable>'


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("1 / 8 + .5", Decimal("0.625")),
        ("-2 ** 2", 4),
        ("2 ** 3 ** 2", 64),
        ("2 ** -1", Decimal("0.5")),
        ("Age  in years-1 /* next */ * 2", 18),
        ('if Age in years between 1 and 20 and not(false) then "a\\"b\\u00e9" else "c"', 'a"bé'),
        ("Age in years in ]20..30] or Age in years in (1, <0)", False),
        ("decimal(0.125, 2) + max(1, floor(2.5))", Decimal("2.12")),
        ('date("2030-01-31") < date("2030-02-01")', True),
    ],
)
def test_feel_keeps_its_own_meaning(read, expression, expected):
    rules = read(AGE + formula("Answer", expression)).text
    assert result(rules, "answer", age_in_years=Decimal(20)) == expected


@pytest.mark.parametrize(
    "expression",
    [
        '"a" * 2',
        "1 and true",
        "true + 1",
        "true = 1",
        "if 1 then 2 else 3",
        "1 + null",
        "1 / 0",
        "[1, 2]",
        "now()",
        "1 +",
    ],
)
def test_what_python_would_read_differently_is_refused_by_name(read, expression):
    model = formula("Fine", "1") + formula("Odd one", expression)
    with pytest.raises(UsageError, match=r"model\.dmn, decision 'Odd one': "):
        read(model)
    assert result(read(model, only=["Fine"]).text, "fine") == 1


def test_the_outputs_values_rank_the_rows_and_its_default_fills_the_gaps(read):
    output = text("outputValues", '"no", "maybe", "yes"') + text("defaultOutputEntry", '"maybe"')
    logic = table(
        "Age in years", [(">= 18", '"yes"'), ("not([0..120])", '"no"')], "PRIORITY", f"<output>{output}</output>"
    )
    rules = read(AGE + decision("Entry", logic)).text
    assert [result(rules, "entry", age_in_years=Decimal(age)) for age in (5, 18, 121)] == ["maybe", "yes", "no"]


def test_a_table_that_rests_on_a_decision_is_an_operation_of_its_own(read):
    season = table("month", [("[4..9]", '"warm"'), ("", '"cold"')], "FIRST", '<output name="season"/>', "integer")
    dish = table("season", [('"warm"', '"salad"'), ('"cold"', '"stew"')])
    rules = read(decision("Dish", dish, needs="Weather") + decision("Weather", season)).text
    signatures = [each.signature for each in load(rules).operations]
    assert signatures == ["weather(month: int) -> str", "dish_table(season: str) -> str", "dish(month: int) -> str"]
    assert result(rules, "dish", month=10) == "stew"


def test_camundas_inputs_are_declared_by_any_tables_column(read):
    rate = table("invoice.amount", [("< 100", "0.1"), (">= 100", "0.2")], type="number")
    moment = 'date and time("2030-01-01T12:00:00")'
    fee = table("sent", [(f"< {moment}", "invoice.amount * Rate"), (f">= {moment}", "0")], type="date")
    rules = read(decision("Rate", rate) + decision("Fee", fee, needs="Rate")).text
    assert result(rules, "fee", invoice_amount=Decimal(200), sent=datetime(2030, 1, 1, 11)) == 40


def test_a_knowledge_model_takes_null_where_its_caller_may_pass_it(read):
    score = f'<itemComponent name="Credit score"><typeRef>number</typeRef>{text("allowedValues", "[0..9], null")}'
    logic = '<formalParameter name="s" typeRef="number"/>' + table("s", [("< 5", "true"), ("-", "false")], "FIRST")
    rules = read(
        f'<itemDefinition name="tFile">{score}</itemComponent></itemDefinition>'
        '<inputData name="File"><variable typeRef="tFile"/></inputData>'
        f'<businessKnowledgeModel name="Is risky"><encapsulatedLogic>{logic}</encapsulatedLogic>'
        "</businessKnowledgeModel>" + formula("Refer", "Is risky(File.Credit score)")
    ).text
    assert "ASSUME file.credit_score is None or 0 <= file.credit_score <= 9" in rules
    file = Evaluator(load(rules)).records["File"]
    assert [result(rules, "refer", file=file(score)) for score in (None, Decimal(4))] == [False, True]


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (
            AGE + decision("D", table("Age in years", [("1", "2"), ("<<3", "2")])),
            "decision 'D', rule 2, input 1: `<<3`",
        ),
        (decision("D", text("literalExpression", "1", 'expressionLanguage="javascript"')), "only FEEL"),
        (decision("D", "<relation/>"), "`relation`"),
        (decision("D", text("literalExpression", "D"), needs="D"), "cannot recurse"),
        (formula("D", "(" * 60 + "1" + ")" * 60), "nested"),
        ('<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "DOCTYPE"),
        ('<?xml version="1.0"?><html/>', "not a DMN model"),
        ('<?xml version="1.0"?><a>', "not XML"),
    ],
    ids=range(8),
)
def test_a_model_that_cannot_be_read_is_refused_with_the_place(read, model, words):
    with pytest.raises(UsageError, match=re.escape(words)):
        read(model)


def test_no_feel_crashes_the_reader(read):
    random = Random(3)
    parts = [*'()[]"<>=-+*/.,1', "..", "**", "if ", " then ", " else ", " in ", "not", "null", "Age in years", "date"]
    imported = 0
    for _ in range(400):
        cell = "".join(random.choices(parts, k=random.randint(1, 4)))
        try:
            imported += bool(
                read(AGE + decision("D", table("Age in years", [random.choice([(cell, "1"), ("1", cell)])])))
            )
        except UsageError as error:
            assert "decision 'D'" in error.message
    assert imported > 10


def exported(rules, tmp_path):
    return export_rules(rules, tmp_path / "model.dmn").decode()


CASES = """MODULE fees

OPERATION fee(total: int, kind: Literal["a", "b"]) -> int
  R1: IF 0 < total <= 50 UNLESS R2 THEN result == base(total) - -1
  R2: IF kind not in ("a",) THEN result == 0
  R3: OTHERWISE result == 5

OPERATION base(total: int) -> int
  R4: ALWAYS result == min(total, 3) * 2
"""


@pytest.mark.parametrize("rules", [DELIVERY, EVERY_POLICY, CASES], ids=range(3))
def test_an_export_reads_back_whole_and_its_model_alone_means_the_same(read, tmp_path, rules):
    model = exported(rules, tmp_path)
    assert read(model).text == rules
    bare = load(read(re.sub(r"(?s)<extensionElements>.*</extensionElements>", "", model)).text)
    ours = load(rules)
    for operation in ours.operations:
        inputs = [each for some in witnesses(ours, operation).values() for each in some if None not in each.values()]
        assert len(inputs) >= len(operation.rules) - 1
        for arguments in inputs:
            assert outcome(bare, operation.name, arguments) == outcome(ours, operation.name, arguments)


def outcome(module, name, arguments):
    operation = module.operation(name)
    given = {each.name: as_declared(each.type, arguments[each.name]) for each in operation.parameters}
    found = Evaluator(module).result(operation, given)
    return getattr(found, "__dict__", found)


def test_rows_edited_in_a_modeller_reach_the_rules_and_all_else_stays(read, tmp_path):
    model = exported(EVERY_POLICY, tmp_path).replace("<text>not(&lt; 12)</text>", "<text>&gt;= 13</text>")
    new = f'<rule id="DecisionRule_1x">{text("inputEntry", "> 9")}{text("outputEntry", "1.5")}</rule>'
    model = re.sub(r'(?s)<rule id="L2">.*?</rule>', "", model).replace('<rule id="M2">', f'{new}<rule id="M2">')
    before, after = ({" ".join(line.split()) for line in each.split("\n")} for each in (EVERY_POLICY, read(model).text))
    assert after - before == {'| F2 | >= 13 | - | "games, toys" | |', "| R1 | > 9 | 1.5 |"}
    assert before - after == {'| F2 | not(< 12) | - | "games, toys" | |', '| L2 | < 21 | "referred" |'}


def test_a_larger_edit_is_taken_from_the_model_with_a_note_of_what_is_lost(read, tmp_path):
    imported = read(exported(DELIVERY, tmp_path).replace('<text>"home", "abroad"', '<text>"home", "abroad", "moon"'))
    assert '"moon"' in imported.text
    assert "made anew" in imported.notes[0]


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        (EXAMPLES["shipping"], "R1 raises an error"),
        (EXAMPLES["blog"], "service"),
        (CASES.replace("* 2", "// 2"), "no exact match"),
        (CASES.replace("0 < total <= 50", "total"), "where bool is needed"),
    ],
    ids=range(4),
)
def test_what_dmn_cannot_say_is_not_exported(tmp_path, rules, words):
    with pytest.raises(UsageError, match=words):
        exported(rules, tmp_path)
