"""Gets a catalogue entry's GGUF file onto this machine."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import httpx2
from filelock import FileLock
from huggingface_hub import try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError
from tokenizers import Tokenizer

from ..core.errors import ServiceError
from ..core.events import Advanced, Finished, Listener, Started
from ..core.folders import cache
from .catalogue import ModelEntry
from .download import download
from .runtime import Runtime

_CONVERSION = 1
"""Raised whenever the converter's output changes, so that older files are not used."""
_PROBE = (
    '<|im_start|>user\ndef fee(a_2):\n\n    return 12345 if x >= -0.5 else "naïve 日本"  # It\'s free.\n'
    "<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n```python\n\t1,000,000 at £12.50 (WE'RE 5%)\r\n"
)


def cached(entry: ModelEntry) -> Path | None:
    """A model's file, if it is on disk. The network is never used."""
    if entry.file is None:
        return path if (path := _converted_path(entry)).exists() else None
    folder = _folder_with(entry, [entry.file])
    return folder / entry.file if folder else None


def fetch(entry: ModelEntry, listener: Listener) -> Path:
    """A model's file, downloaded if need be. Raises ServiceError if the hub refuses it or cannot be reached."""
    if path := cached(entry):
        return path
    if entry.file is not None:
        return _download(entry, [entry.file], listener) / entry.file
    try:
        return _download_and_convert(entry, listener)
    except (OSError, ValueError) as error:
        raise ServiceError(
            f"{entry.name} could not be converted: {error}.",
            f"It needs 2 GB free under {cache()}. If the download is damaged, remove it from there "
            "or from the Hugging Face cache.",
        ) from error


def _converted_path(entry: ModelEntry) -> Path:
    return cache() / "models" / f"{entry.name}.v{_CONVERSION}.gguf"


def _download_folder(entry: ModelEntry) -> Path:
    return cache() / "models" / entry.name


def _folder_with(entry: ModelEntry, files: Sequence[str]) -> Path | None:
    """The folder that has these files: Forge's own, or another program's in the Hugging Face cache."""
    shared = try_to_load_from_cache(entry.repository, files[0])
    folders = [_download_folder(entry), *([Path(shared).parent] if isinstance(shared, str) else [])]
    return next((folder for folder in folders if all((folder / file).exists() for file in files)), None)


def _download_and_convert(entry: ModelEntry, listener: Listener) -> Path:
    from .convert import RECIPES, convert

    recipe, target = RECIPES[entry.name], _converted_path(entry)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if target.exists():
            return target
        source = _folder_with(entry, recipe.files) or _download(entry, recipe.files, listener)
        # Under the lock one fixed name will do, and what a killed run left there is overwritten.
        partial = target.with_suffix(".partial")
        with _task(f"convert {entry.name}", listener) as task:
            convert(recipe, source, partial, lambda done, total: listener(Advanced(task, done, total)))
            _check_tokens(partial, source / "tokenizer.json")
        partial.replace(target)
        shutil.rmtree(_download_folder(entry), ignore_errors=True)
        return target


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


def _download(entry: ModelEntry, files: Sequence[str], listener: Listener) -> Path:
    folder = _download_folder(entry)
    try:
        with FileLock(f"{folder}.download.lock"), _task(f"download {entry.name}", listener) as task:
            download(entry.repository, files, folder, lambda done, due: listener(Advanced(task, done, due, "bytes")))
    except (OSError, httpx2.HTTPError) as error:
        raise ServiceError(
            f"{entry.name} could not be downloaded: {_why(error)}.",
            "Check the network and the free disk space, or use --model FILE.gguf or --base-url URL.",
        ) from error
    return folder


def _why(error: BaseException) -> str:
    if isinstance(error, HfHubHTTPError):
        return f"the hub answered {error.response.status_code}"
    return str(error).partition("\n")[0].rstrip(".") or type(error).__name__


@contextmanager
def _task(name: str, listener: Listener) -> Iterator[str]:
    listener(Started("task", name))
    start, status = time.monotonic(), "error"
    try:
        yield name
        status = "done"
    finally:
        listener(Finished("task", name, status, time.monotonic() - start))
