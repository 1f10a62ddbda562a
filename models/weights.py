"""Gets a catalogue entry's GGUF file onto this machine."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import httpx2
from filelock import FileLock
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, XetDownloadError
from tokenizers import Tokenizer
from tqdm import tqdm

from ..core.errors import ServiceError
from ..core.events import Advanced, Finished, Listener, Started
from ..core.folders import cache
from .catalogue import Entry
from .runtime import Runtime

_CONVERSION = 1
"""Raised whenever the converter's output changes, so that older files are not used."""
_PROBE = (
    '<|im_start|>user\ndef fee(a_2):\n\n    return 12345 if x >= -0.5 else "naïve 日本"  # It\'s free.\n'
    "<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n```python\n\t1,000,000 at £12.50 (WE'RE 5%)\r\n"
)


def cached(entry: Entry) -> Path | None:
    """Never touches the network."""
    if entry.file is None:
        return path if (path := _converted_path(entry)).exists() else None
    return _in_hub_cache(entry, entry.file)


def fetch(entry: Entry, listener: Listener) -> Path:
    """Raises ServiceError if the hub refuses the model or cannot be reached."""
    if path := cached(entry):
        return path
    if entry.file is not None:
        with _task(f"download {entry.name}", listener) as task:
            return _download(entry, entry.file, task, listener)
    try:
        return _download_and_convert(entry, listener)
    except (OSError, ValueError) as error:
        raise ServiceError(
            f"{entry.name} could not be converted: {error}.",
            f"It needs 2 GB free under {cache()}. If the download is damaged, remove it from the Hugging Face cache.",
        ) from error


def _converted_path(entry: Entry) -> Path:
    return cache() / "models" / f"{entry.name}.v{_CONVERSION}.gguf"


def _in_hub_cache(entry: Entry, file: str) -> Path | None:
    found = try_to_load_from_cache(entry.repository, file)
    return Path(found) if isinstance(found, str) else None


def _download_and_convert(entry: Entry, listener: Listener) -> Path:
    from .convert import RECIPES, convert

    recipe, target = RECIPES[entry.name], _converted_path(entry)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if target.exists():
            return target
        with _task(f"download {entry.name}", listener) as task:
            files = [_in_hub_cache(entry, file) or _download(entry, file, task, listener) for file in recipe.files]
        # Under the lock one fixed name will do, and what a killed run left there is overwritten.
        partial = target.with_suffix(".partial")
        with _task(f"convert {entry.name}", listener) as task:
            convert(recipe, files[0].parent, partial, lambda done, total: listener(Advanced(task, done, total)))
            _check_tokens(partial, files[0].with_name("tokenizer.json"))
        return partial.replace(target)


def _check_tokens(weights: Path, original: Path) -> None:
    """With a wrong pre-tokenizer a model still answers, only worse, so nothing else would show the fault."""
    with closing(Runtime(weights, context=256)) as runtime:
        response = httpx2.post(
            f"{runtime.address}/tokenize",
            json={"content": _PROBE, "add_special": True},
            headers={"Authorization": f"Bearer {runtime.key}"},
            timeout=60,
            trust_env=False,
        )
    if response.json().get("tokens") != Tokenizer.from_file(original).compile().encode(_PROBE).ids:
        raise ValueError("its token ids differ from those of the original tokenizer")


def _download(entry: Entry, file: str, task: str, listener: Listener) -> Path:
    class Progress(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), disable=True)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            listener(Advanced(task, int(self.n), int(self.total or 0), "bytes"))

    try:
        return Path(hf_hub_download(entry.repository, file, tqdm_class=Progress))
    except (OSError, EntryNotFoundError, XetDownloadError, httpx2.HTTPError) as error:
        raise ServiceError(
            f"{entry.name} could not be downloaded: {_why(error)}.",
            "Check the network and the free disk space, or use --model FILE.gguf or --base-url URL.",
        ) from error


def _why(error: BaseException) -> str:
    cause = error.__cause__ if isinstance(error, EntryNotFoundError) and error.__cause__ else error
    if isinstance(cause, HfHubHTTPError):
        return f"the hub answered {cause.response.status_code}"
    return str(cause).partition("\n")[0].rstrip(".") or type(cause).__name__


@contextmanager
def _task(name: str, listener: Listener) -> Iterator[str]:
    listener(Started("task", name))
    start, status = time.monotonic(), "error"
    try:
        yield name
        status = "done"
    finally:
        listener(Finished("task", name, status, time.monotonic() - start))
