"""The flags that every command takes which starts a run or carries one on. Each is the setting of its name."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer


def _flag(kind: Any, help: str, metavar: str | None = None) -> object:
    return Annotated[kind | None, typer.Option(help=help, metavar=metavar)]


_FLAGS = {
    "coder": _flag(str, "Who writes the code. Default: auto.", "auto|model|rules"),
    "attempts": _flag(int, "The model's tries for one function. Default: 8."),
    "advisories": _flag(Path, "An OSV export to use in place of the OSV service."),
    "provider": _flag(str, "embedded, client, a server or a service: see `forge models list`.", "NAME"),
    "model": _flag(str, "The model's name, or a GGUF file.", "NAME"),
    "base_url": _flag(str, "An OpenAI-compatible server.", "URL"),
    "model_routing": _flag(list[str], "A model for one role. Repeatable.", "ROLE=PROVIDER/MODEL"),
    "preset": _flag(str, "Which of a provider's models to use.", "fast|balanced|premium"),
    "max_calls": _flag(int, "Stop after this many model calls."),
    "max_tokens": _flag(int, "Stop after this many tokens."),
    "max_cost": _flag(float, "Stop after this many US dollars."),
    "isolation": Annotated[
        bool | None,
        typer.Option("--sandbox", help="Run code on E2B, not in the local sandbox.", callback=lambda on: on and "e2b"),
    ],
    "nats_url": _flag(str, "Publish the run's events to this NATS server.", "URL"),
}


def with_run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the flags in place of the command's `**settings`."""
    own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
    keyword = inspect.Parameter.KEYWORD_ONLY
    flags = [inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in _FLAGS.items()]
    vars(command)["__signature__"] = inspect.Signature([*own, *flags])
    return command
