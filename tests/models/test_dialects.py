"""How servers and services differ, each played by a mock on loopback as its documents or its users describe it."""

import json
from contextlib import closing, contextmanager

import pytest

from forge.apps.chat.actions import Action
from forge.core.errors import ServiceError
from forge.core.events import Notice, ignore
from forge.core.model_settings import ModelSettings
from forge.models import open_model
from forge.models.protocol import Request
from forge.models.providers import HOSTED
from support.chat import chat_server, says, sends, status

PLAIN = Request(role="coder", system="Be brief.", prompt="Hello", max_tokens=48)
SCHEMA = {"type": "object", "properties": {"verdict": {"type": "string"}}}
SHAPED = PLAIN.model_copy(update={"json_schema": SCHEMA})
CODE = PLAIN.model_copy(update={"prefill": "```python\ndef f(x):\n", "stop": ("\n```\n",)})
RULES = PLAIN.model_copy(update={"prefill": "def f(", "stop": ("\n\n",)})
FUNCTION = "```python\ndef f(x):\n    return x"


@contextmanager
def serving(*acts, provider=None, listener=ignore):
    with chat_server(*acts) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("FORGE_API_KEY", "for-the-mock")
        settings = ModelSettings(provider=provider, base_url=server.url, model=None if provider else "m")
        with closing(open_model(settings, listener)) as model:
            yield model, server.bodies


def streams(*deltas, finish="stop", **usage):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    chunks.append({"choices": [{"delta": {}, "finish_reason": finish}], "usage": usage})
    return sends("".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks).encode())


def unless(is_refused, refusal):
    return lambda handler: (refusal if is_refused(handler.chat.bodies[-1]) else says("Hi"))(handler)


@pytest.mark.parametrize("provider", [None, *HOSTED])
def test_the_schema_is_shown_to_the_model(provider):
    with serving(says("{}"), provider=provider) as (model, bodies):
        model.complete(SHAPED)
    system, user = (message["content"] for message in bodies[0]["messages"])
    assert (system.splitlines()[0], json.loads(system.splitlines()[-1]), user) == ("Be brief.", SCHEMA, "Hello")
    assert ("response_format" in bodies[0]) == (provider not in {"anthropic", "deepseek", "groq"})


def test_a_service_is_sent_only_a_schema_for_an_object():
    with serving(says("{}"), provider="openai") as (model, bodies):
        model.complete(PLAIN.model_copy(update={"json_schema": Action.model_json_schema()}))
    assert "response_format" not in bodies[0] and "checks_pass" in bodies[0]["messages"][0]["content"]


def test_one_refused_schema_does_not_cost_the_others():
    other = PLAIN.model_copy(update={"json_schema": {"type": "object"}})
    with serving(status(400, "Invalid schema for response_format 'reply'"), says("{}")) as (model, bodies):
        for request in (SHAPED, SHAPED, other):
            model.complete(request)
    assert ["response_format" in body for body in bodies] == [True, False, False, True]


def test_a_local_server_is_told_not_to_think_and_may_refuse_that():
    with serving(status(400, '"m" does not support thinking'), says("Hi")) as (model, bodies):
        assert model.complete(PLAIN).text == "Hi"
    assert [body.get("reasoning_effort") for body in bodies] == ["none", None]
    assert [body["chat_template_kwargs"] for body in bodies] == [{"enable_thinking": False}] * 2


@pytest.mark.parametrize(
    "thought", [{"reasoning": "Hm"}, {"reasoning_content": "Hm"}, {"content": "<think>Hm"}, {"content": ""}]
)
def test_a_model_that_thinks_all_the_same_gets_room_from_then_on(thought):
    lost = streams(thought, finish="length", prompt_tokens=10, completion_tokens=48)
    with serving(lost, says("Hi")) as (model, bodies):
        first, second = model.complete(PLAIN), model.complete(PLAIN)
    assert [body["max_tokens"] for body in bodies] == [48, 8240, 8240]
    assert (first.text, first.cut_off, first.output_tokens, second.output_tokens) == ("Hi", False, 53, 5)


@pytest.mark.parametrize("said", ["<think>\n\n</think>\nHi", "\n"])
def test_an_empty_thought_or_a_blank_reply_earns_no_room(said):
    with serving(says(said, finish="length")) as (model, bodies):
        assert model.complete(PLAIN).cut_off
    assert len(bodies) == 1


