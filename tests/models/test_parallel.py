"""Requests side by side, against a mock on loopback that answers only when enough of them have come."""

import threading
from contextlib import closing

import pytest

from forge.compiler import Run
from forge.compiler.runs.jobs import Job
from forge.compiler.runs.journal import Journal
from forge.compiler.runs.session import Session, Waiting
from forge.core.errors import BlockedError, ServiceError
from forge.core.events import Started, Streamed, ignore
from forge.core.settings import load_settings
from forge.models import open_model
from forge.models.protocol import Request
from support.chat import chat_server, says, status
from support.replay import only_gates

DRAFTS = [Request(role="interviewer", system="", prompt="Draft", seed=seed) for seed in range(3)]
RULES = "MODULE steps\nOPERATION step(x: int) -> int\n  R1: IF x >= 10 THEN result == 2\n  R2: OTHERWISE result == 1\n"


def together(number, act_for):
    meeting = threading.Barrier(number, timeout=60)

    def act(handler):
        meeting.wait()
        act_for(handler.body["seed"])(handler)

    return act


def its_seed(seed):
    return says(*str(seed) * 20)


@pytest.fixture
def ask(tmp_path):
    def ask(server, requests=DRAFTS, listener=ignore, **flags):
        settings = load_settings(**{"base_url": server.url, "model": "m", "parallel_requests": 3} | flags)
        with closing(open_model(settings, listener)) as model:
            session = Session(
                job=Job(intent="Draft", folder=tmp_path),
                settings=settings,
                workdir=None,
                journal=Journal(tmp_path / "journal"),
                run="run",
                sandbox=None,
                model=lambda: model,
                listener=listener,
                scratch=tmp_path,
            )
            return [reply.text[0] for reply in session.ask_models(requests)]

    return ask


def test_replies_come_in_order_one_is_streamed_and_a_replay_asks_nothing(ask):
    events = []
    with chat_server(together(3, its_seed)) as server:
        assert ask(server, [*DRAFTS, DRAFTS[0]], events.append) == ["0", "1", "2", "0"]
        assert ask(server, parallel_requests=1) == ["0", "1", "2"]
    streamed = [event.text for event in events if isinstance(event, Streamed)]
    assert (len(server.bodies), len(streamed), len(set(streamed))) == (3, 20, 1)


def test_a_failure_loses_none_of_the_other_replies(ask):
    failing = together(3, lambda seed: its_seed(seed) if seed else status(404, "Gone"))
    with chat_server(failing, failing, failing, its_seed(0)) as server:
        with pytest.raises(ServiceError, match="Gone"):
            ask(server)
        assert ask(server) == ["0", "1", "2"]
    assert len(server.bodies) == 4


@pytest.mark.parametrize(("budget", "calls"), [({"max_calls": 2}, 2), ({"max_tokens": 15}, 1), ({"max_cost": 0}, 0)])
def test_a_budget_allows_no_more_calls_than_it_would_one_by_one(ask, budget, calls):
    with chat_server(says("Hi")) as server, pytest.raises(BlockedError, match="budget"):
        ask(server, **budget)
    assert len(server.bodies) == calls


def test_a_server_is_asked_one_thing_at_a_time_unless_the_user_says_otherwise(ask):
    events = []
    with chat_server(says("Hi")) as server:
        ask(server, listener=events.append, parallel_requests=None)
    assert events.count(Started("model", "interviewer")) == 3


def test_a_client_is_asked_one_thing_at_a_time(ask):
    with chat_server() as server, pytest.raises(Waiting):
        ask(server, model_routing=["interviewer=client"])
    assert server.bodies == []


def test_coder_attempts_are_written_side_by_side_and_replayed_on_a_machine_with_one_slot(tmp_path, monkeypatch):
    (tmp_path / "spec.rules").write_text(RULES)
    monkeypatch.chdir(tmp_path)
    only_gates(monkeypatch, "crosshair")
    code = together(3, lambda seed: says("return 2 if x >= 10 else 1" if seed == 2 else "Sorry!"))
    with chat_server(code) as server:
        flags = {"base_url": server.url, "model": "m", "parallel_requests": 4}
        with Run.start(rules="spec.rules", coder="model", **flags) as run:
            run.advance()
            run.approve()
            first = run.advance()
            run.configure(parallel_requests=1)
            replayed = run.advance()
    assert (first.waiting_for, first.operations[0].attempts) == ("release", 3), first.message
    assert (replayed.sha256, replayed.model_calls) == (first.sha256, 3)
    assert sorted((body["seed"], body["temperature"]) for body in server.bodies) == [(0, 0), (1, 0.8), (2, 0.8)]
