"""GPUs, played by stand-ins for their tools, and their builds, by an index on loopback that the real uv reads."""

import os
import subprocess
import sys
import threading
import venv
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from types import SimpleNamespace

import pytest

from forge.core.errors import ServiceError
from forge.models import gpu_build, hardware, runtime
from forge.models.catalogue import GB

NVIDIA_SMI = """#!/bin/sh
case "$1" in
-L) echo "GPU 0: NVIDIA card (UUID: GPU-1)";;
--query-gpu=compute_cap) printf '{cards}\\n';;
*) echo "| NVIDIA-SMI 570.86   Driver Version: 570.86   CUDA Version: {cuda} |";;
esac
"""
ROCMINFO = """#!/bin/sh
printf '  Name:  Ryzen\\n  Uuid:  CPU-XX\\n  Marketing Name:  Ryzen\\n  Device Type:  CPU\\n'
printf '  Name:  {target}   \\n  Uuid:  GPU-1\\n  Marketing Name:  Radeon  \\n  Device Type:  GPU\\n'
printf '      Name:  amdgcn-amd-amdhsa--{target}\\n'
"""
VULKANINFO = """#!/bin/sh
printf 'GPU0:\\n\\tdeviceType = PHYSICAL_DEVICE_TYPE_DISCRETE_GPU\\n\\tdeviceName = Arc A770\\n'
printf 'GPU1:\\n\\tdeviceType = PHYSICAL_DEVICE_TYPE_CPU\\n\\tdeviceName = llvmpipe\\n'
"""
FINDS = """import enum
def get_device_info():
    return [{{"type": enum.Enum("Kind", "GGML_BACKEND_DEVICE_TYPE_{kind}")(1), "memory_free": {free}}}]
"""
LACKS_A_LIBRARY = "raise ImportError('libcudart.so.13: cannot open shared object file')"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Apple silicon is known without a tool")


@pytest.fixture
def found_by(tmp_path, monkeypatch):
    def found_by(tool, script):
        (tmp_path / tool).write_text(script)
        (tmp_path / tool).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        return [(gpu.name, *gpu.builds) for gpu in hardware.find_gpus()]

    return found_by


@pytest.mark.parametrize(
    ("cards", "cuda", "builds"),
    [
        ("8.9", "13.0", ["cu132", "cu128"]),
        ("8.9", "12.2", ["cu128"]),
        ("9.0", "13.2", ["cu132", "cu128"]),
        ("9.0", "13.0", ["cu128"]),
        ("7.0", "13.0", ["cu128"]),
        ("8.9\\n6.1", "13.0", ["cu128"]),
        ("8.0", "12.2", []),
        ("[N/A]", "13.0", []),
    ],
)
def test_a_cuda_build_must_suit_the_cards_and_the_driver(found_by, cards, cuda, builds):
    assert found_by("nvidia-smi", NVIDIA_SMI.format(cards=cards, cuda=cuda)) == [("NVIDIA card", *builds, "vulkan")]


@pytest.mark.parametrize(
    ("rocm", "target", "builds"),
    [
        ("6.4", "gfx1100", ["rocm-6.4.1"]),
        ("6.4", "gfx1201", []),
        ("7.2", "gfx1201", ["rocm-7.2.4"]),
        ("7.2", "gfx942", []),
    ],
)
def test_a_rocm_build_must_have_code_for_the_card(found_by, rocm, target, builds, tmp_path, monkeypatch):
    (tmp_path / "version").write_text(rocm)
    monkeypatch.setattr(hardware, "_ROCM_VERSION", tmp_path / "version")
    assert found_by("rocminfo", ROCMINFO.format(target=target)) == [("Radeon", *builds, "vulkan")]


def test_without_a_working_vendors_tool_vulkan_is_asked(found_by):
    assert found_by("nvidia-smi", "#!/bin/sh\necho 'no driver'; exit 9") == []
    assert found_by("vulkaninfo", VULKANINFO) == [("Arc A770", "vulkan")]


@pytest.mark.parametrize(
    ("system", "gpus", "counted"),
    [
        ("linux", [("GPU", 4), ("GPU", 8), ("IGPU", 30)], 12),
        ("linux", [("IGPU", 30)], 0),
        ("darwin", [("GPU", 30)], 5),
    ],
)
def test_memory_shared_with_the_cpu_is_not_counted_as_more(system, gpus, counted, monkeypatch):
    monkeypatch.setattr(runtime, "sys", SimpleNamespace(platform=system))
    monkeypatch.setattr(runtime, "usable_gpus", lambda: [(kind, free * GB // 10) for kind, free in gpus])
    monkeypatch.setattr(runtime.psutil, "virtual_memory", lambda: SimpleNamespace(available=5 * GB // 10))
    assert runtime.this_machine().gpu_memory == counted * GB // 10


def publish(index, code):
    name = f"xllamacpp-{version('xllamacpp')}"
    (index / "xllamacpp").mkdir(parents=True)
    with zipfile.ZipFile(index / "xllamacpp" / f"{name}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("xllamacpp.py", code)
        about = f"Metadata-Version: 2.1\nName: xllamacpp\nVersion: {version('xllamacpp')}\n"
        wheel.writestr(f"{name}.dist-info/METADATA", about)
        wheel.writestr(f"{name}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{name}.dist-info/RECORD", "xllamacpp.py,,\n")


@pytest.fixture
def indexes(tmp_path, monkeypatch):
    """Forge seems to run in an environment of its own, which has the CPU build."""
    venv.create(tmp_path / "env", symlinks=True)
    for name in [name for name in os.environ if name.startswith("UV_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "env/bin/python"))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(gpu_build, "_BUILDS", url)
        publish(tmp_path / "cpu", FINDS.format(kind="CPU", free=0))
        subprocess.run(gpu_build.install_command("cpu"), check=True, capture_output=True)
        yield url
        server.shutdown()


def test_the_first_build_that_works_is_installed_and_no_other_index_is_read(indexes, tmp_path, monkeypatch):
    publish(tmp_path / "cu132", LACKS_A_LIBRARY)
    publish(tmp_path / "cu128", FINDS.format(kind="GPU", free=128))
    publish(tmp_path / "other", FINDS.format(kind="GPU", free=1))
    (tmp_path / "pyproject.toml").write_text(f'[[tool.uv.index]]\nurl = "{indexes}/other"\n')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UV_EXTRA_INDEX_URL", f"{indexes}/other")
    gpu_build.install(hardware.Gpu("card", ("cu132", "cu128", "vulkan")))
    assert runtime.usable_gpus() == [["GPU", 128]]


def test_where_no_build_works_the_installed_one_stays(indexes, tmp_path):
    publish(tmp_path / "cu132", LACKS_A_LIBRARY)
    publish(tmp_path / "vulkan", FINDS.format(kind="CPU", free=0))
    with pytest.raises(ServiceError, match=r"(?s)stays.*libcudart.*cu128: It could not be installed.*finds no GPU"):
        gpu_build.install(hardware.Gpu("card", ("cu132", "cu128", "vulkan")))
    assert runtime.usable_gpus() == []
