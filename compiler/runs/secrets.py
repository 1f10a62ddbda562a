"""Where a run's secrets come from: what the user typed, and the files that it reads."""

from contextlib import suppress
from pathlib import Path

from ...core.errors import UsageError
from ...core.events import Listener
from ...core.masking import Mask
from ...project.secrets import learn_files, learn_folder
from .jobs import Job


def learn_job(mask: Mask, job: Job, workdir: str | None, typed: str = "") -> None:
    """The files come first, so that a secret of theirs has the same placeholder in every run."""
    for path in job.context if job.builds else [Path(workdir or job.folder)]:
        if path.is_file():
            learn_files(mask, path.parent, [path.name], cached=False)
            continue
        with suppress(UsageError, OSError):  # The pipeline reads the folder again, and says what is wrong with it.
            learn_folder(mask, path)
    for text in filter(None, (job.intent, job.source, job.plan, *job.answers, typed)):
        mask.learn(text)
    if job.rules:
        mask.learn(job.rules, "given.rules")


def masked(mask: Mask, listener: Listener) -> Listener:
    return lambda event: listener(mask.hide(event))
