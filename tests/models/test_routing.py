"""Providers, roles, presets and budgets. Every address is a mock on loopback."""

from contextlib import closing

import pytest

from forge.core.errors import BlockedError, UsageError
from forge.core.events import Notice, ignore
from forge.core.settings import load_settings
from forge.models import open_model, providers
from forge.models.budget import require_budget, total_cost
from forge.models.endpoint import endpoint_for
from forge.models.protocol import Reply, Request
from forge.models.providers import HOSTED, LOCAL, Provider
from forge.models.routing import routes
from support.chat import chat_server, says

CODE = Request(role="coder", system="", prompt="Hello", grammar='root ::= "Hi"')


@pytest.fixture(autouse=True)
def vendors_keys(monkeypatch):
    for name, provider in HOSTED.items():
        monkeypatch.setenv(provider.key_variable, f"for-{name}")


def ask(request=CODE, listener=ignore, **flags):
    with closing(open_model(load_settings(**flags), listener)) as model:
        return model.complete(request)


@pytest.mark.parametrize("name", HOSTED)
def test_a_hosted_provider_gets_its_own_key_and_has_prices(name):
    with chat_server(says("Hi")) as server:
        quick, strong = (ask(provider=name, base_url=server.url, preset=preset) for preset in ("fast", "premium"))
    assert set(server.keys) == {f"for-{name}"} and "grammar" not in server.bodies[0]
    assert [body["model"] for body in server.bodies] == [HOSTED[name].quick, HOSTED[name].strong]
    assert (quick.cost is None and not HOSTED[name].prices) or 0 < quick.cost <= strong.cost


@pytest.mark.parametrize("name", [*LOCAL, "openai-compatible", "llama.cpp"])
def test_no_vendors_key_goes_to_another_server(name):
    with chat_server(says("Hi")) as server:
        assert ask(provider=name, base_url=server.url, model="m").cost == 0
    assert server.keys == ["none"]


def test_a_vendors_key_goes_to_its_own_address_and_to_no_lookalike():
    def key(url):
        return endpoint_for("openai-compatible", "m", load_settings(base_url=url), is_main=True).key

    assert key(HOSTED["groq"].url) == "for-groq"
    assert key("https://api.groq.com.example/v1") == key("http://api.groq.com/openai/v1") == ""


def test_each_role_reaches_its_own_server_and_only_a_stuck_coder_escalates(monkeypatch):
    monkeypatch.setenv("FORGE_API_KEY", "for-main")
    events = []
    with chat_server(says("Hi")) as main, chat_server(says("Hi")) as other:
        monkeypatch.setitem(providers.LOCAL, "vllm", Provider(other.url))
        flags = {"base_url": main.url, "model": "usual", "model_routing": ["escalation=vllm/org/strong"]}
        assert ask(**flags).model == "usual"
        assert ask(CODE.model_copy(update={"stuck": True}), events.append, **flags).model == "org/strong"
        assert ask(CODE.model_copy(update={"stuck": True}), base_url=main.url, model="usual").model == "usual"
    assert (main.keys, other.keys) == (["for-main"] * 2, ["none"])
    assert Notice("The coder is stuck. Asking vllm/org/strong.") in events


def test_keys_in_the_environment_and_presets_never_choose_a_remote_provider():
    for preset in (None, "fast", "balanced", "premium"):
        assert {route.provider for route in routes(load_settings(preset=preset)).values()} == {"embedded"}


def test_routing_may_be_a_table_and_overrides_a_preset(forge_home):
    (forge_home / "config.yaml").write_text("provider: groq\nmodel-routing:\n  coder: ollama/qwen3:8b\n")
    assert {role: str(route) for role, route in routes(load_settings()).items()} == {
        "interviewer": "groq/openai/gpt-oss-120b",
        "coder": "ollama/qwen3:8b",
        "escalation": "groq/openai/gpt-oss-120b",
    }


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"provider": "olama"}, "no provider `olama`"),
        ({"model_routing": ["coder"]}, "not ROLE=PROVIDER/MODEL"),
        ({"model_routing": ["tester=ollama/m"]}, "no role `tester`"),
        ({"provider": "ollama", "preset": "fast"}, "A preset picks"),
        ({"provider": "openai", "model": "m", "preset": "fast"}, "A preset picks"),
        ({"provider": "openai-compatible"}, "needs a base URL"),
        ({"provider": "embedded", "base_url": "http://127.0.0.1"}, "takes no base URL"),
        ({"provider": "xai"}, "XAI_API_KEY is not set"),
        ({"base_url": "localhost:8080"}, "starts with http"),
        ({"base_url": "http://me:" + "hunter@127.0.0.1/v1"}, "no password"),
        ({"api_key_variable": "sk-hunter"}, "name of a variable"),
        ({"model": "no-such-model"}, "neither a file nor a model"),
    ],
)
def test_wrong_settings_are_refused_before_anything_is_contacted(flags, message, monkeypatch):
    monkeypatch.delenv("XAI_API_KEY")
    with pytest.raises(UsageError, match=message) as caught:
        open_model(load_settings(**flags), ignore)
    assert "hunter" not in caught.value.message


PAID = Reply(text="", model="m", prompt_tokens=70, output_tokens=30, cost=0.25)
DECLINED = Reply(text="", model="m", declined=True)


@pytest.mark.parametrize("budget", [{"max_calls": 2}, {"max_tokens": 200}, {"max_cost": 0.5}])
def test_a_budget_allows_calls_until_it_is_spent(budget):
    settings = load_settings(**budget)
    require_budget(settings, [DECLINED, PAID])
    with pytest.raises(BlockedError, match="budget"):
        require_budget(settings, [DECLINED, PAID, PAID])


@pytest.mark.parametrize("budget", [{"max_tokens": 200}, {"max_cost": 5}])
def test_a_budget_that_cannot_be_counted_is_not_passed_as_kept(budget):
    uncounted = Reply(text="", model="m")
    with pytest.raises(UsageError, match="cannot be kept"):
        require_budget(load_settings(**budget), [uncounted])
    assert (total_cost([PAID, uncounted]), total_cost([PAID, DECLINED])) == (None, 0.25)


def test_a_request_for_a_large_model_is_stored_as_released():
    stored = Request(role="coder", system="", prompt="", needs_large_model=True).model_dump()
    assert stored["demanding"] and "needs_large_model" not in stored
    assert Request.model_validate(stored).needs_large_model
