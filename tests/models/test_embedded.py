"""The runtime that Forge starts itself, and the choice of its model."""

from contextlib import closing

import gguf
import httpx2
import numpy as np
import psutil
import pytest

from forge.core.errors import ServiceError
from forge.core.events import ignore
from forge.core.model_settings import ModelSettings
from forge.models import embedded, open_model
from forge.models.catalogue import GB, Machine, is_small, is_tiny, suitable
from forge.models.convert import RECIPES
from forge.models.dialect import WireRequest
from forge.models.endpoint import Endpoint
from forge.models.parallel import complete_all
from forge.models.protocol import Request
from forge.models.runtime import Runtime

TWO_CORES = Machine(24 * GB, 2)
HELLO = Request(role="coder", system="", prompt="Hello", max_tokens=16)
THINKS_BY_DEFAULT = """\
{%- for message in messages -%}{{- '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' -}}
{%- endfor -%}
{%- if add_generation_prompt -%}{{- '<|im_start|>assistant\\n<think>\\n' -}}
{%- if enable_thinking is defined and not enable_thinking -%}{{- '\\n</think>\\n' -}}{%- endif -%}
{%- endif -%}"""


@pytest.mark.parametrize(
    ("machine", "best"),
    [
        (Machine(3 * GB, 2), "smollm2-1.7b"),
        (TWO_CORES, "smollm3-3b"),
        (Machine(6 * GB, 8), "qwen3.5-4b"),
        (Machine(8 * GB, 2, gpu=True, gpu_memory=8 * GB), "qwen3.5-9b"),
        (Machine(8 * GB, 2, gpu=True, gpu_memory=24 * GB), "qwen3.8-27b"),
        (Machine(60 * GB, 16), "qwen3-coder-30b"),
        (Machine(60 * GB, 16, gpu=True, gpu_memory=3 * GB), "qwen3-coder-30b"),
    ],
)
def test_the_model_suits_the_machine(machine, best):
    assert (suitable(machine)[0].name, suitable(machine)[-1].name) == (best, "smollm2-1.7b")


def test_sizes_are_read_from_names():
    names = ["SmolLM2-360M", "smollm2-1.7b", "smollm3-3b", "qwen3.5-4b", "Qwen2.5-7B-1M", "opus[1m]", "client"]
    assert (list(filter(is_tiny, names)), list(filter(is_small, names))) == (names[:2], names[:3])


@pytest.mark.parametrize("preset", [None, "fast", "balanced", "premium"])
@pytest.mark.parametrize(("is_served", "chosen"), [(True, "smollm3-3b"), (False, "smollm2-1.7b")])
def test_a_tiny_model_on_disk_is_only_the_last_resort(preset, is_served, chosen, tmp_path, monkeypatch):
    def fetch(entry, _):
        if is_served or embedded.cached(entry):
            return tmp_path
        raise ServiceError("The hub refuses.")

    monkeypatch.setattr(embedded, "this_machine", lambda: TWO_CORES)
    monkeypatch.setattr(embedded, "cached", lambda entry: entry.name == "smollm2-1.7b")
    monkeypatch.setattr(embedded, "fetch", fetch)
    reply = open_model(ModelSettings(preset=preset), ignore).complete(
        HELLO.model_copy(update={"needs_large_model": True})
    )
    assert (reply.model, reply.declined) == (chosen, True)


