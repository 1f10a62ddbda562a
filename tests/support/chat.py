"""A chat server on loopback that misbehaves to order."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

Act = Callable[["Handler"], None]


@dataclass
class Chat:
    acts: list[Act]
    models: tuple[str, ...]
    url: str = ""
    bodies: list[dict] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    ended: threading.Event = field(default_factory=threading.Event)


class Handler(BaseHTTPRequestHandler):
    chat: Chat

    def do_GET(self):
        self.chat.keys.append(self.headers.get("Authorization", "").removeprefix("Bearer "))
        status(200, {"object": "list", "data": [{"id": name} for name in self.chat.models]})(self)

    def do_HEAD(self):
        """As a model hub that refuses every file."""
        self.chat.paths.append(self.path)
        self.begin(403, "text/plain")

    def do_POST(self):
        chat = self.chat
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        chat.bodies.append(self.body)
        chat.paths.append(self.path)
        chat.keys.append(self.headers.get("Authorization", "").removeprefix("Bearer "))
        with suppress(ConnectionError):
            chat.acts[min(len(chat.bodies), len(chat.acts)) - 1](self)

    def begin(self, code=200, kind="text/event-stream", **headers):
        self.send_response(code)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def event(self, text=None, finish=None, **fields):
        choices = [{"index": 0, "delta": {"content": text}, "finish_reason": finish}] if text or finish else []
        self.wfile.write(f"data: {json.dumps({'choices': choices, **fields})}\n\n".encode())

    def log_message(self, *_):
        pass


def says(*pieces: str, finish: str | None = "stop", usage: tuple[int, int] | None = (10, 5), **fields) -> Act:
    def act(handler: Handler) -> None:
        handler.begin()
        for piece in pieces:
            handler.event(piece, **fields)
        if finish:
            handler.event(finish=finish)
        if usage:
            handler.event(usage={"prompt_tokens": usage[0], "completion_tokens": usage[1]})
        handler.wfile.write(b"data: [DONE]\n\n")

    return act


def status(code: int, body: object = None, wait: str = "0.01") -> Act:
    def act(handler: Handler) -> None:
        handler.begin(code, "application/json", **{"Retry-After": wait})
        handler.wfile.write(json.dumps({"error": {"message": body}} if isinstance(body, str) else body).encode())

    return act


def sends(content: bytes, kind: str = "text/event-stream") -> Act:
    def act(handler: Handler) -> None:
        handler.begin(kind=kind)
        handler.wfile.write(content)

    return act


def stalls(handler: Handler) -> None:
    handler.begin()
    handler.event("Half")
    handler.chat.ended.wait(30)


def keeps_alive(handler: Handler) -> None:
    handler.begin()
    for _ in range(600):
        if handler.chat.ended.wait(0.05):
            return
        handler.wfile.write(b": keep-alive\n\n")


@contextmanager
def chat_server(*acts: Act, models: tuple[str, ...] = ()) -> Iterator[Chat]:
    """Does `acts` in order, and the last one from then on."""
    chat = Chat(list(acts), models)
    with ThreadingHTTPServer(("127.0.0.1", 0), type("Bound", (Handler,), {"chat": chat})) as server:
        chat.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield chat
        finally:
            chat.ended.set()
            server.shutdown()
