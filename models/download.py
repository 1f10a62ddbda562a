"""Files from the model hub. The hub's own downloader discards an unfinished file; this one goes on with it."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import HfFileMetadata, get_hf_file_metadata, hf_hub_url
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers
from tqdm import tqdm

from ..core.hashing import file_stamp

_SHA256 = re.compile(r"[\da-f]{64}")
"""The tag of a large file is its hash."""


def download(repository: str, files: Sequence[str], folder: Path, advance: Callable[[int, int], None]) -> None:
    """Puts in `folder` those of `files` that it lacks. `advance` gets the bytes done and due, of all together."""
    urls = {folder / file: hf_hub_url(repository, file) for file in files if not (folder / file).exists()}
    described = {target: get_hf_file_metadata(url) for target, url in urls.items()}
    total, earlier = sum(each.size or 0 for each in described.values()), 0
    folder.mkdir(parents=True, exist_ok=True)
    for target, metadata in described.items():
        _get(urls[target], metadata, target, lambda done, earlier=earlier: advance(earlier + done, total))
        earlier += metadata.size or 0


def _get(url: str, metadata: HfFileMetadata, target: Path, advance: Callable[[int], None]) -> None:
    class Progress(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(initial=options.get("initial", 0), disable=True)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            advance(int(self.n))

    partial = target.with_name(f"{target.name}.partial")
    checksum = _SHA256.fullmatch(metadata.etag or "")
    # Without a hash, nothing would show that the two parts are of different revisions.
    can_resume = checksum and partial.exists() and partial.stat().st_size <= (metadata.size or 0)
    with partial.open("ab" if can_resume else "wb") as file:
        bar: Any = Progress
        http_get(
            url, file, resume_size=file.tell(), headers=build_hf_headers(), expected_size=metadata.size, tqdm_class=bar
        )
    if checksum and file_stamp(partial) != checksum[0]:
        partial.unlink()
        raise OSError(f"{target.name} arrived damaged, and was removed")
    partial.replace(target)
