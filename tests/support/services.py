"""Built services, as their users run them."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx2

from forge.rules import emit
from support.command import write
from support.emitted import lowered_package
from support.postgres import free_port


def build(folder, module, *earlier):
    """Write the service, with a migration from each of the `earlier` modules to the next."""
    files, history = lowered_package(module), [*earlier, module]
    for number, (old, new) in enumerate(zip([None, *history], history, strict=False), 1):
        if migration := emit.migration(old, new, number):
            files[migration.path] = migration.source
    return write(folder, files)


def python(project, *arguments, **variables):
    environment = os.environ | {"PYTHONPATH": "src"} | variables
    done = subprocess.run([sys.executable, *arguments], cwd=project, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@contextmanager
def serving(project, app, url, workers=1, log=None, **variables):
    """With a file for its `log`, the server also logs each request."""
    port = free_port()
    argv = [sys.executable, "-m", "uvicorn", app, f"--port={port}", f"--workers={workers}"]
    argv += [] if log else ["--log-level=warning"]
    environment = os.environ | {"PYTHONPATH": "src", "DATABASE_URL": url} | variables
    server = subprocess.Popen(argv, cwd=project, env=environment, stdout=log, stderr=log, start_new_session=True)
    try:
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client:
            while server.poll() is None and not _answers(client):
                time.sleep(0.1)
            yield client
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _answers(client):
    with suppress(httpx2.TransportError):
        return client.get("/openapi.json").is_success
    return False
