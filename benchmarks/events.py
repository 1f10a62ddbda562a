"""Whether a service delivers every committed event, and no other, under `kill -9`: python benchmarks/events.py

Two servers share a PostgreSQL database on loopback, and are killed in turn while clients keep calling them.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from base64 import b64encode
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from typing import ClassVar

import httpx2
import psycopg
from standardwebhooks import Webhook

from forge.rules.load import load

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import services  # deptry: ignore[DEP001]
from support.postgres import free_port, postgres  # deptry: ignore[DEP001]

KILLS, POSTS_BETWEEN_KILLS, CLIENTS, PATIENCE = 20, 60, 6, 900
SECRET = f"whsec_{b64encode(os.urandom(32)).decode()}"
# Calls race for the next number, so many emit an event and are then rolled back.
# So is a call whose seats pass 64 bits: its row is refused only after its event has been written.
RULES = """
MODULE tickets
ENTITY tickets: Ticket(reference: str, number: int, seats: int)
ENTITY counters: Counter(name: str, last: int)
EVENT Sold(reference: str, number: int)
ERROR NoSeats 409

OPERATION sell(reference: str, rows: int) -> int
  ROUTE POST /tickets 201
  R1: IF rows < 1 or reference in tickets THEN RAISES NoSeats
  R2: OTHERWISE result == (counters["sold"].last + 1 if "sold" in counters else 1)
    EMIT Sold(reference, result)
    DO counters["sold"] = Counter("sold", result)
    DO tickets[reference] = Ticket(reference, result, 4 * rows)
"""
ROWS = (1, 1, 1, 0, 1, 1, 1, 2**62)
CUSTOM = """
import json
import time
from pathlib import Path

from . import Sold
from .outbox import handles


@handles(Sold)
def note(event: Sold, id: str) -> None:
    if event.number % 10 == 0 and not Path(id).exists():
        Path(id).touch()
        if event.number % 500 == 0:
            time.sleep(10**6)
        raise ConnectionError
    with Path("handled.jsonl").open("a") as file:
        file.write(json.dumps([id, event.reference, event.number]) + "\\n")
"""

Delivery = tuple[str, str, int]
"""An event's id and its fields."""


class Receiver(BaseHTTPRequestHandler):
    """Refuses every tenth event once."""

    posts: ClassVar[list[Delivery]] = []
    accepted: ClassVar[list[Delivery]] = []

    def do_POST(self) -> None:
        body = self.rfile.read(length := int(self.headers["Content-Length"]))
        if len(body) == length:
            data = Webhook(SECRET).verify(body, dict(self.headers))["data"]
            delivery = (self.headers["webhook-id"], data["reference"], data["number"])
            is_refused = data["number"] % 10 == 5 and delivery not in self.posts
            self.posts.append(delivery)
            self.accepted.extend([] if is_refused else [delivery])
            with suppress(ConnectionError):
                self.send_response(500 if is_refused else 204)
                self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


def start(project: Path, port: int, variables: dict[str, str]) -> subprocess.Popen[bytes]:
    argv = [sys.executable, "-m", "uvicorn", "tickets.app:app", f"--port={port}", "--log-level=warning"]
    with (project / "log.txt").open("a") as log:
        environment = os.environ | {"PYTHONPATH": "src"} | variables
        return subprocess.Popen(argv, cwd=project, env=environment, stdout=log, stderr=log, start_new_session=True)


def call(port: int, answers: list[str], stop: threading.Event) -> None:
    with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client:
        for number in count():
            try:
                body = {"reference": uuid.uuid4().hex, "rows": ROWS[number % len(ROWS)]}
                answers.append(str(client.post("/tickets", json=body).status_code))
            except httpx2.ConnectError:
                time.sleep(0.5)
            except httpx2.TransportError:
                answers.append("cut off")
            if stop.is_set():
                return


def wait(until: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not until():
        if time.monotonic() > deadline:
            raise SystemExit(f"Nothing came of {PATIENCE} s of waiting.")
        time.sleep(0.1)


def kill_under_load(project: Path, variables: dict[str, str], is_drained: Callable[[], bool]) -> Counter[str]:
    """Half of the kills take a server's worker too. Returns how the calls were answered."""
    ports, answers, stop = [free_port(), free_port()], list[str](), threading.Event()
    servers = [start(project, port, variables) for port in ports]
    clients = [threading.Thread(target=call, args=(ports[n % 2], answers, stop)) for n in range(CLIENTS)]
    try:
        for client in clients:
            client.start()
        for number in range(KILLS):
            port, goal = ports[number % 2], len(Receiver.posts) + POSTS_BETWEEN_KILLS
            wait(lambda port=port, goal=goal: len(Receiver.posts) >= goal and is_serving(port))
            (os.killpg if number % 4 < 2 else os.kill)(servers[number].pid, signal.SIGKILL)
            servers[number].wait()
            servers.append(start(project, port, variables))
        stop.set()
        wait(lambda: not any(client.is_alive() for client in clients) and is_drained())
    finally:
        stop.set()
        for server in servers:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
    return Counter(answers)


def is_serving(port: int) -> bool:
    with suppress(httpx2.TransportError):
        return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    return False


def report(name: str, committed: set[tuple[str, int]], deliveries: list[Delivery]) -> bool:
    """Whether exactly the committed events arrived, each under one id."""
    events = {each[1:] for each in deliveries}
    lost, others, repeats = len(committed - events), len(events - committed), len(deliveries) - len(events)
    print(f"{name}: {len(events & committed)} delivered, {lost} lost, {others} others, {repeats} repeats")
    return events == committed and len(set(deliveries)) == len(events)


def main() -> int:
    receiver = ThreadingHTTPServer(("127.0.0.1", 0), Receiver)
    threading.Thread(target=receiver.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder, postgres() as new_database:
        project, url = services.build(Path(folder), load(RULES)), new_database()
        (project / "src/tickets/custom.py").write_text(CUSTOM, encoding="utf-8")
        services.python(project, "-m", "alembic", "upgrade", "head", DATABASE_URL=url)
        hook = {"WEBHOOK_URL": f"http://127.0.0.1:{receiver.server_port}", "WEBHOOK_SECRET": SECRET, "NO_PROXY": "*"}
        with psycopg.connect(url, autocommit=True) as connection:
            answers = kill_under_load(
                project,
                hook | {"DATABASE_URL": url},
                lambda: not connection.execute("TABLE _outbox LIMIT 1").fetchone(),
            )
            committed = set(connection.execute("SELECT reference, number FROM tickets"))
            rollbacks = connection.execute("SELECT sum(xact_rollback) FROM pg_stat_database").fetchall()[0][0]
        handled = [tuple(json.loads(line)) for line in (project / "handled.jsonl").read_text("utf-8").splitlines()]
        hangs = (project / "log.txt").read_text("utf-8").count("Timeout (")
    print(f"{KILLS} kills, {hangs} workers ended by a hang, {rollbacks} rollbacks, answers {dict(answers)}")
    print(f"{len(committed)} events committed")
    return int(not all([report("webhook", committed, Receiver.accepted), report("handler", committed, handled)]))


if __name__ == "__main__":
    sys.exit(main())
