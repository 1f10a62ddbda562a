"""`python -m PACKAGE TASK JOB RESULT`"""

import json
import os
import sys
from importlib import import_module
from pathlib import Path

if __name__ == "__main__":
    task, job, result = sys.argv[1:]
    answer = import_module(f"{__package__}.{task}").run(json.loads(Path(job).read_bytes()))
    Path(result).write_text(json.dumps(answer))
    sys.stdout.flush()
    os._exit(0)  # A thread that the project left running must not keep the task alive.
