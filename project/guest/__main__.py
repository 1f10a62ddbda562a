"""`python -m PACKAGE STEP JOB RESULTS`, where STEP is the name of a module with a function `run`."""

import json
import os
import sys
from importlib import import_module
from pathlib import Path


def main(step: str, job: str, results: str) -> None:
    with Path(results).open("w", encoding="utf-8", buffering=1) as lines:
        import_module(step).run(
            json.loads(Path(job).read_bytes()), lambda record: print(json.dumps(record), file=lines)
        )
        print("null", file=lines)
    # A thread that the project left running must not keep the step alive.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
