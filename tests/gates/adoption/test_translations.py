"""Translations are compiled for tests that would otherwise skip themselves."""

import os
import subprocess

from forge.gates.adoption.suite.recipes import guess_additions
from support.command import write
from support.engine import project_of


def test_each_catalogue_is_compiled_beside_itself(tmp_path):
    # gettext may not be installed, so a script that copies stands in for `msgfmt -o TARGET SOURCE`.
    (write(tmp_path / "bin", {"msgfmt": '#!/bin/sh\ncp "$3" "$2"\n'}) / "msgfmt").chmod(0o755)
    project = project_of(tmp_path / "shop", {"locale/de/shop.po": "de", "locale/$(pt) BR/shop.po": "pt"})
    (guess,) = guess_additions(project, project.root)
    path = f"{tmp_path / 'bin'}{os.pathsep}{os.defpath}"
    subprocess.run(["/bin/sh", "-ec", *guess.commands], cwd=project.root, env={"PATH": path}, check=True)
    assert {file.parent.name: file.read_text() for file in project.root.rglob("*.mo")} == {"de": "de", "$(pt) BR": "pt"}


def test_a_project_without_translations_gets_no_such_step(tmp_path):
    assert list(guess_additions(project_of(tmp_path, {"shop.py": ""}), tmp_path)) == []
