"""Other processes that find an operation's inputs. Threads would gain little, as half of the work is in Python.

A worker reads the rules and then the names of operations, and answers each name. Every line is JSON.
"""

import json
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from subprocess import DEVNULL, PIPE
from threading import Thread
from typing import Any

from .load import load
from .solver import witnesses
from .values import to_json


@contextmanager
def workers(count: int, text: str, due: deque[str], take: Callable[[str, Any], None]) -> Iterator[None]:
    """They take names from `due`, and give each with its `witnesses` as JSON. What fails there is left undone."""
    argv, threads = [sys.executable, "-P", "-m", __name__], []
    with ExitStack() as stack:
        for _ in range(count):
            process = subprocess.Popen(argv, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, encoding="ascii", bufsize=1)
            threads.append(Thread(target=_feed, args=(process, text, due, take), daemon=True))
            threads[-1].start()
            stack.callback(process.kill)
        yield
        for thread in threads:
            thread.join()


def _feed(process: Any, text: str, due: deque[str], take: Callable[[str, Any], None]) -> None:
    with suppress(IndexError, OSError, ValueError), process:
        print(json.dumps(text), file=process.stdin)
        process.stdout.readline()
        while name := due.popleft():
            print(json.dumps(name), file=process.stdin)
            take(name, json.loads(process.stdout.readline()))


def _serve() -> None:
    module = load(json.loads(input()))
    print(flush=True)
    for line in sys.stdin:
        print(json.dumps(to_json(witnesses(module, module.operation(json.loads(line))))), flush=True)


if __name__ == "__main__":
    _serve()
