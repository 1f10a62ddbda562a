"""Turns SmolLM's safetensors into a GGUF file, without PyTorch."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

_Quantisation = gguf.GGMLQuantizationType
_CHATML = """\
{%- for message in messages -%}
{{- '<|im_start|>' + message.role + '\\n' -}}
{%- if message.role == 'assistant' -%}{{- '<think>\\n\\n</think>\\n' -}}{%- endif -%}
{{- message.content + '<|im_end|>\\n' -}}
{%- endfor -%}
{%- if add_generation_prompt -%}{{- '<|im_start|>assistant\\n<think>\\n\\n</think>\\n' -}}{%- endif -%}"""
"""SmolLM3's turns with an empty thought. Its own template adds today's date, which would change replies by the day."""

Weights = NDArray[np.uint16]
"""The bits of bfloat16 numbers, for which NumPy has no type."""


@dataclass(frozen=True)
class Recipe:
    architecture: gguf.MODEL_ARCH
    pre_tokenizer: str
    quantisation: _Quantisation
    shards: tuple[str, ...]
    chat_template: str | None = None
    """None keeps the model's own."""

    @property
    def files(self) -> tuple[str, ...]:
        return ("config.json", "tokenizer.json", "tokenizer_config.json", *self.shards)


RECIPES = {
    "smollm2-1.7b": Recipe(gguf.MODEL_ARCH.LLAMA, "smollm", _Quantisation.Q8_0, ("model.safetensors",)),
    "smollm3-3b": Recipe(
        gguf.MODEL_ARCH.SMOLLM3,
        "smaug-bpe",
        _Quantisation.Q4_0,
        ("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"),
        _CHATML,
    ),
}
"""By the name in the catalogue."""


def convert(recipe: Recipe, source: Path, target: Path, advance: Callable[[int, int], None]) -> None:
    """Writes one tensor at a time, so the model is never in memory whole."""
    config = _read(source / "config.json")
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[recipe.architecture])
    _describe_model(writer, recipe, config)
    _describe_tokenizer(writer, recipe, source, config)
    names = gguf.get_tensor_name_map(recipe.architecture, config["num_hidden_layers"])
    tensors = {name: weights for shard in recipe.shards for name, weights in _tensors(source / shard, names)}
    for name, weights in tensors.items():
        kind = _kind(recipe, name, weights)
        size = int(np.prod(gguf.quant_shape_to_byte_shape(weights.shape, kind)))
        writer.add_tensor_info(name, weights.shape, np.dtype(np.float32), size, raw_dtype=kind)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        with ThreadPoolExecutor(4) as pool:
            for done, (name, weights) in enumerate(tensors.items(), 1):
                kind = _kind(recipe, name, weights)
                writer.write_tensor_data(_quantise_tensor(_in_llama_order(name, weights, config), kind, pool))
                advance(done, len(tensors))
    finally:
        writer.close()


def _read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())


def _describe_model(writer: gguf.GGUFWriter, recipe: Recipe, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{recipe.quantisation.name}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _describe_tokenizer(writer: gguf.GGUFWriter, recipe: Recipe, source: Path, config: dict[str, Any]) -> None:
    tokenizer = _read(source / "tokenizer.json")
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids: dict[str, int] = tokenizer["model"]["vocab"] | added
    tokens = sorted(ids, key=ids.__getitem__)
    kinds = {
        token["content"]: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        for token in tokenizer["added_tokens"]
    }
    merges = [merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["model"]["merges"]]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(recipe.pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges(merges)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(recipe.chat_template or _read(source / "tokenizer_config.json")["chat_template"])


def _tensors(path: Path, names: gguf.TensorNameMap) -> Iterator[tuple[str, Weights]]:
    """A safetensors file is the length of a JSON index, the index, and the data."""
    content = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    index = json.loads(content[8:start].tobytes())
    index.pop("__metadata__", None)
    for original, tensor in index.items():
        name = names.get_name(original, try_suffixes=(".weight",))
        if name is None or tensor["dtype"] != "BF16":
            raise ValueError(f"{original} is not a bfloat16 tensor of a Llama model")
        first, last = tensor["data_offsets"]
        yield name, np.asarray(content[start + first : start + last]).view(np.uint16).reshape(tensor["shape"])


def _in_llama_order(name: str, weights: Weights, config: dict[str, Any]) -> Weights:
    """Transformers rotates the two halves of each head against each other, llama.cpp neighbouring rows."""
    counts = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    heads = counts.get(name.split(".")[-2])
    if heads is None:
        return weights
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _kind(recipe: Recipe, name: str, weights: Weights) -> _Quantisation:
    """The embeddings are the output layer too, where rounding does most harm."""
    if weights.ndim == 1:
        return _Quantisation.F32
    return _Quantisation.Q8_0 if name == "token_embd.weight" else recipe.quantisation


def _quantise_tensor(weights: Weights, kind: _Quantisation, pool: ThreadPoolExecutor) -> NDArray[Any]:
    def quantise(rows: Weights) -> NDArray[Any]:
        return gguf.quantize((rows.astype(np.uint32) << 16).view(np.float32), kind)

    return np.concatenate(list(pool.map(quantise, np.array_split(weights, 16))))
