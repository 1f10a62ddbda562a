"""Tests that need a real PostgreSQL or Redis."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from forge.core.errors import ServiceError
from forge.core.events import ignore
from forge.core.settings import load_settings
from forge.gates import check
from forge.project import services
from forge.project.discovery import discover
from forge.project.guest.shell import ShellJob
from forge.project.launch import run_on_copy
from forge.project.preparation import prepare
from forge.project.toolchain import Toolchain
from forge.sandbox.choose import open_sandbox
from forge.sandbox.launch import Launcher
from support.mutation import PYPROJECT, mutate, project, verdicts
from support.regression import check_tests, codes, commit_and_change
from support.tools import skip_unless_bubblewrap

SETTINGS = (
    PYPROJECT
    + """
dependencies = ["psycopg[binary]", "redis"]

[tool.forge]
test-services = ["postgresql", "redis"]
test-env = { PGDATABASE = "the shop", STORE = "${DATABASE_URL}" }
test-prepare = ["psql -c 'create table sale (id serial, cents int)'", "redis-cli -u $REDIS_URL set till 7"]
"""
)
SHOP = """
import os

import psycopg
import redis

SALE = "insert into sale (cents) values (%s) returning id, cents"


def connect():
    return psycopg.connect(os.environ["STORE"], autocommit=True)


def sell(database, cents, tip):
    tip = tip + 1
    return database.execute(SALE, [cents * 2]).fetchone()


def ring():
    return redis.from_url(os.environ["REDIS_URL"]).incr("till")
"""
TEST = """
from shop import connect, ring, sell

{on_import}

def test_first_sale():
    assert (sell({database}, 5, 0), ring()) == ((1, 10), 8)
"""


@pytest.fixture(autouse=True)
def bubblewrap():
    skip_unless_bubblewrap("A server must listen")


def files(on_import: str = "", database: str = "connect()") -> dict[str, str]:
    test = TEST.format(on_import=on_import, database=database)
    return {"pyproject.toml": SETTINGS, "shop/__init__.py": SHOP, "tests/test_shop.py": test}


@pytest.mark.parametrize("kept", [(), ("DATABASE = connect()", "DATABASE")], ids=["forked", "connected on import"])
def test_each_mutant_finds_the_servers_as_they_were_prepared(tmp_path, kept):
    result = mutate(project(tmp_path, files(*kept)), mutate=["shop"])

    # The test passes only on the first sale. So on a used server, no mutant of `tip` could survive.
    assert verdicts(result, "sell") == {"killed", "survived"}


@pytest.mark.parametrize(
    ("services", "command", "is_reused"),
    [
        (["postgresql", "redis"], "psql -c 'create table drawn as select random()'; ln -s drawn link", True),
        ([], "sleep 60 &", False),
        ([], "pwd > place", False),
        ([], "rm shop/__init__.py", False),
    ],
    ids=["files", "a process", "its own path", "a removal"],
)
def test_a_tree_is_prepared_once_if_a_copy_will_do(tmp_path, services, command, is_reused):
    found = discover(project(tmp_path / "shop", files()), tmp_path / "snapshot")
    steps = ["python -c 'import uuid; print(uuid.uuid4())' > drawn; cp drawn ~/; cp drawn /tmp/", command]
    settings = load_settings(test_services=services, test_prepare=steps)
    launcher = Launcher(open_sandbox(settings), Toolchain(found, ignore).environment(), tmp_path, 60)
    show = "cat link && psql -c 'table drawn' -c 'drop table drawn' && redis-cli incr runs && " if services else ""
    job = ShellJob(f"{show}cat drawn ~/drawn /tmp/drawn && rm drawn")

    first, second = (run_on_copy(prepare(launcher, found, settings, shared=tmp_path), found, job) for _ in range(2))

    assert (first.records, second.records, first.output == second.output) == ([0], [0], is_reused)


def test_a_regression_is_named_and_the_users_database_is_not_asked(tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql://127.0.0.1:9/mine")
    monkeypatch.setenv("PGPORT", "9")
    root = commit_and_change(tmp_path, files(), {"shop/__init__.py": SHOP.replace("* 2", "* 3")})

    assert codes(check_tests(root))["test_first_sale"] == "test-broken"


def test_with_no_sandbox_a_server_has_a_password_and_a_port_of_its_own(tmp_path):
    test = """
        import os, psycopg, pytest, socket

        def test_needs_password():
            assert os.environ["PGPORT"] != "5432" and os.environ["REDIS_PORT"] != "6379"
            psycopg.connect().close()
            with pytest.raises(psycopg.OperationalError, match="password"):
                psycopg.connect(password="postgres")
            with socket.create_connection(("127.0.0.1", int(os.environ["REDIS_PORT"]))) as redis:
                redis.sendall(b"PING\\r\\n")
                assert b"NOAUTH" in redis.recv(99)
    """
    root = project(tmp_path, files() | {"tests/test_access.py": test})

    result = check_tests(root, base=None, settings={"isolation": "none"})

    assert ([each.detail for each in result.findings], result.facts["passed"]) == ([], 2)


def test_a_server_that_does_not_start_is_no_fault_of_the_change(tmp_path, monkeypatch):
    (server := tmp_path / "bin/redis-server").parent.mkdir()
    server.write_text("#!/bin/sh\necho 'FATAL: no memory'; exit 1\n")
    server.chmod(0o755)
    monkeypatch.setenv("PATH", f"{server.parent}{os.pathsep}{os.environ['PATH']}")
    settings = f"{PYPROJECT}[tool.forge]\ntest-services = 'redis'\n"
    base = {"pyproject.toml": settings, "shop.py": "", "tests/test_shop.py": "def test_it(): pass"}

    report = check(commit_and_change(tmp_path / "shop", base, {"shop.py": "A = 1"}), base="main", only=["tests"])

    assert report.verdict == "error"
    assert report.tests.reason.startswith("The test service redis did not start: FATAL: no memory")
    assert "`test-services`" in report.tests.reason


def test_a_sandbox_in_which_nothing_can_listen_is_refused():
    with pytest.raises(ServiceError, match="under landlock"):
        services.find_services(["postgresql"], "landlock")


def test_nothing_is_left_after_forge_is_killed(tmp_path):
    waits = "import pathlib, time\n\ndef test_waits():\n    pathlib.Path('waiting').touch()\n    time.sleep(300)\n"
    root, temporary = project(tmp_path / "shop", files() | {"tests/test_shop.py": waits}), tmp_path / "temporary"
    temporary.mkdir()
    code = f"from forge.gates import check; from pathlib import Path; check(Path({str(root)!r}), only=['tests'])"
    with subprocess.Popen([sys.executable, "-c", code], env=os.environ | {"TMPDIR": str(temporary)}) as forge:
        _wait_until(lambda: any("waiting" in names for _, _, names in os.walk(temporary)))
        started = psutil.Process(forge.pid).children(recursive=True)
        names = {each.name() for each in started}
        forge.send_signal(signal.SIGKILL)

    assert {"postgres", "redis-server"} <= names
    _wait_until(lambda: not any(map(_is_alive, started)) and not any(temporary.iterdir()))


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _wait_until(condition) -> None:
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)
