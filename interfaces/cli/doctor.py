"""`forge doctor`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import typer

from ...core.errors import Exit, ForgeError
from ...core.events import Event, Finished, Listener, ignore
from .gate_options import Advisories, Only, gate_names
from .output import Json, console, print_blocks, print_json

if TYPE_CHECKING:
    from ...core.settings import Settings
    from ...gates.doctor import Diagnosis

app = typer.Typer()


@app.command()
def doctor(only: Only = None, advisories: Advisories = None, as_json: Json = False) -> None:
    """Give each gate a planted defect, and report any that misses it."""
    from ...core.settings import load_settings
    from ...gates.doctor import diagnose
    from .progress import show_progress

    settings = load_settings(advisories=advisories)
    with show_progress() as listener:
        diagnoses = diagnose(settings, gate_names(only), _without_statuses(listener))
    failing = [diagnosis.gate for diagnosis in diagnoses if diagnosis.result != "caught"]
    machine = _machine(settings)
    if as_json:
        print_json({"healthy": not failing, "machine": machine, "gates": [vars(each) for each in diagnoses]})
    else:
        _print(machine, diagnoses)
        summary = f"Not working: {', '.join(failing)}." if failing else "Every gate that ran caught its defect."
        console().print(f"\n{summary}", style="bold red" if failing else "bold green")
    raise typer.Exit(Exit.UNJUDGED if failing else Exit.DONE)


def _without_statuses(listener: Listener) -> Listener:
    """Here a gate that fails is well, and a red `failed` would say the opposite."""

    def relay(event: Event) -> None:
        listener(replace(event, status="done") if isinstance(event, Finished) and event.kind == "gate" else event)

    return relay


def _machine(settings: "Settings") -> dict[str, str]:
    import platform
    from importlib.metadata import version

    import psutil

    memory = psutil.virtual_memory()
    free, total = memory.available / 2**30, memory.total / 2**30
    return {
        "forge": version("forge-compiler"),
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.release()} on {platform.machine()}",
        "hardware": f"{psutil.cpu_count()} cores, {free:.1f} of {total:.1f} GiB free",
        "sandbox": _sandbox(settings),
        "advisories": str(settings.advisories or settings.osv_url),
    }


def _sandbox(settings: "Settings") -> str:
    from ...sandbox.choose import open_sandbox

    try:
        return open_sandbox(settings, ignore).name
    except ForgeError as error:
        return f"unavailable: {error.message}"


def _print(machine: dict[str, str], diagnoses: Sequence["Diagnosis"]) -> None:
    from ...compiler.report.blocks import Paragraph, Span, Table, dim

    rows = [(d.gate, d.tool, d.defect, Span(d.result, "green" if d.result == "caught" else "red")) for d in diagnoses]
    facts = Table(("", ""), [(dim(name), value) for name, value in machine.items()])
    reasons = (Paragraph(f"{each.gate}: {each.reason}") for each in diagnoses if each.result != "caught")
    print_blocks([facts, Table(("gate", "tool", "planted defect", "result"), rows), *reasons])
