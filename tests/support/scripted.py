"""A scripted OpenAI-compatible server on loopback, for a model's faults."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Script:
    url: str = ""
    prompts: list[str] = field(default_factory=list)

    @property
    def flags(self) -> list[str]:
        return ["--base-url", self.url, "--model", "scripted"]


@contextmanager
def scripted_model(*replies: str | Callable[[str], str]) -> Iterator[Script]:
    """Gives `replies` in order, and the last one from then on. A callable gets the prompt."""
    script = Script()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            prompt = [message for message in body["messages"] if message["role"] == "user"][-1]["content"]
            reply = replies[min(len(script.prompts), len(replies) - 1)]
            script.prompts.append(prompt)
            text = reply(prompt) if callable(reply) else reply
            chunk = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": "scripted"}
            chunk["choices"] = [{"index": 0, "delta": {"content": text}, "finish_reason": "stop"}]
            with suppress(ConnectionError):  # A test may have killed the caller.
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        script.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield script
        finally:
            server.shutdown()
