"""The process that hosts llama.cpp, run as a script.

It reads its options as one line of JSON, prints its address, and lives until its standard input closes. The system
closes that pipe however Forge ends, so not even kill -9 leaves a model in memory. With the argument `gpus` it only
prints the kind and the free memory of each GPU that it can use.
"""

import json
import os
import sys
import threading
from importlib import import_module
from typing import Any


def _exit_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


def _serve(options: dict[str, Any]) -> Any:
    llama = import_module("xllamacpp")  # A binary without type stubs.
    params = llama.CommonParams()
    params.model.path = options["path"]
    params.n_ctx = options["context"]
    params.n_parallel = options["slots"]
    params.kv_unified = options["slots"] > 1  # The slots share the context, so that one alone can have all of it.
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = options["threads"]
    params.n_gpu_layers = -1  # Every layer that the GPUs have room for.
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [options["key"]]
    params.ui = params.endpoint_slots = params.warmup = False
    params.cache_ram_mib = 1024  # Keeps the prefixes of several prompts while another one is in use.
    params.speculative.types = [llama.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    return llama.Server(params)


def _gpus() -> list[tuple[str, int]]:
    devices = import_module("xllamacpp").get_device_info()
    kinds = [(device["type"].name.rpartition("_")[2], device["memory_free"]) for device in devices]
    return [(kind, free) for kind, free in kinds if kind in {"GPU", "IGPU"}]


def main() -> None:
    # llama.cpp logs to standard output too, which must carry the answer alone.
    parent = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    if sys.argv[1:] == ["gpus"]:
        print(json.dumps(_gpus()), file=parent, flush=True)
        return
    options = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=_exit_with_parent, daemon=True)
    watcher.start()
    server = _serve(options)
    print(server.listening_address, file=parent, flush=True)
    watcher.join()


if __name__ == "__main__":
    main()
