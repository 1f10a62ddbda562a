"""`--scheduler`: jobs on the workers of a Dask cluster, which share no files with this machine."""

import logging
import secrets
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from contextlib import closing, contextmanager, suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Lock
from typing import Any

import distributed
from distributed.comm.addressing import get_address_host_port

from ....core.errors import ForgeError, ServiceError, UsageError
from ....core.hashing import source_stamp
from ....core.model_settings import ModelSettings
from ....project.model import Project
from ...protocol import Context, GateError, Watch, Work
from ...registry import REGISTRY
from ..local_executor import in_background
from . import worker

_START = "Start it with `dask scheduler` and `dask worker ADDRESS`, or check without --scheduler."
_CONNECTING = 3
"""Seconds to reach the scheduler, and again for it to have a worker."""
_DESERTED = 30
"""Seconds that a check waits for a worker to come back when none is left."""


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    # Whatever Dask would log about a lost connection is in Forge's own error.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module=r"distributed\.")
    client = _open_client(address)
    cluster = Cluster(client)
    try:
        try:
            client.wait_for_workers(1, timeout=_CONNECTING)
        except OSError as error:
            raise ServiceError(f"The scheduler at {address} has no workers.", _START) from error
        cluster.size = max(cluster.threads(), 1)
        yield cluster
    finally:
        # Bounded, as the cluster may be what failed.
        wait([in_background(cluster.close)], _CONNECTING)


def _open_client(address: str) -> distributed.Client:
    try:
        get_address_host_port(address)
    except (ValueError, NotImplementedError) as error:
        raise UsageError(f"`{address}` is not a scheduler's address.", "Write it as tcp://HOST:PORT.") from error
    if address.startswith(("tls:", "wss:")) and not distributed.Security().get_tls_config_for_role("client")["cert"]:
        raise UsageError(f"{address} needs a certificate.", "Set `distributed.comm.tls` in Dask's configuration.")
    # Dask's own time-out does not cover a port that accepts and then says nothing.
    attempt = in_background(lambda: distributed.Client(address, timeout=_CONNECTING, set_as_default=False))
    try:
        return attempt.result(_CONNECTING + 1)
    except Exception as error:
        cause = str(error) or "it does not answer"
        raise ServiceError(f"The scheduler at {address} cannot be reached: {cause}.", _START) from error


class Cluster:
    def __init__(self, client: distributed.Client) -> None:
        self._client = client
        self._check = secrets.token_hex(8)
        self._archives: dict[str, distributed.Future] = {}
        self._pending: set[distributed.Future] = set()
        self._lock = Lock()
        self.size = 1

    def map(self, work: Work, context: Context, jobs: Sequence[Any], watch: Watch) -> list[Any]:
        # Without a sandbox, two jobs that met on one machine would share ports and /tmp.
        batches = [[job] for job in jobs] if context.settings.isolation == "none" else [jobs]
        return [result for batch in batches for result in self._run_batch(work, context, batch, watch)]

    def _run_batch(self, work: Work, context: Context, jobs: Sequence[Any], watch: Watch) -> list[Any]:
        spec = self._job_spec(context)
        archives = [self._archive(tree) for tree in spec.trees]
        futures = [
            self._client.submit(
                # Bound, or Dask would search the job for tasks of its own.
                partial(worker.run_job, work, job, spec),
                *archives,
                key=f"{context.gate}-{secrets.token_hex(16)}",
                priority=REGISTRY[context.gate].effort * 1_000_000 - number,
            )
            for number, job in enumerate(jobs)
        ]
        self._pending.update(futures)
        done: SimpleQueue[distributed.Future] = SimpleQueue()
        for future in futures:
            future.add_done_callback(done.put)
        results = {future: _result(future, watch) for future in (self._wait_for_next(done) for _ in futures)}
        self._pending.difference_update(futures)
        return [results[future] for future in futures]

    def close(self) -> None:
        with closing(self._client):
            if self._pending:
                self._client.cancel(list(self._pending))
                self._client.run(worker.cancel_jobs, self._check, on_error="ignore")

    def threads(self) -> int:
        try:
            threads: Any = self._client.nthreads(callback_timeout=_DESERTED)
        except (OSError, RuntimeError, AttributeError) as error:
            raise GateError("The scheduler is no longer there.", "Start it again, and check again.") from error
        return sum(threads.values())

    def _wait_for_next(self, done: SimpleQueue[distributed.Future]) -> distributed.Future:
        """Dask itself would wait for ever for a worker."""
        last_seen = time.monotonic()
        while time.monotonic() - last_seen < _DESERTED:
            with suppress(Empty):
                return done.get(timeout=1)
            if self.threads():
                last_seen = time.monotonic()
        raise GateError("The cluster has no workers left.", "Start one with `dask worker ADDRESS`.")

    def _archive(self, tree: Project) -> distributed.Future:
        """A task and not scattered data, which would be lost with the worker that held it."""
        with self._lock:
            if tree.digest not in self._archives:
                key = f"tree-{secrets.token_hex(16)}"
                self._archives[tree.digest] = self._client.submit(bytes, worker.pack(tree), key=key)
            return self._archives[tree.digest]

    def _job_spec(self, context: Context) -> worker.JobSpec:
        roles = {"project": context.project, "base": context.base, "policy": context.policy}
        trees = {id(tree): tree for tree in roles.values() if tree}
        return worker.JobSpec(
            check=self._check,
            gate=context.gate,
            forge=source_stamp(),
            trees=tuple(trees.values()),
            roles={role: tree and list(trees).index(id(tree)) for role, tree in roles.items()},
            settings=context.settings.model_dump(exclude=set(ModelSettings.model_fields)),
            functions=context.functions,
            model_written=context.model_written,
            packages=_packages(context),
            base_packages=_base_packages(context),
        )


def _packages(context: Context) -> worker.Packages | tuple[str, str]:
    if not REGISTRY[context.gate].needs_environment:
        return f"{context.gate} asked for the project's packages.", "Register it with `needs_environment`."
    try:
        return worker.Packages.of(context.environment())
    except ForgeError as error:
        return error.message, error.help


def _base_packages(context: Context) -> worker.Packages | None:
    if context.base and REGISTRY[context.gate].runs_base:
        with suppress(ForgeError):  # The project's own packages are missing too, and the job reports that.
            return worker.Packages.of(context.environment_of(context.base))
    return None


def _result(future: distributed.Future, watch: Watch) -> Any:
    try:
        answer: Any = future.result()
    except (distributed.CancelledError, distributed.KilledWorker, OSError, ImportError) as error:
        raise GateError(
            f"The cluster lost a job: {error}", "Look at its logs. Every machine in it needs this version of Forge."
        ) from error
    if answer.error:
        raise GateError(*answer.error)
    for record in answer.watched:
        watch(record)
    return answer.result
