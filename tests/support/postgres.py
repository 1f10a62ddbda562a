"""A PostgreSQL server of its own, on loopback."""

import os
import pwd
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg

from forge.core.folders import cache
from forge.sandbox.programs import clone_prefix
from support.tools import require


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def postgres(*settings):
    """Gives a function that makes an empty database, and returns its URL."""
    programs, identity, port, numbers = require("initdb").resolve().parent, {}, free_port(), count()
    with tempfile.TemporaryDirectory() as folder:
        # The server refuses to run as root, and no other user can enter root's cache.
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            if programs.is_relative_to(cache().resolve()):
                clone_prefix(programs.parent, Path(folder, "server"))
                programs = Path(folder, "server/bin")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)

        def run(program, *arguments):
            argv = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(argv, cwd=folder, check=True, stdout=subprocess.DEVNULL, **identity)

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
