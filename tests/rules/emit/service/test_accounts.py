"""A service with passwords and money, as a client and an operator meet it."""

import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sa

from forge.rules import emit
from forge.rules.load import load
from support.command import write
from support.services import build, python, serving

JSON = {"Content-Type": "application/json"}
PYTEST = ("-m", "pytest", "-q", "--tb=line", "-pno:cacheprovider")


@pytest.fixture(scope="module")
def accounts(tmp_path_factory):
    module = load(Path(__file__).with_name("accounts.rules").read_text(encoding="utf-8"))
    return write(build(tmp_path_factory.mktemp("accounts"), module), emit.tests(module))


@pytest.fixture(scope="module")
def client(accounts, new_database):
    url = new_database()
    python(accounts, "-m", "alembic", "upgrade", "head", DATABASE_URL=url)
    with serving(accounts, "accounts.app:app", url, workers=2) as client:
        yield client


def register(client, name):
    return client.post("/users", json={"name": name, "password": "right"}).json()


def sign_in(client, name, password="right", **more):
    return client.post("/sessions", json={"name": name, "password": password, **more})


def bearer(response):
    return {"Authorization": f"Bearer {response.json()}"}


def contents(url):
    engine = sa.create_engine(url)
    with engine.connect() as connection:
        inspector = sa.inspect(connection)
        found = {
            name: connection.exec_driver_sql(f"SELECT * FROM {name}").all() for name in inspector.get_table_names()
        }
        schemas = inspector.get_schema_names()
    engine.dispose()
    return schemas, found


def test_a_new_password_ends_the_earlier_tokens_and_no_others(client):
    assert register(client, "ann") + 1 == register(client, "bo")
    first, second, other = (bearer(sign_in(client, name)) for name in ("ann", "ann", "bo"))
    assert client.patch("/me", json={"city": "Oslo"}, headers=first).status_code == 204
    assert client.put("/me/password", json={"old": "guess", "new": "new"}, headers=first).status_code == 401
    new = bearer(client.put("/me/password", json={"old": "right", "new": "new"}, headers=second))
    statuses = [client.patch("/me", json={}, headers=each).status_code for each in (first, second, new, other)]
    assert statuses == [401, 401, 204, 204]


def test_guesses_that_come_at_once_to_two_processes_are_limited(client):
    register(client, "cy")
    with ThreadPoolExecutor(12) as pool:

        def statuses(name, password):
            return Counter(pool.map(lambda n: sign_in(client, name, password, device=str(n)).status_code, range(12)))

        assert statuses("cy", "right") == {200: 12}
        assert statuses("cy", "wrong") == statuses("nobody", "wrong") == {401: 10, 429: 2}
    locked = sign_in(client, "cy")
    assert (locked.json()["title"], 0 < int(locked.headers["Retry-After"]) <= 900) == ("TooManyAttempts", True)


def test_money_keeps_its_digits_and_a_fault_names_its_field(client):
    def submit(amount):
        return client.post("/claims", content=f'{{"amount": {amount}}}', headers=JSON)

    amounts = ["99999999999999.99", "19.90", "1000.0000000000000001"]
    assert [submit(each).status_code for each in amounts] == [201] * 3
    assert [each["amount"] for each in client.get("/claims").json()] == amounts
    assert "from body.amount is too large" in submit('"1e27"').json()["detail"]
    assert client.patch("/me", json={"ctiy": "Oslo"}).json()["detail"] == "body.ctiy: there is no such field"
    assert client.get("/openapi.json").json()["components"]["schemas"]["MoveBody"]["additionalProperties"] is False


def test_a_chunked_body_is_refused_before_its_token_is_read(client):
    chunks = (b" " * 2**16 for _ in range(17))
    assert client.patch("/me", content=chunks, headers=JSON | {"Authorization": "Bearer guess"}).status_code == 413


def test_the_generated_tests_pass_on_postgresql_and_leave_nothing(accounts, new_database):
    url = new_database()
    python(accounts, "-m", "alembic", "upgrade", "head", DATABASE_URL=url)
    before = contents(url)
    assert " passed" in python(accounts, *PYTEST, "-k", "passwords or over_http or migrations", TEST_DATABASE_URL=url)
    assert contents(url) == before


def test_the_generated_tests_refuse_a_database_with_data(accounts, url):
    engine = sa.create_engine(url)
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE users AS SELECT 'ann' AS name")
    engine.dispose()
    before = contents(url)
    with pytest.raises(AssertionError, match="holds data, in the table users"):
        python(accounts, *PYTEST, "tests/test_service_parts.py", TEST_DATABASE_URL=url)
    assert contents(url) == before


def test_the_generated_tests_notice_any_password_accepted_and_a_dropped_field(accounts, tmp_path):
    project = shutil.copytree(accounts, tmp_path / "accounts")
    for name, old, new in [("security", "return False", "return True"), ("app", "body.city", "None")]:
        path = project / f"src/accounts/{name}.py"
        path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(AssertionError) as failure:
        python(project, *PYTEST, "--tb=no", "-k", "real_hash or over_http")
    assert all(each in str(failure.value) for each in ("test_the_real_hash", "over_http[R3]", "over_http[R8]"))