@pytest.mark.parametrize(
    ("request_", "said", "kept"),
    [
        (CODE, f"<think>Try\n```\nx\n```\n</think>\n{FUNCTION}\n```\nThis works", FUNCTION),
        (CODE, f"Try\n```\nx\n```\n</think>\n{FUNCTION}\n```\nThis works", FUNCTION),
        (CODE, "```python\ndef f(x: int):\n    pass\n```\nSo", "```python\ndef f(x: int):\n    pass"),
        (RULES, "Sure.\n\ndef f(x):\nIF x THEN 1\n\nIF only", "Sure.\n\ndef f(x):\nIF x THEN 1"),
        (PLAIN.model_copy(update={"stop": ("\n", ".")}), "\nYes. It\nis", "\nYes"),
    ],
)
def test_stop_strings_are_applied_to_the_answer_and_not_sent(request_, said, kept):
    with serving(says(said, finish="length")) as (model, bodies):
        reply = model.complete(request_)
    assert (reply.text, reply.cut_off, "stop" in bodies[0]) == (kept, False, False)


@pytest.mark.parametrize("said", ["Here:\n```\ndef f(x):\n    return x\n```\n", "A tag:\n<think>\n</think>\nEnd"])
def test_neither_an_opening_fence_nor_a_quoted_thought_cuts_a_reply(said):
    with serving(says(said)) as (model, _):
        assert model.complete(CODE).text == said


@pytest.mark.parametrize("body", [[{"error": {"message": 'Unknown name "seed"'}}], {"error": "No argument: seed"}])
def test_a_refusal_is_read_in_whatever_shape_it_comes(body):
    with serving(status(400, body), says("Hi"), provider="xai") as (model, bodies):
        model.complete(SHAPED)
    assert set(bodies[0]) - set(bodies[1]) == {"seed"}


@pytest.mark.parametrize("body", [[{"error": {"message": "API key not valid."}}], {"error": "Incorrect API key"}])
def test_a_wrong_key_is_known_in_whatever_shape_it_comes(body):
    with serving(status(400, body), provider="gemini") as (model, bodies), pytest.raises(ServiceError) as caught:
        model.complete(PLAIN)
    assert (len(bodies), caught.value.help) == (1, "Put a valid key in FORGE_API_KEY.")


def test_of_the_options_left_out_on_a_guess_only_the_culprit_stays_out():
    with serving(unless(lambda body: "temperature" in body, status(400, "No.")), provider="xai") as (model, bodies):
        model.complete(SHAPED)
        model.complete(SHAPED)
    assert set(bodies[0]) - set(bodies[-1]) == {"temperature"}
    assert all("stream_options" in body for body in bodies)


@pytest.mark.parametrize(
    "refusal",
    [
        status(413, "Request too large on tokens per minute (TPM): Limit 8000, Requested 8260"),
        status(400, "'max_tokens' is too large. This model's maximum context length is 8192 tokens"),
    ],
)
def test_a_limit_that_is_counted_in_advance_is_lowered(refusal):
    with serving(unless(lambda body: body["max_tokens"] > 7000, refusal), provider="groq") as (model, bodies):
        assert model.complete(PLAIN).text == "Hi"
    assert [body["max_tokens"] for body in bodies] == [8240, 4120]


def test_a_prompt_past_the_plans_allowance_is_named():
    with serving(status(413, "Too large"), provider="groq") as (model, bodies), pytest.raises(ServiceError) as caught:
        model.complete(PLAIN)
    assert bodies[-1]["max_tokens"] == 257 and "your plan" in caught.value.help


def test_reasoning_that_is_counted_apart_is_paid_for():
    apart = streams({"content": "Hi"}, prompt_tokens=10, completion_tokens=100, total_tokens=3110)
    with serving(apart, says("Hi", usage=(10, 3100)), provider="xai") as (model, _):
        assert model.complete(PLAIN) == model.complete(PLAIN)


def test_openai_is_sent_neither_of_the_options_that_it_has_withdrawn():
    with serving(says("Hi"), provider="openai") as (model, bodies):
        model.complete(CODE)
    assert bodies[0]["max_completion_tokens"] == 8240 and not {"max_tokens", "stop"} & set(bodies[0])


@pytest.mark.parametrize(
    ("finish", "is_cut"), [("insufficient_system_resource", True), ("abort", True), ("end_turn", False), ("eos", False)]
)
def test_only_a_natural_end_makes_a_reply_whole(finish, is_cut):
    with serving(says("Hi", finish=finish)) as (model, _):
        assert model.complete(PLAIN).cut_off == is_cut


def test_a_reply_that_filled_the_context_says_how_to_get_more():
    events = []
    with serving(says("Hi", finish="length"), listener=events.append) as (model, _):
        assert model.complete(PLAIN).cut_off
    assert ["longer context" in event.text for event in events if isinstance(event, Notice)] == [True]
