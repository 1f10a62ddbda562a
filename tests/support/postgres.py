"""A PostgreSQL server of its own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def programs():
    """Debian keeps them off the PATH."""
    found = [*filter(None, [shutil.which("initdb")]), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    if not found:
        raise FileNotFoundError("These tests need PostgreSQL's server. On Debian: apt-get install postgresql")
    return Path(found[-1]).parent


@contextmanager
def postgres(*settings):
    """Gives a function that makes an empty database, and returns its URL."""
    user, port, numbers = "postgres" if os.geteuid() == 0 else None, free_port(), count()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            argv = [programs() / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(argv, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        def create():
            name = f"db{next(numbers)}"
            with psycopg.connect(f"postgresql://test@127.0.0.1:{port}/postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            return f"postgresql://test@127.0.0.1:{port}/{name}"

        run("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--locale=C.UTF-8")
        options = [f"port={port}", "listen_addresses=127.0.0.1", "unix_socket_directories=", *settings]
        run("pg_ctl", "start", "--wait", "--log=log", "-o", " ".join(f"-c {each}" for each in options))
        try:
            yield create
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
