"""Run the worker that the first argument names: a JSON request on stdin, a JSON reply on stdout."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from types import ModuleType


def main() -> None:
    # Forge is not installed in every Python that runs this, and `gates/__init__.py` would import all of it.
    # The folder above is not shown in the sandbox, so nothing can be looked up in it.
    gates = Path(__file__).parents[1]
    for name, folder in (("forge", gates.parent), ("forge.gates", gates), ("forge.core", gates.parent / "core")):
        package = sys.modules[name] = ModuleType(name)
        package.__path__ = [str(folder)]
    request = json.load(sys.stdin.buffer)
    sys.path.extend(request["libraries"])
    worker = import_module(f"forge.gates.workers.{sys.argv[1]}")

    # The tools recurse once for each term of an expression, and generated code has long ones.
    sys.setrecursionlimit(20_000)
    threading.stack_size(256 << 20)
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(worker.analyse, request).result()
    json.dump(asdict(reply), sys.stdout)


if __name__ == "__main__":
    main()
