"""A fault that is reworded stays the base's, and one that takes in something new does not."""

from dataclasses import replace

import pytest

from forge.gates.engine.rewording import match_reworded
from support.engine import FAULT, project_of


def side(folder, body, message="Wrong."):
    """A function with that body, and a finding on each expression between « and »."""
    lines = [
        "import os, hashlib",
        "LS = 'ls '",
        "def f(self, a: str, b):",
        *(f"    {each}" for each in body.split("\n")),
    ]
    findings = [
        replace(
            FAULT, line=at, column=line.index("«") + 1, width=len(line.split("«")[1].split("»")[0]), message=message
        )
        for at, line in enumerate(lines, 1)
        if "«" in line
    ]
    text = "\n".join(lines).replace("«", "").replace("»", "")
    return project_of(folder, {"a.py": text}), dict(enumerate(findings))


HASH = "return «md5(self.email.lower().encode('utf-8'))».hexdigest()"
SHELL = "«os.system('ls ' + a)»"
SAME = {
    "argument named": (HASH, "text = self.email.lower().encode('utf-8')\nreturn «md5(text)».hexdigest()"),
    "result named": (HASH, "made = «md5(self.email.lower().encode('utf-8'))»\nreturn made.hexdigest()"),
    "inlined": ("user = self.owner\n«md5(user.email)»", "«md5(self.owner.email)»"),
    "imported otherwise": (HASH, HASH.replace("md5", "hashlib.md5")),
    "text method added": (HASH, HASH.replace(".lower", ".strip().lower")),
    "f-string": ("«os.system('ls {}'.format(a))»", "«os.system(f'ls -l {a}')»"),
    "constant named": (SHELL, "«os.system(LS + a)»"),
    "input dropped": ("«os.system('ls ' + a + b)»", SHELL),
    "into a condition": (SHELL, "if «os.system(f'ls {a}')»:\n    print(b)"),
    "wrapped over lines": (SHELL, "«os.system(»\n    f'ls {a}'\n)"),
    "after other letters": (SHELL, "print('ééééééééé', b, «os.system(f'ls {a}')»)"),
}
NEW = {
    "another parameter": (SHELL, "«os.system('ls ' + b)»"),
    "one more parameter": (SHELL, "«os.system('ls ' + a + b)»"),
    "through a variable": (SHELL, "line = a\nline += b\n«os.system('ls ' + line)»"),
    "through a loop": (SHELL, "for line, _ in b:\n    «os.system(a + line)»"),
    "through a list": ("parts = []\nparts.append(a)\n«os.system(parts)»", "all = []\nall.append(b)\n«os.system(all)»"),
    "parameter replaced": (SHELL, "a = input()\n«os.system(f'ls {a}')»"),
    "another attribute": (HASH, HASH.replace("email", "password")),
    "another key": ("«eval(a['x'])»", "«eval(a['y'])»"),
    "another key by get": ("«eval(a.get('x'))»", "«eval(a.get('y'))»"),
    "the environment": (SHELL, "«os.system(os.getenv('X') + a)»"),
    "quoting dropped": ("«os.system('ls ' + quote(a))»", SHELL),
    "filter dropped": ("«os.system('ls ' + a.replace(';', ''))»", SHELL),
    "another function": (SHELL, f"pass\ndef g(a):\n    {SHELL}"),
    "not Python": (SHELL, f"{SHELL} ("),
}


@pytest.mark.parametrize("name", SAME | NEW)
def test_a_fault_is_the_same_while_it_is_made_of_the_same_things(tmp_path, name):
    before, after = (SAME | NEW)[name]
    pairs = match_reworded(*side(tmp_path / "new", after), *side(tmp_path / "old", before))
    assert pairs == ({0: 0} if name in SAME else {})


def test_one_old_fault_excuses_one_rewording(tmp_path):
    twice = side(tmp_path / "new", "«os.system(LS + a)»\n«os.system(f'ls {a}')»")
    assert match_reworded(*twice, *side(tmp_path / "old", SHELL)) == {0: 0}


@pytest.mark.parametrize(("message", "pairs"), [("`line` is wrong.", {0: 0}), ("`line` is worse.", {})])
def test_the_message_may_differ_only_in_variables(tmp_path, message, pairs):
    after = side(tmp_path / "new", "line = a\n«os.system(line)»", message)
    assert match_reworded(*after, *side(tmp_path / "old", SHELL, "`a` is wrong.")) == pairs


def test_a_finding_with_an_identity_is_never_reworded(tmp_path):
    project, findings = side(tmp_path, SHELL)
    secret = {0: replace(findings[0], identity="one value")}
    assert match_reworded(project, secret, project, secret) == {}