def stand_in(folder, template=RECIPES["smollm3-3b"].chat_template):
    """A GGUF file with one layer of random weights and a token for each byte, for the real llama.cpp to load."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    tokens = [*map(chr, printable), *map(chr, range(256, 324)), "ab", "<|im_start|>", "<|im_end|>"]
    writer = gguf.GGUFWriter(folder / "stand-in.gguf", "llama")
    writer.add_context_length(32_768)
    writer.add_embedding_length(32)
    writer.add_feed_forward_length(32)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.NORMAL] * 257 + [gguf.TokenType.CONTROL] * 2)
    writer.add_token_merges(["a b"])
    writer.add_bos_token_id(257)
    writer.add_eos_token_id(258)
    writer.add_chat_template(template)
    squares = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    shapes = {"token_embd": (len(tokens), 32), "output_norm": 32, "blk.0.attn_norm": 32, "blk.0.ffn_norm": 32}
    for name, shape in (shapes | {f"blk.0.{each}": (32, 32) for each in squares}).items():
        writer.add_tensor(f"{name}.weight", np.random.default_rng(0).normal(size=shape).astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return folder / "stand-in.gguf"


@pytest.mark.parametrize("template", [RECIPES["smollm3-3b"].chat_template, THINKS_BY_DEFAULT], ids=["smollm3", "other"])
def test_llama_cpp_begins_each_reply_after_an_empty_thought(template, tmp_path):
    changes = [{}, {"grammar": 'root ::= "a"'}, {"json_schema": {"type": "object"}}, {"prefill": "def f("}]
    with closing(Runtime(stand_in(tmp_path, template), context=256)) as runtime:
        endpoint = Endpoint(runtime.address, "m", runtime.key, 60, embedded=True)
        for change in changes:
            wire = WireRequest(endpoint, "m", HELLO.model_copy(update=change), thinks=False, refused=frozenset())
            rendered = httpx2.post(
                f"{runtime.address}/apply-template",
                json={"messages": wire.messages(wire.prefill), **wire.options()},
                headers={"Authorization": f"Bearer {runtime.key}"},
                trust_env=False,
            )
            begun = rendered.json()["prompt"].rpartition("assistant\n")[2]
            assert begun == f"<think>\n\n</think>\n{wire.prefill}"


def test_on_a_gpu_short_requests_share_the_context_and_a_long_one_has_it_all(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "this_machine", lambda: Machine(GB, 2, gpu=True, gpu_memory=GB))
    short = [HELLO.model_copy(update={"grammar": f'root ::= "{word}"'}) for word in ("one", "two", "three", "four")]
    long = short[0].model_copy(update={"prompt": "x" * 1800})
    with closing(open_model(ModelSettings(model=str(stand_in(tmp_path)), model_context=2048), ignore)) as model:
        assert (model.slots(short[0]), model.slots(long.model_copy(update={"max_tokens": 200}))) == (4, 1)
        replies = complete_all(model, short, lambda *_: None)
        assert [reply.text for reply in replies] == ["one", "two", "three", "four"]
        assert model.complete(long).prompt_tokens > 1800
        with pytest.raises(ServiceError, match="context") as caught:
            model.complete(long.model_copy(update={"prompt": "x" * 2100}))
    assert "FORGE_MODEL_CONTEXT" in caught.value.help


def test_on_a_cpu_requests_go_one_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "this_machine", lambda: TWO_CORES)
    assert open_model(ModelSettings(model=str(stand_in(tmp_path))), ignore).slots(HELLO) == 1


def test_a_file_that_is_no_model_is_named_and_leaves_no_process(tmp_path):
    (tmp_path / "notes.gguf").write_text("Not a model.")
    before = psutil.Process().children()
    model = open_model(ModelSettings(model=str(tmp_path / "notes.gguf")), ignore)
    with pytest.raises(ServiceError, match=r"could not load .*notes\.gguf"):
        model.complete(Request(role="coder", system="", prompt="Hello"))
    assert psutil.Process().children() == before


@pytest.mark.model
def test_the_real_model_keeps_to_a_grammar_and_refuses_a_prompt_that_is_too_long():
    request = Request(role="coder", system="", prompt="Is 3 odd?", grammar='root ::= "quite" | "hardly"')
    with closing(open_model(ModelSettings(model="smollm3-3b"), ignore)) as model:
        assert model.complete(request).text in {"quite", "hardly"}
        with pytest.raises(ServiceError, match="context"):
            model.complete(request.model_copy(update={"prompt": "odd " * 9000}))


def test_the_runtime_wants_its_key_and_ends_with_its_parent(tmp_path):
    with closing(Runtime(stand_in(tmp_path), context=256)) as runtime:
        assert httpx2.post(f"{runtime.address}/tokenize", json={"content": "a"}, trust_env=False).status_code == 401
        runtime.process.stdin.close()
        assert runtime.process.wait(timeout=60) == 0
