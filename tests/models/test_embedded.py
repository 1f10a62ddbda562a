"""The runtime that Forge starts itself, and the choice of its model."""

import sys
from contextlib import closing

import httpx2
import psutil
import pytest

from forge.core.errors import ServiceError
from forge.core.events import ignore
from forge.core.model_settings import ModelSettings
from forge.models import hardware, open_model
from forge.models.catalogue import CATALOGUE, GB, Machine, suitable
from forge.models.protocol import Request
from forge.models.runtime import Runtime
from forge.models.weights import fetch

NVIDIA_SMI = """#!/bin/sh
if [ "$1" = -L ]; then echo "GPU 0: NVIDIA L4 (UUID: GPU-1)"
else echo "| NVIDIA-SMI 570.86   Driver Version: 570.86   CUDA Version: {cuda} |"; fi
"""
VULKANINFO = """#!/bin/sh
printf 'GPU0:\\n\\tdeviceType = PHYSICAL_DEVICE_TYPE_DISCRETE_GPU\\n\\tdeviceName = Arc A770\\n'
printf 'GPU1:\\n\\tdeviceType = PHYSICAL_DEVICE_TYPE_CPU\\n\\tdeviceName = llvmpipe\\n'
"""


@pytest.mark.parametrize(
    ("machine", "best"),
    [
        (Machine(1 * GB, 1, gpu=False), "smollm2-1.7b"),
        (Machine(24 * GB, 2, gpu=False), "smollm2-1.7b"),
        (Machine(6 * GB, 8, gpu=False), "qwen3-4b"),
        (Machine(8 * GB, 2, gpu=True), "qwen2.5-coder-7b"),
        (Machine(24 * GB, 2, gpu=True), "qwen3-coder-30b"),
    ],
)
def test_the_model_suits_the_machine(machine, best):
    assert (suitable(machine)[0].name, suitable(machine)[-1].name) == (best, "smollm2-1.7b")


@pytest.mark.skipif(sys.platform != "linux", reason="Apple silicon is known without a tool")
@pytest.mark.parametrize(
    ("tool", "script", "found"),
    [
        ("nvidia-smi", NVIDIA_SMI.format(cuda="13.0"), [("NVIDIA L4", "cu132")]),
        ("nvidia-smi", NVIDIA_SMI.format(cuda="12.8"), [("NVIDIA L4", "cu128")]),
        ("nvidia-smi", "#!/bin/sh\necho 'no driver'; exit 9", []),
        ("vulkaninfo", VULKANINFO, [("Arc A770", "vulkan")]),
    ],
)
def test_a_gpu_is_matched_with_a_build(tool, script, found, tmp_path, monkeypatch):
    (tmp_path / tool).write_text(script)
    (tmp_path / tool).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    gpus = hardware.find_gpus()
    assert [(gpu.name, gpu.build) for gpu in gpus] == found
    assert all(hardware.install_command(gpu)[-2].endswith(f"/{gpu.build}") for gpu in gpus)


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
    with closing(open_model(ModelSettings(model="smollm2-1.7b"), ignore)) as model:
        assert model.complete(request).text in {"quite", "hardly"}
        with pytest.raises(ServiceError, match="context"):
            model.complete(request.model_copy(update={"prompt": "odd " * 5000}))


@pytest.mark.model
def test_the_runtime_wants_its_key_and_ends_with_its_parent():
    with closing(Runtime(fetch(CATALOGUE[-1], ignore), context=256)) as runtime:
        assert httpx2.post(f"{runtime.address}/tokenize", json={"content": "a"}, trust_env=False).status_code == 401
        runtime.process.stdin.close()
        assert runtime.process.wait(timeout=60) == 0
