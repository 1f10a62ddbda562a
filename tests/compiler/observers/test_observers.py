"""Events on a real nats-server, and spans on a loopback collector."""

import asyncio
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import nats
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from forge.compiler import Run
from forge.core.errors import UsageError
from forge.core.events import Notice, Started
from support.command import write
from support.scripted import scripted_model
from support.tools import require

RULES = "MODULE doubling\nOPERATION twice(x: int) -> int\n  R1: ALWAYS result == 2 * x\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"spec.rules": RULES}))


@pytest.fixture
def broker():
    program = require("nats-server")
    with subprocess.Popen([program, "-a", "127.0.0.1", "-p", "-1"], stderr=subprocess.PIPE, text=True) as server:
        address = next(line.split()[-1] for line in server.stderr if "Listening for client" in line)
        yield server, f"nats://{address}"
        server.kill()


def test_events_and_the_final_status_reach_a_subscriber(broker):
    async def watch():
        client = await nats.connect(broker[1])
        subscription = await client.subscribe("forge.runs.>")
        await client.flush()
        report = await asyncio.to_thread(Run.start(rules="spec.rules", nats_url=broker[1]).advance)
        messages = [await subscription.next_msg(10) for _ in range(3)]
        await client.close()
        return report, messages

    report, messages = asyncio.run(watch())
    kinds = ("started", "finished", "status")
    assert [message.subject for message in messages] == [f"forge.runs.{report.run}.{kind}" for kind in kinds]
    assert json.loads(messages[-1].data)["waiting_for"] == "rules"


@pytest.mark.parametrize("when", ["before", "midway"])
def test_losing_the_broker_is_mentioned_once_and_the_run_goes_on(broker, when):
    server, url = broker
    notices = []

    def listener(event):
        if isinstance(event, Started):
            server.kill()
        if isinstance(event, Notice) and "NATS" in event.text:
            notices.append(event)

    if when == "before":
        server.kill()
        server.wait()
    assert Run.start(rules="spec.rules", nats_url=url).advance(listener).waiting_for == "rules"
    assert len(notices) == 1


def test_a_password_is_not_taken_as_a_flag():
    with pytest.raises(UsageError, match="holds a credential"):
        Run.start(rules="spec.rules", nats_url="nats://{}:{}@127.0.0.1:9".format("me", "word"))


def test_spans_nest_a_model_call_in_its_stage(monkeypatch):
    bodies = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as collector, scripted_model("Sorry!") as model:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{collector.server_port}")
        options = {"coder": "model", "attempts": 1, "base_url": model.url, "model": "scripted"}
        Run.start(rules="spec.rules", auto_approve=True, **options).advance()
        collector.shutdown()
    batches = [batch for body in bodies for batch in ExportTraceServiceRequest.FromString(body).resource_spans]
    spans = {span.name: span for batch in batches for scope in batch.scope_spans for span in scope.spans}
    stage = spans["stage code twice, attempt 1"]
    assert (spans["model coder"].parent_span_id, stage.parent_span_id) == (stage.span_id, spans["run"].span_id)
    assert spans["run"].status.code == spans["run"].status.STATUS_CODE_ERROR
