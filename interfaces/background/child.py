"""Reads one request from stdin, and writes events and then a result or an error, one JSON object a line."""

import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...core.errors import Exit, ForgeError
from ...core.events import Listener

_GRACE = 15
"""Seconds to clean up after a cancel. A run's journal and the sandbox both survive a kill."""


def _advance(listener: Listener, run: str) -> None:
    from ...compiler import Run
    from .cancelling import watch_for_cancel

    with Run(run) as opened, watch_for_cancel(opened, signal.SIGINT):
        opened.advance(listener)


def _chat(listener: Listener, chat: str, flags: dict[str, Any], message: str = "", consent: bool | None = None) -> None:
    from ...apps.chat import Chat

    with Chat(chat, listener, **flags) as opened:
        opened.send(message) if consent is None else opened.consent(given=consent)


def _check(listener: Listener, folder: str, **options: Any) -> object:
    from pydantic import TypeAdapter

    from ...gates import Report, check

    return TypeAdapter(Report).dump_python(check(folder, listener=listener, **options), mode="json")


def _check_rules(_listener: Listener, path: str, text: str | None) -> object:
    from ..rules_check import check_rules

    return check_rules(Path(path), text).document()


def _impact(_listener: Listener, symbol: str, folder: str) -> object:
    from ...project.index import impact

    return impact(symbol, folder).model_dump(mode="json")


JOBS: dict[str, Callable[..., object]] = {
    "advance": _advance,
    "chat": _chat,
    "check": _check,
    "check_rules": _check_rules,
    "impact": _impact,
}


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    # Tools that this process starts must not get hold of either pipe.
    lifeline, output, lock = os.dup(0), os.fdopen(os.dup(1), "w"), threading.Lock()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def send(message: dict[str, Any]) -> None:
        with lock:
            print(json.dumps(message), file=output, flush=True)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_stop_at_end_of, args=[lifeline], daemon=True).start()
    try:
        job = JOBS[request["job"]]
        send(
            {
                "result": job(
                    lambda event: send({"event": type(event).__name__, **asdict(event)}), **request["arguments"]
                )
            }
        )
    except ForgeError as error:
        send({"message": error.message, "help": error.help, "exit": error.exit})
    except Exception as error:
        help = "The same step on the command line saves a log to report."
        send({"message": f"Forge failed: {error!r}", "help": help, "exit": Exit.UNJUDGED})


def _stop_at_end_of(lifeline: int) -> None:
    os.read(lifeline, 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    time.sleep(_GRACE)
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main()
