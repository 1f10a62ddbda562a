"""A server's faults, played by a mock on loopback."""

import json
import socket
import time
from contextlib import closing

import pytest

from forge.core.errors import ServiceError, UsageError
from forge.core.events import Streamed, ignore
from forge.core.model_settings import ModelSettings
from forge.models import open_model
from forge.models.protocol import Request
from support.chat import chat_server, keeps_alive, says, sends, stalls, status

REQUEST = Request(role="coder", system="Be brief.", prompt="Hello", grammar='root ::= "Hi"', max_tokens=8)
FAULTS = {
    "408": (status(408, "Request timed out"), "answered 408"),
    "429": (status(429, "Rate limit reached"), "answered 429: Rate limit reached"),
    "500": (status(500, "The server had an error"), "answered 500"),
    "529": (status(529, {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}), "Overl"),
    "stall": (stalls, "did not answer in time"),
    "malformed event": (sends(b'data: {"choices": [{\n\n'), "no whole chat completion"),
    "malformed body": (sends(b'{"choices": ', "application/json"), "no whole chat completion"),
    "wrong types": (sends(b'data: {"choices": [{"delta": {"content": 5}}]}\n\n'), "no whole chat completion"),
    "web page": (sends(b"<html>Sign in</html>", "text/html"), "no whole chat completion"),
    "no end": (says("Half", finish=None), "no whole chat completion"),
    "error event": (sends(b'data: {"error": {"message": "out of memory"}}\n\n'), "out of memory"),
}


def ask(server, request=REQUEST, listener=ignore, **settings):
    with closing(open_model(ModelSettings(**{"base_url": server.url, "model": "m"} | settings), listener)) as model:
        return model.complete(request)


def patience(fault):
    return 3 if fault == "stall" else 60


def test_a_reply_is_streamed_and_counted():
    events = []
    with chat_server(says("H", "i")) as server:
        reply = ask(server, REQUEST.model_copy(update={"shots": (("Q", "A"),)}), events.append)
    assert (reply.text, reply.cut_off, reply.prompt_tokens, reply.output_tokens, reply.cost) == ("Hi", False, 10, 5, 0)
    assert events == [Streamed("coder", "H"), Streamed("coder", "i")]
    assert [message["content"] for message in server.bodies[0]["messages"]] == ["Be brief.", "Q", "A", "Hello"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried(fault):
    with chat_server(FAULTS[fault][0], says("Hi")) as server:
        assert ask(server, model_timeout=patience(fault)).text == "Hi"


@pytest.mark.parametrize("fault", FAULTS)
def test_a_lasting_fault_is_named_after_three_tries(fault):
    act, message = FAULTS[fault]
    with chat_server(act) as server, pytest.raises(ServiceError, match=message) as caught:
        ask(server, model_timeout=patience(fault))
    assert (len(server.bodies), caught.value.exit) == (3, 3)


def test_retry_after_is_honoured():
    with chat_server(status(429, "Slow down", wait="1.5"), says("Hi")) as server:
        start = time.monotonic()
        ask(server)
    assert time.monotonic() - start >= 1.5


def test_keep_alive_comments_do_not_hold_a_run_for_ever():
    with chat_server(keeps_alive) as server, pytest.raises(ServiceError, match="in time"):
        ask(server, model_timeout=1.5)


@pytest.mark.parametrize("code", [400, 401, 403])
def test_a_refused_key_is_neither_retried_nor_shown(code, monkeypatch):
    key = "k" * 6 + "7" * 6
    monkeypatch.setenv("FORGE_API_KEY", key)
    with (
        chat_server(status(code, f"Incorrect API key provided: {key}")) as server,
        pytest.raises(ServiceError) as caught,
    ):
        ask(server)
    assert server.keys == [key]
    assert key not in caught.value.message and caught.value.__cause__ is None
    assert "FORGE_API_KEY" in caught.value.help


def test_nothing_listening_names_the_address():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unlistening.getsockname()[1]}/v1"
        with pytest.raises(ServiceError, match=f"{url} cannot be reached"):
            open_model(ModelSettings(base_url=url, model="m"), ignore).complete(REQUEST)


@pytest.mark.parametrize("act", [says("Hi", finish="length"), says("Hi", finish="content_filter"), says(*"x" * 500)])
def test_a_reply_that_was_cut_or_runs_on_is_marked(act):
    with chat_server(act) as server:
        assert ask(server).cut_off


def test_thoughts_are_dropped_and_a_whole_body_is_read():
    body = {"choices": [{"message": {"content": "<think>Hm.</think>\nHi"}, "finish_reason": "stop"}]}
    with chat_server(sends(json.dumps(body).encode(), "application/json")) as server:
        assert ask(server).text == "Hi"


def test_refused_options_are_given_up_and_remembered():
    refusals = [status(400, "Unsupported parameter: 'max_tokens'"), status(400, "Unknown field grammar")]
    with chat_server(*refusals, says("Hi")) as server:
        model = open_model(ModelSettings(base_url=server.url, model="m"), ignore)
        assert [model.complete(REQUEST).text for _ in range(2)] == ["Hi", "Hi"]
    assert len(server.bodies) == 4
    assert server.bodies[3]["max_completion_tokens"] == 8 and not {"grammar", "max_tokens"} & set(server.bodies[3])


def test_a_prompt_that_is_too_long_is_not_sent_again():
    with (
        chat_server(status(400, "exceeds the available context size")) as server,
        pytest.raises(ServiceError) as caught,
    ):
        ask(server)
    assert len(server.bodies) == 1 and "longer context" in caught.value.help


def test_a_prompt_and_reply_that_overran_ollamas_context_are_an_error():
    answer = says("Hi", system_fingerprint="fp_ollama")
    too_long = status(400, {"error": "the input length exceeds the context length"})
    with chat_server(answer, status(200, {"done": True}), answer, too_long) as server:
        assert ask(server).text == "Hi"
        with pytest.raises(ServiceError, match="exceeds the context length"):
            ask(server)
    assert server.paths[:2] == ["/v1/chat/completions", "/api/chat"]
    assert server.bodies[1]["truncate"] is False
    assert server.bodies[1]["messages"] == [*server.bodies[0]["messages"], {"role": "assistant", "content": "Hi"}]


def test_the_only_model_is_taken_and_several_are_listed():
    with chat_server(says("Hi"), models=("one", "text-embedding-nomic-embed-text-v1.5")) as server:
        assert ask(server, model=None).model == "one"
    with chat_server(models=("one", "two")) as server, pytest.raises(UsageError) as caught:
        ask(server, model=None)
    assert "one, two" in caught.value.help


@pytest.mark.parametrize(
    ("name", "declines"),
    [("qwen2.5:1.5b", True), ("SmolLM2-360M", True), ("Qwen3-30B-A3B", False), ("opus[1m]", False)],
)
def test_a_small_model_declines_a_demanding_request(name, declines):
    with chat_server(says("Hi")) as server:
        assert ask(server, REQUEST.model_copy(update={"needs_large_model": True}), model=name).declined == declines
    assert len(server.bodies) == (not declines)
