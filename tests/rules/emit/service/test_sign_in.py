"""Sign-in with a real OpenID Connect provider; and the first administrator of a service that has none."""

import base64
import hashlib
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest

import support
from forge.compiler.modes.service import compare, derive
from forge.rules import emit
from forge.rules.load import load
from support.command import write
from support.services import build, python, serving

PYTEST = ("-m", "pytest", "-q", "--tb=short", "-pno:cacheprovider")
IMPATIENT = """
from expenses import oidc
from expenses.app import app, database
from expenses.schema import metadata
metadata.create_all(database.engine)
oidc.PAUSE = oidc.PROVIDER.cooldown_duration = 0
"""
"""The service as it is built, less the ten seconds that it waits between requests for keys."""
VERIFIER = "v" * 43
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


def built(folder, name):
    module = load(Path(__file__).with_name(f"{name}.rules").read_text(encoding="utf-8"))
    return write(build(folder, module), emit.tests(module))


@pytest.fixture(scope="module")
def expenses(tmp_path_factory):
    return built(tmp_path_factory.mktemp("expenses"), "expenses")


@pytest.fixture(scope="module")
def staff(tmp_path_factory):
    return built(tmp_path_factory.mktemp("staff"), "staff")


class Provider:
    def __init__(self, process, client):
        self.process, self._client = process, client
        self.issuer = process.stdout.readline().strip()

    def sign_in(self, user, audience="expenses"):
        """By the authorization code flow, with PKCE."""
        shared = {"client_id": audience, "redirect_uri": "http://127.0.0.1/back"}
        asked = {
            "response_type": "code",
            "scope": "openid",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
        }
        back = self._client.get(f"{self.issuer}/authorize/", params=shared | asked, headers={"Remote-User": user})
        code = httpx2.URL(back.headers["Location"]).params["code"]
        offered = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER}
        return bearer(self._client.post(f"{self.issuer}/token/", data=shared | offered).json()["id_token"])

    def change(self, **settings):
        self._client.post(self.issuer.removesuffix("o") + "admin", json=settings).raise_for_status()


