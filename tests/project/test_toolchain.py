import sys

from forge.project.discovery import discover
from forge.project.toolchain import Toolchain
from forge.sandbox.interpreters import describe
from support.command import write
from support.tools import require_python

SITE = f".venv/lib/python3.{sys.version_info.minor}/site-packages"


def toolchain(tmp_path, files):
    events = []
    return Toolchain(discover(write(tmp_path / "project", files), tmp_path / "snapshot"), events.append), events


def venv(**versions):
    records = {
        f"{SITE}/{name}-{version}.dist-info/METADATA": f"Name: {name}\nVersion: {version}\n"
        for name, version in versions.items()
    }
    return records | {".venv/pyvenv.cfg": "", ".venv/bin/python": ""}


def installed(environment):
    return {path.stem for site in environment.site_packages for path in site.glob("*.dist-info")}


def test_the_user_s_environment_is_used_while_it_fits(tmp_path):
    requirements = "private>=2\ncolorama; os_name == 'nt'"
    tools, _ = toolchain(tmp_path, {"requirements.txt": requirements} | venv(private="2.1", pytest="9"))
    assert installed(tools.environment()) == {"private-2.1", "pytest-9"}


def test_an_outdated_environment_gives_way_to_the_locked_one(tmp_path):
    files = {
        "pyproject.toml": '[project]\ndependencies = ["idna>=3"]\n[dependency-groups]\ndocs = ["idna<3", "six"]',
        "tests/test_a.py": "import six",
        "uv.lock": '[[package]]\nname = "idna"\nversion = "3.7"',
    }
    tools, events = toolchain(tmp_path, files | venv(idna="2.0"))
    assert "idna-3.7" in installed(tools.environment())
    assert any(name.startswith("six-") for name in installed(tools.environment()))
    notices = [event.text for event in events if hasattr(event, "text")]
    assert notices[0] == ".venv is not used: it lacks idna."
    assert notices[1].startswith("Going on without")


def test_syntax_newer_than_forge_s_python_finds_a_newer_one(tmp_path):
    require_python("3.13")
    tools, _ = toolchain(tmp_path, {"a.py": "type Money = int"})
    assert describe(tools.interpreter()).version >= (3, 12)
