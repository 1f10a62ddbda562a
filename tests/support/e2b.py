"""A loopback stand-in for E2B, written from what its SDK sends. A machine is a folder, entered with bubblewrap."""

import base64
import json
import shutil
import struct
import subprocess
import sys
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from support.tools import require

KEY = "e2b_" + "0" * 40
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")


class Machine:
    """Both of its users are one uid. Only root has the capabilities that override a file's mode."""

    def __init__(self, root: Path, request: dict):
        self.root, self.request, self.running, self.ended = root, request, [], False
        (root / "etc").mkdir(parents=True)
        (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\nuser:x:0:0::/:/bin/sh\n")
        (root / "etc/group").write_text("root:x:0:\nuser:x:0:\n")

    def run(self, user, argv):
        prefix = [require("bwrap"), "--unshare-all", "--die-with-parent", "--uid", "0", "--gid", "0"]
        prefix += ["--bind", self.root, "/"]
        prefix += [word for path in _SYSTEM for word in ("--ro-bind-try", path, path)]
        prefix += ["--ro-bind", sys.base_prefix, "/opt/python", "--proc", "/proc", "--dev", "/dev", "--chdir", "/"]
        prefix += ["--cap-add" if user == "root" else "--cap-drop", "ALL", "--"]
        env = {"PATH": "/opt/python/bin:/usr/bin:/bin", "OF_THE_MACHINE": "yes"}
        argv = [word for word in argv if word != "-l"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.running.append(process := subprocess.Popen([*prefix, *argv], env=env, **pipes))
        return (*process.communicate(), process.returncode)

    def end(self):
        self.ended = True
        for process in self.running:
            process.kill()
            process.wait()
        subprocess.run(["chmod", "-R", "u+rwX", self.root], capture_output=True)
        shutil.rmtree(self.root, ignore_errors=True)


@dataclass
class Cloud:
    folder: Path
    url: str = ""
    lifetime: int = 3600
    """The most seconds that the plan lets a machine live. This is the free plan's."""
    machines: dict[str, Machine] = field(default_factory=dict)

    def environment(self):
        return {"E2B_API_URL": self.url, "E2B_SANDBOX_URL": self.url, "E2B_DOMAIN": "invalid", "E2B_API_KEY": KEY}


def _envelope(flags, message):
    data = json.dumps(message).encode()
    return struct.pack(">BI", flags, len(data)) + data


class _Handler(BaseHTTPRequestHandler):
    cloud: Cloud

    def body(self):
        if "Content-Length" in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"]))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def reply(self, status, data=b"", kind="application/json"):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    @property
    def machine(self):
        return self.cloud.machines[self.headers["E2b-Sandbox-Id"]]

    @property
    def file(self):
        return self.machine.root / dict(parse_qsl(urlsplit(self.path).query))["path"].lstrip("/")

    def do_POST(self):
        body = self.body()
        if self.path == "/v2/sandboxes":
            self.create(json.loads(body))
        elif self.machine.ended:
            self.reply(502, {"code": 502, "message": "The sandbox was not found"})
        elif self.path == "/process.Process/Start":
            self.start(json.loads(body[5:])["process"])
        else:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            self.file.write_bytes(body)
            self.reply(200, [{"name": self.file.name, "type": "file", "path": self.file.name}])

    def create(self, request):
        if self.headers["X-API-KEY"] != KEY:
            return self.reply(401, {"code": 401, "message": "Invalid API key"})
        if request["timeout"] > self.cloud.lifetime:
            return self.reply(400, {"code": 400, "message": "Timeout cannot be greater than 1 hours"})
        name = uuid.uuid4().hex
        self.cloud.machines[name] = Machine(self.cloud.folder / name, request)
        self.reply(
            201, {"templateID": request["templateID"], "sandboxID": name, "clientID": "", "envdVersion": "0.6.4"}
        )

    def start(self, process):
        user = base64.b64decode(self.headers["Authorization"].split()[1]).decode().rstrip(":")
        stdout, stderr, code = self.machine.run(user, [process["cmd"], *process["args"]])
        output = [
            {"data": {name: base64.b64encode(data).decode()}} for name, data in [("stdout", stdout), ("stderr", stderr)]
        ]
        events = [{"start": {"pid": 2}}, *output, {"end": {"exitCode": code, "exited": True}}]
        stream = b"".join(_envelope(0, {"event": event}) for event in events) + _envelope(2, {})
        self.reply(200, stream, "application/connect+json")

    def do_GET(self):
        if self.machine.ended or self.path == "/health":
            return self.reply(502 if self.machine.ended else 204)
        self.reply(200, self.file.read_bytes(), "application/octet-stream")

    def do_DELETE(self):
        self.cloud.machines[self.path.removeprefix("/sandboxes/")].end()
        self.reply(204)

    def log_message(self, *_):
        pass


@contextmanager
def e2b_cloud(folder: Path) -> Iterator[Cloud]:
    cloud = Cloud(folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"cloud": cloud})) as server:
        cloud.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield cloud
        finally:
            server.shutdown()
            for machine in cloud.machines.values():
                machine.end()
