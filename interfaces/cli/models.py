"""`forge models`, `forge hw` and `forge setup`."""

import shlex
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.text import printable, suggest
from .output import Json, console, print_json, print_result, print_table

if TYPE_CHECKING:
    from ...models.hardware import Gpu
    from ...models.probe import SpeedReport

app = typer.Typer()
models = typer.Typer()
app.add_typer(models, name="models", help="List, download and time models.")

Provider = Annotated[str | None, typer.Option(help="embedded, a server or a service: see `forge models list`.")]
ModelName = Annotated[str | None, typer.Option("--model", help="The model's name, or a GGUF file.")]
BaseUrl = Annotated[str | None, typer.Option(help="An OpenAI-compatible server.")]


@models.command("list")
def list_(as_json: Json = False) -> None:
    """List the embedded models, the providers, and who gets each role."""
    import os

    from ...core.settings import load_settings
    from ...models.catalogue import CATALOGUE
    from ...models.providers import HOSTED, LOCAL
    from ...models.routing import routes
    from ...models.runtime import this_machine
    from ...models.weights import cached

    machine = this_machine()
    roles = {role: str(route) for role, route in routes(load_settings()).items()}
    embedded = [
        {"name": each.name, "memory": each.memory, "fits": each.suits(machine), "downloaded": bool(cached(each))}
        for each in CATALOGUE
    ]
    providers = [
        {"name": name, "url": each.url, "key": each.key_variable, "key_set": bool(os.environ.get(each.key_variable))}
        for name, each in (LOCAL | HOSTED).items()
    ]
    if as_json:
        print_json({"roles": roles, "embedded": embedded, "providers": providers})
        return
    yes = {True: "yes", False: "no"}
    print_table(("role", "model"), [*roles.items()])
    print_table(
        ("embedded model", "memory", "suits this machine", "downloaded"),
        [(each["name"], _size(each["memory"]), yes[each["fits"]], yes[each["downloaded"]]) for each in embedded],
    )
    print_table(
        ("provider", "key", "address"),
        [(each["name"], f"{each['key']} (set)" if each["key_set"] else each["key"], each["url"]) for each in providers],
    )


@models.command()
def pull(
    name: Annotated[str | None, typer.Argument(help="Default: the best that suits this machine.")] = None,
    as_json: Json = False,
) -> None:
    """Download an embedded model now, for use without a network later."""
    from ...core.errors import UsageError
    from ...models.catalogue import CATALOGUE, find_entry, suitable
    from ...models.embedded import fetch_first
    from ...models.runtime import this_machine
    from .progress import show_progress

    named = find_entry(name) if name else None
    if name and not named:
        raise UsageError(f"There is no embedded model `{name}`.", suggest(name, (each.name for each in CATALOGUE)))
    with show_progress() as listener:
        entry, path = fetch_first([named] if named else suitable(this_machine()), listener)
    print_result(as_json, {"model": entry.name, "path": str(path)}, f"{entry.name} is in {path}")


@models.command()
def bench(provider: Provider = None, model: ModelName = None, base_url: BaseUrl = None, as_json: Json = False) -> None:
    """Time one short reply of the coder's model."""
    trial = _try_model(provider=provider, model=model, base_url=base_url)
    print_result(as_json, vars(trial), _trial_line(trial))


@app.command()
def hw(as_json: Json = False) -> None:
    """Show what this machine offers the embedded model."""
    report, _ = _survey_hardware()
    print_result(as_json, report, *_hardware_lines(report))


@app.command()
def setup(
    install: Annotated[bool, typer.Option("--install", help="Install the runtime for an idle GPU unasked.")] = False,
    server: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="Look for a server here, not at the usual ports.")
    ] = None,
    provider: Provider = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    as_json: Json = False,
) -> None:
    """Find GPUs and local servers, fit the runtime to them, and try the model."""
    from ...models.probe import running_servers
    from ...models.providers import LOCAL

    report, idle = _survey_hardware()
    if idle and _fit_runtime(idle[0], asked_for=install):
        report, _ = _survey_hardware()
    servers = running_servers(server or [each.url for each in LOCAL.values()])
    if not as_json:
        uses = (f"Use the server with --base-url {url} --model {' | '.join(servers[url][:8])}" for url in servers)
        console().print(printable("\n".join([*_hardware_lines(report), *uses])))
    trial = _try_model(provider=provider, model=model, base_url=base_url)
    print_result(as_json, report | {"servers": servers, "trial": vars(trial)}, _trial_line(trial))


def _fit_runtime(gpu: "Gpu", *, asked_for: bool) -> bool:
    from ...models.gpu_build import install, install_command

    typer.echo(printable(f"The build for {gpu.name}: {shlex.join(install_command(gpu.builds[0]))}"), err=True)
    is_wanted = asked_for or (sys.stdin.isatty() and typer.confirm("Install it?", err=True))
    if is_wanted:
        install(gpu)
    return is_wanted


def _survey_hardware() -> tuple[dict[str, object], list["Gpu"]]:
    from ...models.catalogue import suitable
    from ...models.hardware import find_gpus, idle_gpu_advice
    from ...models.runtime import this_machine

    machine, gpus = this_machine(), find_gpus()
    idle = [] if machine.gpu else gpus
    report = {
        "cores": machine.cores,
        "free_memory": machine.gpu_memory or machine.memory,
        "gpus": [gpu.name for gpu in gpus],
        "runs_on": "GPU" if machine.gpu else "CPU",
        "best_model": suitable(machine)[0].name,
        "advice": idle_gpu_advice(idle) if idle else "",
    }
    return report, idle


def _hardware_lines(report: dict[str, object]) -> Iterator[str]:
    for key, value in report.items():
        text = (", ".join(value) or "none found") if isinstance(value, list) else value
        if text:
            yield f"{key.replace('_', ' '):13}{_size(text) if key == 'free_memory' else text}"


def _try_model(**flags: object) -> "SpeedReport":
    from ...core.settings import load_settings
    from ...models.probe import try_model
    from .progress import show_progress

    settings = load_settings(None, **flags)
    with show_progress() as listener:
        return try_model(settings, listener)


def _trial_line(trial: "SpeedReport") -> str:
    speed = f", then {trial.tokens_per_second} tokens a second" if trial.tokens_per_second else ""
    return f"{trial.model} answers: first token after {trial.seconds_to_first_token} s{speed}."


def _size(size: object) -> str:
    return f"{float(str(size)) / 10**9:.0f} GB"