@pytest.fixture
def provider():
    argv = [sys.executable, "-P", Path(support.__file__).with_name("identity_provider.py")]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
        try:
            with httpx2.Client(timeout=60, trust_env=False) as client:
                yield Provider(process, client)
        finally:
            process.kill()


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_tokens_of_a_real_provider(expenses, provider, tmp_path, monkeypatch):
    settings = {"ISSUER": provider.issuer, "AUDIENCE": "expenses", "CLAIMS": "roles=https://example.org/groups"}
    for name, value in settings.items():
        monkeypatch.setenv(f"OIDC_{name}", value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    url = f"sqlite:///{tmp_path}/x.db"
    with serving(write(expenses, {"src/impatient.py": IMPATIENT}), "impatient:app", url) as client:

        def answer(headers):
            response = client.get("/expenses", headers=headers)
            return response.status_code, response.json() if response.is_success else response.json()["detail"]

        ann, bo = provider.sign_in("ann"), provider.sign_in("bo")
        assert client.post("/expenses", headers=ann).json() == 1
        assert [client.put("/expenses/1/approval", headers=each).status_code for each in ({}, ann, bo)] == [
            403,
            403,
            204,
        ]
        assert (answer(ann), answer(bo)) == ((200, [{"id": 1, "owner": "1", "approved": True}]), (200, []))

        assert answer(provider.sign_in("bo", "payroll")) == (401, "Audience doesn't match")
        provider.change(lifetime=-60)
        assert answer(provider.sign_in("bo")) == (401, "Signature has expired")

        provider.change(lifetime=3600, keep_old_key=True)
        second = provider.sign_in("bo")
        assert [answer(each)[0] for each in (second, bo)] == [200, 200]
        provider.change(keep_old_key=False)
        third = provider.sign_in("bo")
        assert [answer(each)[0] for each in (third, second, bo)] == [200, 401, 401]

        provider.change(keep_old_key=True)
        fourth = provider.sign_in("bo")
        provider.process.kill()
        provider.process.wait()
        assert (answer(fourth), answer(third)) == ((503, "try again later"), (200, []))


def test_the_first_administrator_signs_in_and_out(staff, tmp_path, monkeypatch):
    def make_admin(name):
        argv = [sys.executable, "-m", "staff.commands", "make_admin", "--name", name]
        environment = os.environ | {"PYTHONPATH": "src", "DATABASE_URL": url}
        done = subprocess.run(argv, cwd=staff, env=environment, input="tulips\n", capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    url = f"sqlite:///{tmp_path}/x.db"
    python(staff, "-m", "alembic", "upgrade", "head", DATABASE_URL=url)
    assert (make_admin(""), make_admin("root")) == ((1, 'ValueError: expected name != ""\n'), (0, ""))
    monkeypatch.setenv("TOKEN_LIFETIME_SECONDS", "3600")
    with serving(staff, "staff.app:app", url) as client:
        root = {"name": "root", "password": "tulips"}
        first, second = (bearer(client.post("/sessions", json=root).json()) for _ in range(2))
        assert client.delete("/auth/token", headers=first).status_code == 204
        assert [client.get("/headcount", headers=each).status_code for each in (first, second)] == [401, 200]
    with closing(sqlite3.connect(tmp_path / "x.db")) as connection:
        ((expires,),) = connection.execute("SELECT expires FROM _tokens")
    assert timedelta(minutes=50) < datetime.fromisoformat(f"{expires}Z") - datetime.now(UTC) <= timedelta(hours=1)


def test_the_generated_tests_state_claims_and_run_commands(expenses, staff):
    assert " passed" in python(expenses, *PYTEST, "-k", "oidc or flows or verified")
    assert " passed" in python(staff, *PYTEST, "-k", "commands or flows or service_tokens")


@pytest.mark.parametrize(
    ("guard", "condition", "query"),
    [
        ("caller is None", "n.id > 1 and n.owner == caller.sub", "notes.count(id__gt=1, owner=caller.sub)"),
        ("flag", "caller is not None and n.owner == caller.sub", "notes.rows()"),
        ("flag and caller is None", "flag and n.owner == caller.sub", "notes.rows()"),
        (
            "who is not None and caller is None",
            "n.title == who and who is not None and n.owner == caller.sub",
            "(title=who)",
        ),
    ],
)
def test_a_claim_goes_into_the_query_only_where_the_caller_is_known_before_the_loop(guard, condition, query):
    module = load(f"""MODULE m
RECORD Claims(sub: str)
CALLER Claims
ENTITY notes: Note(id: int, owner: str, title: str)
OPERATION f(flag: bool, who: str | None) -> int
  R1: IF {guard} THEN RAISES ValueError
  R2: OTHERWISE result == len([n for n in notes.values() if {condition}])
""")
    assert query in emit.lower(module, module.operation("f"))


def test_an_edit_may_remove_a_command_with_its_code_and_its_tests():
    text = Path(__file__).with_name("staff.rules").read_text(encoding="utf-8").partition("FLOW")[0]
    fewer = text[: text.index("OPERATION make_admin")] + text[text.index("OPERATION sign_in") :]
    work = SimpleNamespace(read=lambda _: b"", written=lambda *_: {})
    checked = SimpleNamespace(rules_text=fewer, tests=emit.service_test_paths(load(fewer)))
    own = SimpleNamespace(work=work, old=load(text), new=load(fewer), text=text, checked=checked, path="staff.rules")
    names = set(compare.changed_names(own))
    assert {"staff.commands", "staff.app.run_make_admin", "staff.app.COMMANDS"} <= names
    assert names.isdisjoint({"staff.app", "staff.app.post_sign_in", "staff.security"})
    removed = ["rules_commands", "test_make_admin", "test_service_commands"]
    assert derive.tests(work, own, checked) == dict.fromkeys(f"tests/{name}.py" for name in removed)
