"""One service on PostgreSQL, with CORS and a collector, as a client and an operator meet it."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import psycopg
import pytest
import yaml
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from forge.compiler.dependencies import name_of, pins_for
from forge.compiler.stages.package import render
from forge.rules.load import load
from support.services import build, serving

RULES = Path(__file__).with_name("ledger.rules").read_text(encoding="utf-8")
ORIGIN = "https://app.example.org"


@pytest.fixture(scope="module")
def collector():
    """An OTLP receiver, which keeps each export of spans."""
    exports = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.path == "/v1/traces":
                exports.append(ExportTraceServiceRequest.FromString(body))
            self.send_response_only(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", exports=exports)
        server.shutdown()


@pytest.fixture(scope="module")
def ledger(tmp_path_factory, new_database, collector):
    project, url = build(tmp_path_factory.mktemp("ledger"), load(RULES)), new_database()
    settings = {"CORS_ORIGINS": ORIGIN, "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_BSP_SCHEDULE_DELAY": "50"}
    with psycopg.connect(url, autocommit=True) as database, (project / "log").open("wb") as log:
        database.execute((project / "schema.sql").read_text(encoding="utf-8"))
        with serving(project, "ledger.app:app", url, log=log, **settings) as client:
            yield SimpleNamespace(client=client, database=database, log=Path(log.name))


def register(client, name, **headers):
    token = client.post("/users", json={"name": name, "password": "tulips in may"}, headers=headers).json()
    return {"Authorization": f"Bearer {token}"}


def eventually(find):
    deadline = time.monotonic() + 30
    while not (found := find()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return found


def logged(ledger, response):
    lines = map(json.loads, ledger.log.read_text(encoding="utf-8").split("\n")[:-1])
    return [line for line in lines if line.get("request_id") == response.headers["X-Request-ID"]]


def test_retries_that_come_at_once_make_one_row_for_each_caller(ledger):
    client, key = ledger.client, {"Idempotency-Key": "one key"}
    ann, bo = register(client, "ann") | key, register(client, "bo") | key
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda who: client.post("/claims", json={"amount": 5}, headers=who), [ann, bo] * 4))
    assert {each.status_code for each in answers} == {201}
    assert [client.get("/claims", headers=each).json() for each in (ann, bo)] == [[each.json()] for each in answers[:2]]
    assert len({each.content for each in answers}) == 2
    other = client.post("/claims", json={"amount": 6}, headers=ann)
    assert (other.status_code, other.json()["title"]) == (422, "IdempotencyKeyReused")
    assert client.post("/claims", json={"amount": 5}, headers=key).status_code == 401


def test_a_patch_tells_an_absent_field_from_null_and_money_keeps_its_scale(ledger):
    client, di = ledger.client, register(ledger.client, "di")
    made = client.post("/claims", json={"amount": 19.9, "note": "taxi"}, headers=di).json()

    def patched(**body):
        status = client.patch(f"/claims/{made['id']}", json=body, headers=di).status_code
        return status, *(client.get("/claims", headers=di).json()[0][name] for name in ("note", "amount"))

    assert patched() == (204, "taxi", "19.90")
    assert patched(has_note=True) == (422, "taxi", "19.90")
    assert patched(note=None) == (204, None, "19.90")
    refused = client.post("/claims", json={"amount": "19.999"}, headers=di)
    assert (made["amount"], refused.status_code, "amount" in refused.json()["detail"]) == ("19.90", 422, True)


def test_nothing_is_kept_of_a_password_or_a_token(ledger):
    key = {"Idempotency-Key": "registration"}
    register(ledger.client, "cy", **key)
    again = ledger.client.post("/users", json={"name": "cy", "password": "a guess"}, headers=key)
    assert (again.status_code, again.json()["title"]) == (409, "AlreadyDone")
    latest = "SELECT fingerprint, answer FROM _idempotency_keys ORDER BY expires DESC"
    assert ledger.database.execute(latest).fetchone() == ("", "")


def test_a_call_after_the_connections_were_cut_succeeds(ledger):
    ledger.client.get("/health").raise_for_status()
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    assert ledger.database.execute(f"SELECT pg_terminate_backend(pid, 30000) {others}").fetchall()
    assert ledger.client.post("/users", json={"name": "ed", "password": "tulips in may"}).status_code == 201


def test_a_request_has_one_id_in_the_answer_the_log_and_the_trace_and_no_secret_is_there(ledger, collector):
    flo = register(ledger.client, "flo")
    response = ledger.client.patch("/claims/987654321", json={"note": "private"}, headers=flo)
    ledger.client.get("/claims?code=private", headers=flo)
    (line,) = eventually(lambda: logged(ledger, response))
    assert [line[name] for name in ("method", "route", "status", "caller")] == ["PATCH", "/claims/{id}", 404, "flo"]

    def names():
        scopes = (scope for each in collector.exports for part in each.resource_spans for scope in part.scope_spans)
        return [span.name for each in scopes for span in each.spans if span.trace_id.hex() == line["trace_id"]]

    assert eventually(lambda: "PATCH /claims/{id}" in names() and "url.query" in str(collector.exports))
    seen = ledger.log.read_text(encoding="utf-8") + str(collector.exports)
    assert not [each for each in ("987654321", "private", "tulips", flo["Authorization"][7:]) if each in seen]


def test_a_failure_is_logged_under_its_id_without_the_row(ledger):
    headers = register(ledger.client, "gus") | {"Origin": ORIGIN, "Connection": "close"}
    ledger.database.execute("ALTER TABLE claims ADD CHECK (note <> 'confidential')")
    response = ledger.client.post("/claims", json={"amount": 1, "note": "confidential"}, headers=headers)
    assert (response.status_code, response.headers["Access-Control-Allow-Origin"]) == (500, ORIGIN)
    assert eventually(lambda: [each for each in logged(ledger, response) if each.get("error") == "IntegrityError"])
    assert "confidential" not in ledger.log.read_text(encoding="utf-8")


def test_the_compose_file_has_no_password_and_keeps_the_database_to_itself():
    module = load(RULES)
    services = yaml.safe_load(render("compose.yaml", module, pins_for(module)))["services"]
    variables = [pair for each in services.values() for pair in each["environment"].items()]
    assert {value[:21] for name, value in variables if "PASSWORD" in name} == {"${POSTGRES_PASSWORD:?"}
    assert "ports" not in services["database"]


def test_a_service_that_is_named_like_a_package_of_the_exporter_does_without_it():
    usual, named = (pins_for(load(RULES.replace("ledger", name))) for name in ("ledger", "requests"))
    assert "requests" in map(name_of, usual.running)
    assert "requests" not in map(name_of, (*named.running, *named.testing))
    assert [any("[opentelemetry]" in pin for pin in each.dependencies) for each in (usual, named)] == [True, False]
