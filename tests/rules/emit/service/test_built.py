"""Built services on SQLite and on PostgreSQL: their own tests, and real servers under concurrent calls."""

import json
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from radon.complexity import cc_visit

from forge.compiler.dependencies import REQUIRES_PYTHON, name_of, pins_for
from forge.rules import emit
from forge.rules.load import load
from forge.sandbox.environments import resolve
from support.command import write
from support.services import build, python, serving

EXAMPLES = Path(__file__).parents[4] / "examples"
CATALOGUE = """
SELECT table_name || column_name || data_type || is_nullable
|| coalesce(collation_name, '') || coalesce(column_default, '')
FROM information_schema.columns WHERE table_schema = 'public' AND table_name <> 'alembic_version'
UNION SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint
WHERE connamespace = 'public'::regnamespace AND conname NOT LIKE 'alembic%'
UNION SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' AND tablename <> 'alembic_version' ORDER BY 1
"""


def example(name):
    return load((EXAMPLES / f"{name}.rules").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def depot(tmp_path_factory):
    module = load(Path(__file__).with_name("depot.rules").read_text(encoding="utf-8"))
    tests = emit.tests(module)
    assert emit.test_drift(module, tests) == []
    return write(build(tmp_path_factory.mktemp("depot"), module), tests)


def test_a_service_passes_its_own_tests(depot, url):
    variables = {"TEST_DATABASE_URL": url} if url.startswith("postgresql") else {}
    assert " passed" in python(depot, "-m", "pytest", "-q", "--tb=short", "-pno:cacheprovider", **variables)


def test_pyright_and_radon_accept_it(depot, tmp_path):
    blog = build(tmp_path, example("blog"))
    assert "0 errors" in python(depot, "-m", "pyright", "src", "migrations", blog / "src")
    sources = [path.read_text(encoding="utf-8") for project in (depot, blog) for path in project.glob("src/*/*.py")]
    assert max(block.complexity for text in sources for block in cc_visit(text)) <= 10


def test_the_plain_ddl_is_what_the_migrations_make(depot, new_database):
    migrated, plain = new_database(), new_database()
    python(depot, "-m", "alembic", "upgrade", "head", DATABASE_URL=migrated)
    with psycopg.connect(migrated) as first, psycopg.connect(plain) as second:
        second.execute((depot / "schema.sql").read_text(encoding="utf-8"))
        assert first.execute(CATALOGUE).fetchall() == second.execute(CATALOGUE).fetchall() != []


def test_two_processes_never_book_a_room_twice(tmp_path, url):
    project = build(tmp_path / "booking", example("booking"))
    python(project, "-m", "alembic", "upgrade", "head", DATABASE_URL=url)
    with serving(project, "booking.app:app", url, workers=2) as client, ThreadPoolExecutor(24) as pool:

        def statuses(path, bodies):
            return Counter(pool.map(lambda body: client.post(path, json=body).status_code, bodies))

        rooms = [{"number": number % 3, "beds": 1, "price": 5} for number in range(24)]
        assert statuses("/rooms", rooms) == {201: 3, 409: 21}
        stay = {"guest": "A", "arrival": "2999-01-01", "departure": "2999-01-03"}
        assert statuses("/bookings", [stay | {"room": number % 3} for number in range(48)]) == {201: 3, 409: 45}


def test_a_visitor_signs_in_and_only_the_author_may_change_an_article(tmp_path, new_database):
    project, url = build(tmp_path, example("blog")), new_database()
    python(project, "-m", "alembic", "upgrade", "head", DATABASE_URL=url)
    with serving(project, "blog.app:app", url) as client:

        def register(name, email):
            return client.post("/users", json={"name": name, "email": email, "password": "ten letters"})

        first, second = ({"Authorization": f"Bearer {register(name, name).json()}"} for name in ("one", "two"))
        article = {"title": "'); DROP TABLE users; --", "body": "é"}
        assert [client.post("/articles", json=article, headers=first).json() for _ in range(3)] == [1, 2, 3]
        tries = [{}, {"Authorization": "Bearer guess"}, second, first]
        assert [client.delete("/articles/1", headers=each).status_code for each in tries] == [401, 401, 403, 204]
        assert client.post("/sessions", json={"name": "one", "password": "ten  letters"}).status_code == 401

        page = client.get("/articles?author=one&limit=1")
        rest = client.get(page.links["next"]["url"])
        assert [(each["id"], each["title"]) for each in page.json() + rest.json()] == [
            (n, article["title"]) for n in (2, 3)
        ]
        assert "next" not in rest.links
        too_long_to_index = "".join(str(number**7) for number in range(2000))
        assert register("three", too_long_to_index).status_code == 422
    with psycopg.connect(url) as connection:
        assert connection.execute("SELECT password FROM users").fetchone()[0].startswith("$argon2id$")


def test_a_failing_test_keeps_its_trace(depot, tmp_path):
    project = shutil.copytree(depot, tmp_path / "depot")
    code = project / "src/depot/operations.py"
    code.write_text(code.read_text(encoding="utf-8").replace("len(folders)", "len(folders) + 1"), encoding="utf-8")
    with pytest.raises(AssertionError, match="The whole trace is in"):
        python(
            project, "-m", "pytest", "-q", "--tb=line", "-k", "over_http and F1", f"--basetemp={tmp_path}/kept", "-s"
        )
    (trace,) = {path.resolve() for path in tmp_path.glob("kept/*/trace.jsonl")}
    span = json.loads(trace.read_text(encoding="utf-8").splitlines()[-1])
    assert span["name"].startswith("DELETE /folders/")
    assert any(event["name"].startswith("DELETE FROM folders") for event in span["events"])


def test_the_pins_are_all_that_the_service_needs():
    pins = pins_for(example("blog"))
    resolved = resolve([*pins.dependencies, *pins.testing, *pins.running], REQUIRES_PYTHON)
    names = {name_of(pin) for pin in resolved if "emscripten'" not in pin or "!= 'emscripten'" in pin}
    assert names == set(map(name_of, (*pins.running, *pins.testing)))
