"""The models that the embedded runtime can fetch, and which of them suit a machine."""

import re
from dataclasses import dataclass

GB = 10**9
_SIZE_IN_NAME = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([bm])(?![a-z\d])")
_SMALL_BELOW_BILLIONS = 3.5


@dataclass(frozen=True)
class Machine:
    memory: int
    """Free bytes where the weights would go: on the GPUs if there are any."""
    cores: int
    gpu: bool


@dataclass(frozen=True)
class Entry:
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
        return self.memory <= machine.memory and (machine.gpu or self.cores <= machine.cores)


# Best first. None of them reasons at length before it answers, and all are under Apache-2.0.
CATALOGUE = (
    Entry(
        "qwen3-coder-30b",
        "unsloth/Qwen3-Coder-30B-A3B-Instruct-GGUF",
        "Qwen3-Coder-30B-A3B-Instruct-Q4_K_M.gguf",
        memory=22 * GB,
        cores=8,
    ),
    Entry(
        "qwen2.5-coder-7b",
        "Qwen/Qwen2.5-Coder-7B-Instruct-GGUF",
        "qwen2.5-coder-7b-instruct-q4_k_m.gguf",
        memory=7 * GB,
        cores=8,
    ),
    Entry(
        "qwen3-4b",
        "unsloth/Qwen3-4B-Instruct-2507-GGUF",
        "Qwen3-4B-Instruct-2507-Q4_K_M.gguf",
        memory=5 * GB,
        cores=4,
        context=8192,
    ),
    Entry("smollm3-3b", "HuggingFaceTB/SmolLM3-3B", None, memory=4 * GB, cores=1, context=8192),
    Entry("smollm2-1.7b", "HuggingFaceTB/SmolLM2-1.7B-Instruct", None, memory=3 * GB, cores=1, context=4096),
)


def find_entry(name: str) -> Entry | None:
    return next((entry for entry in CATALOGUE if name.lower() in {entry.name, entry.repository.lower()}), None)


def suitable(machine: Machine) -> list[Entry]:
    """Best first. The smallest is always among them."""
    return [entry for entry in CATALOGUE if entry.suits(machine) or entry is CATALOGUE[-1]]


def is_small(name: str) -> bool:
    """Whether a model's name gives it a size, such as `1.7B` or `360M`, too small to write a whole rules file."""
    sizes = [float(size) / (1000 if unit == "m" else 1) for size, unit in _SIZE_IN_NAME.findall(name.lower())]
    return bool(sizes) and max(sizes) < _SMALL_BELOW_BILLIONS
