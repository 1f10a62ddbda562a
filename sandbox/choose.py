"""Pick the strongest sandbox that is seen to work on this machine."""

import shutil
import sys
from functools import partial

from ..core.errors import ServiceError
from ..core.events import Listener, Notice, ignore
from ..core.extras import require_extra
from ..core.settings import Settings
from . import bubblewrap, landlock, seatbelt
from .command import Sandbox
from .local import Confine, LocalSandbox
from .probe import flaw

BACKENDS: dict[str, Confine] = {
    "bubblewrap": bubblewrap.confine,
    "landlock": landlock.confine,
    "seatbelt": seatbelt.confine,
}
_STRONGEST_FIRST = {"linux": ("bubblewrap", "landlock"), "darwin": ("seatbelt",)}
_OFF = "The sandbox is off (isolation: none): checked code can use your files and the network."


def open_sandbox(settings: Settings, listener: Listener = ignore) -> Sandbox:
    if settings.isolation == "e2b":
        require_extra("e2b", "e2b", "--sandbox")
        from .e2b import open_e2b

        return open_e2b(_open_local(settings.model_copy(update={"isolation": "auto"}), listener), listener)
    return _open_local(settings, listener)


def _open_local(settings: Settings, listener: Listener) -> Sandbox:
    if settings.isolation == "none":
        listener(Notice(_OFF))
        return LocalSandbox("none", lambda _access, _cwd: [])
    flaws = []
    for name in _STRONGEST_FIRST.get(sys.platform, ()) if settings.isolation == "auto" else [settings.isolation]:
        sandbox = LocalSandbox(name, BACKENDS[name])
        if not (cause := flaw(sandbox)):
            if name == "landlock":
                listener(Notice(landlock.WEAKER))
            return sandbox
        flaws.append(f"\n  {name}: {cause}")
    if sys.platform == "linux" and settings.isolation in ("auto", "bubblewrap") and not shutil.which("bwrap"):
        try:
            return _fetch_bubblewrap()
        except ServiceError as error:
            flaws.append(f"\n  bubblewrap from conda-forge: {error.message}")
    raise ServiceError(
        f"No sandbox works here, so Forge will not run the project's code.{''.join(flaws)}",
        "On Linux, install bubblewrap and allow user namespaces, or use Linux 6.2 or later with libseccomp. "
        "If you trust the code, or this machine is disposable, set FORGE_ISOLATION=none.",
    )


def _fetch_bubblewrap() -> Sandbox:
    from .programs import fetch_package

    program = fetch_package(bubblewrap.PACKAGE) / "bin/bwrap"
    sandbox = LocalSandbox("bubblewrap", partial(bubblewrap.confine, program=program))
    if cause := flaw(sandbox):
        raise ServiceError(cause)
    return sandbox
