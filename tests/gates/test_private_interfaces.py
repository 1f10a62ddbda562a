"""What the gates' adapters override in their tools. An override of a name that has gone would do nothing, silently."""

import subprocess
import sys
from importlib import import_module
from importlib.metadata import version

import pytest

from forge.gates.mutmut import TOOL

OVERRIDDEN = [
    ("deptry.module", "ModuleBuilder", "_get_package_name_from_metadata"),
    ("mutmut.mutation.file_mutation", "MutationVisitor", "_skip_node_and_children"),
    ("vulture.reachability", "Reachability", "_body_has_break"),
]
AUDIT = """\
import sys
sys.addaudithook(lambda event, _: event == "subprocess.Popen" and sys.exit("it started a process"))
from forge.gates.pip_audit.guest import Advisory, AuditJob, analyse
twins = [Advisory(["GHSA-1", "CVE-1"], "", ["2"]), Advisory(["PYSEC-1", "CVE-1"], "", ["2"])]
print(*[sorted(each.ids) for each in analyse(AuditJob(pins={"idna==1": twins})).data["idna==1"]])
"""


@pytest.mark.parametrize(("module", "owner", "method"), OVERRIDDEN)
def test_an_overridden_method_is_still_there(module, owner, method):
    assert callable(getattr(getattr(import_module(module), owner), method))


def test_the_installed_mutmut_is_the_one_that_the_gate_pins():
    assert f"mutmut=={version('mutmut')}" == TOOL


def test_pip_audit_merges_aliases_and_starts_no_pip():
    done = subprocess.run([sys.executable, "-c", AUDIT], capture_output=True, text=True)
    assert done.stdout == "['CVE-1', 'GHSA-1', 'PYSEC-1']\n", done.stderr
