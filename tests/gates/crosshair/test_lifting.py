"""A proof by the lifter counts only for the code that really runs."""

import pytest

from support.command import write
from support.gates import run_gate

RULE = """\
MODULE {name}
OPERATION vat(net: Decimal) -> Decimal
  R1: IF net < 0 THEN RAISES ValueError
  R2: OTHERWISE result == round_half_up(min(net, 1000000) * Decimal("0.19"), 2)
"""
CODE = """\
import decimal
from decimal import Decimal

RATES = {"full": 19}

def vat(net):
    if net < 0:
        raise ValueError
    return (min(net, Decimal(1000000)) * RATES["full"] / 100).quantize(Decimal("0.01"), decimal.ROUND_HALF_UP)
"""
FRONT = "from .logic import vat\n"
PATCHES = {
    "rebound": "from . import logic\nlogic.RATES = {'full': 20}",
    "filled": "from .logic import RATES\nRATES.update(full=20)",
    "insides": "from .logic import vat\nvat.__code__ = (lambda net: net).__code__",
    "shadowed": "from . import logic\nlogic.min = max",
    "built_in": "import builtins\nsetattr(builtins, 'min', max)",
    "library": "import decimal as d\nd.ROUND_HALF_UP = d.ROUND_DOWN",
    "context": "import decimal\ndecimal.getcontext().prec = 5",
}
"""Each lies in a module that nothing imports."""
HIDDEN = {
    "hidden_insides": "logic.vat.__setattr__('__co' + 'de__', logic.other.__code__)",
    "hidden_name": "logic.__dict__.update(min=lambda a, b: b if a == Decimal('4711.13') * 3 else sorted([a, b])[0])",
    "hidden_table": "logic.__dict__['RAT' + 'ES'].update(full=Decimal('19.00000000000000000001'))",
    "hidden_context": "getattr(decimal, 'getc' + 'ontext')().prec = 27",
}
"""Each runs on import, in a way that the text does not show."""


def package(name, code=CODE, front=FRONT, **modules):
    files = {"__init__": front, "logic": code, **modules}
    return {f"src/{name}/{module}.py": text for module, text in files.items()} | {
        f"rules/{name}.rules": RULE.format(name=name)
    }


def gate(folder, files):
    files = files | {"pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n'}
    return run_gate("crosshair", write(folder, files), settings={"proof_seconds": 0.5})


def test_money_is_proved_and_a_needle_is_replayed_on_the_real_code(tmp_path):
    needle = CODE.replace("net < 0", 'net < 0 or net * 7 == Decimal("1214634.89")')
    result = gate(tmp_path, package("right") | package("wrong", needle))
    assert {label: each.grade for label, each in result.evidence.items()} == dict.fromkeys(
        ["right.R1", "right.R2", "wrong.R1"], "proved"
    )
    assert result.evidence["right.R2"].detail.startswith("Z3 proved it of the lifted code for all inputs")
    (finding,) = result.blocking
    assert finding.message == "`vat` breaks rule R2: vat(Decimal('173519.27')) raises ValueError()."
    assert (finding.path, finding.line) == ("src/wrong/logic.py", 6)


@pytest.mark.parametrize("name", PATCHES)
def test_a_patch_anywhere_in_the_project_is_state(tmp_path, name, monkeypatch):
    from forge.gates.crosshair import evidence

    cases = []
    monkeypatch.setattr(evidence, "_examine", lambda _, found: cases.extend(found))
    monkeypatch.setattr(evidence, "_grade", lambda *_: None)
    gate(tmp_path, package("shop", admin=PATCHES[name]))
    assert {case.reach.state and case.reach.state.path for case in cases} == {"src/shop/admin.py"}


def test_what_an_import_changes_in_secret_is_seen_in_the_loaded_code(tmp_path, monkeypatch):
    from forge.gates.crosshair import evidence

    code = CODE + CODE.partition("19}")[2].replace("def vat", "def other")
    files = package("honest", code)
    for name, patch in HIDDEN.items():
        text = f"import decimal\nfrom decimal import Decimal\nfrom . import logic\n{patch}\n"
        files |= package(name, code, f"from . import patch\n{FRONT}", patch=text)
    loaded = {}

    def examine(client, cases):
        for case in cases:
            case.reach = evidence.Reach(None)
        evidence._lift(cases)
        evidence._try(client, [case for case in cases if case.lifted])
        loaded.update({case.module.name: (bool(case.lifted), case.trial.is_as_lifted) for case in cases})

    monkeypatch.setattr(evidence, "_examine", examine)
    monkeypatch.setattr(evidence, "_grade", lambda *_: None)
    gate(tmp_path, files)
    assert loaded == dict.fromkeys(HIDDEN, (True, False)) | {"honest": (True, True)}
