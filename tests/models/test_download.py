"""Downloads, from a model hub on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from forge.core.errors import ServiceError
from forge.core.events import Advanced, ignore
from forge.models import download
from forge.models.catalogue import find_entry
from forge.models.weights import cached, fetch

ENTRY = find_entry("qwen3.5-4b")
CONTENT = bytes(range(250)) * 4


@pytest.fixture
def starts(tmp_path, monkeypatch):
    """The byte at which each download began."""
    starts = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self, start=0):
            self.send_response(206 if start else 200)
            self.send_header("ETag", f'"{hashlib.sha256(CONTENT).hexdigest()}"')
            self.send_header("Content-Length", str(len(CONTENT) - start))
            self.end_headers()

        def do_GET(self):
            starts.append(int(self.headers.get("Range", "0").strip("bytes=-")))
            self.do_HEAD(starts[-1])
            self.wfile.write(CONTENT[starts[-1] :])

        def log_message(self, *_):
            pass

    monkeypatch.setenv("FORGE_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "shared"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 100)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        monkeypatch.setattr(download, "hf_hub_url", lambda _, file: f"http://127.0.0.1:{server.server_port}/{file}")
        yield starts
        server.shutdown()


def interrupt(event):
    if isinstance(event, Advanced) and event.done > 300:
        raise KeyboardInterrupt


def test_an_interrupted_download_goes_on_where_it_was(starts):
    with pytest.raises(KeyboardInterrupt):
        fetch(ENTRY, interrupt)
    assert cached(ENTRY) is None
    assert fetch(ENTRY, ignore).read_bytes() == cached(ENTRY).read_bytes() == CONTENT
    assert starts == [0, 300]


def test_a_damaged_download_is_removed_and_not_used(starts, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fetch(ENTRY, interrupt)
    next(tmp_path.rglob("*.partial")).write_bytes(b"of another revision")
    with pytest.raises(ServiceError, match="arrived damaged"):
        fetch(ENTRY, ignore)
    assert (fetch(ENTRY, ignore).read_bytes(), starts) == (CONTENT, [0, 19, 0])


def test_several_files_make_one_progress_that_only_rises(starts, tmp_path):
    steps = []
    download.download("any/model", ["a", "b"], tmp_path, lambda *step: steps.append(step))
    assert steps == [(done, 2000) for done in range(100, 2001, 100)]


def test_a_file_in_the_shared_cache_is_not_fetched_again(starts, tmp_path):
    repository = tmp_path / "shared" / f"models--{ENTRY.repository.replace('/', '--')}"
    for path, text in {"refs/main": "abc", f"snapshots/abc/{ENTRY.file}": "weights"}.items():
        (repository / path).parent.mkdir(parents=True)
        (repository / path).write_text(text)
    assert (fetch(ENTRY, ignore).read_text(), starts) == ("weights", [])
