"""Several requests to one model at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from .protocol import Model, Reply, Request


def complete_all(model: Model, requests: Sequence[Request], keep: Callable[[Request, Reply], None]) -> list[Reply]:
    """`keep` gets each reply as it comes, on any thread. A failure is raised only when the others have ended."""

    def complete(request: Request) -> Reply:
        reply = model.complete(request)
        keep(request, reply)
        return reply

    pool = ThreadPoolExecutor(len(requests))
    futures = [pool.submit(complete, request) for request in requests]
    pool.shutdown(wait=False)  # Ctrl-C must not wait for the replies.
    wait(futures)
    return [future.result() for future in futures]
