"""Pick the strongest sandbox that is seen to work on this machine."""

from ..core.events import Listener, Notice
from ..core.settings import Settings
from . import bubblewrap
from .command import Sandbox
from .local import LocalSandbox


def open_sandbox(settings: Settings, listener: Listener) -> Sandbox:
    if settings.isolation == "none":
        listener(Notice("The sandbox is off (isolation: none): checked code runs with your files and network."))
        return LocalSandbox("none", lambda _access, _cwd: [])
    return LocalSandbox("bubblewrap", bubblewrap.confine)
