"""The models that the embedded runtime can fetch, and which of them suit a machine."""

import math
import re
from dataclasses import dataclass

GB = 10**9
_SIZE_IN_NAME = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([bm])(?![a-z\d])")
_SMALL_BELOW_BILLIONS = 3.5
_TINY_BELOW_BILLIONS = 2.5
_LONGEST_CONTEXT_IN_MILLIONS = 12


@dataclass(frozen=True)
class Machine:
    memory: int
    """Free bytes of RAM."""
    cores: int
    gpu: bool = False
    """Whether the installed runtime uses one."""
    gpu_memory: int = 0
    """Free bytes that a GPU reads faster than the CPU would."""


@dataclass(frozen=True)
class ModelEntry:
    name: str
    repository: str
    file: str | None
    """None where the weights come as safetensors and are converted."""
    memory: int
    """Bytes for the weights and a full context."""
    cores: int
    """The fewest CPU cores on which it answers at a usable speed without a GPU."""
    context: int = 16_384

    def suits(self, machine: Machine) -> bool:
        """What the GPUs have no room for stays in RAM, so a GPU never rules a model out."""
        return self.memory <= machine.gpu_memory or (self.memory <= machine.memory and self.cores <= machine.cores)


# Best first. Each can answer without thinking, and all are under Apache-2.0.
CATALOGUE = (
    ModelEntry(
        "qwen3.8-27b",
        "unsloth/Qwen3.8-27B-GGUF",
        "Qwen3.8-27B-UD-Q4_K_M.gguf",
        memory=21 * GB,
        cores=32,
        context=32_768,
    ),
    ModelEntry(
        "qwen3-coder-30b",
        "unsloth/Qwen3-Coder-30B-A3B-Instruct-GGUF",
        "Qwen3-Coder-30B-A3B-Instruct-Q4_K_M.gguf",
        memory=22 * GB,
        cores=8,
    ),
    ModelEntry("qwen3.5-9b", "unsloth/Qwen3.5-9B-GGUF", "Qwen3.5-9B-Q4_K_M.gguf", memory=7 * GB, cores=8),
    ModelEntry(
        "qwen2.5-coder-7b",
        "Qwen/Qwen2.5-Coder-7B-Instruct-GGUF",
        "qwen2.5-coder-7b-instruct-q4_k_m.gguf",
        memory=7 * GB,
        cores=8,
    ),
    ModelEntry("qwen3.5-4b", "unsloth/Qwen3.5-4B-GGUF", "Qwen3.5-4B-Q4_K_M.gguf", memory=4 * GB, cores=4),
    ModelEntry(
        "qwen3-4b", "unsloth/Qwen3-4B-Instruct-2507-GGUF", "Qwen3-4B-Instruct-2507-Q4_K_M.gguf", memory=6 * GB, cores=4
    ),
    ModelEntry("smollm3-3b", "HuggingFaceTB/SmolLM3-3B", None, memory=4 * GB, cores=1, context=8192),
    ModelEntry("smollm2-1.7b", "HuggingFaceTB/SmolLM2-1.7B-Instruct", None, memory=3 * GB, cores=1, context=4096),
)


def find_entry(name: str) -> ModelEntry | None:
    return next((entry for entry in CATALOGUE if name.lower() in {entry.name, entry.repository.lower()}), None)


def suitable(machine: Machine) -> list[ModelEntry]:
    """The models that suit a machine, best first. The smallest is always among them."""
    return [entry for entry in CATALOGUE if entry.suits(machine) or entry is CATALOGUE[-1]]


def is_small(name: str) -> bool:
    """Whether a model's name gives it a size, such as `1.7B` or `360M`, too small to write a whole rules file."""
    return _billions(name) < _SMALL_BELOW_BILLIONS


def is_tiny(name: str) -> bool:
    """Whether its name gives it a size at which drafts that agree are no likelier to be right."""
    return _billions(name) < _TINY_BELOW_BILLIONS


def _billions(name: str) -> float:
    """Infinite where the name gives no size. `1m` in a name is the length of a context."""
    sizes = [
        float(size) if unit == "b" else float(size) / 1000
        for size, unit in _SIZE_IN_NAME.findall(name.lower())
        if unit == "b" or float(size) > _LONGEST_CONTEXT_IN_MILLIONS
    ]
    return max(sizes, default=math.inf)
