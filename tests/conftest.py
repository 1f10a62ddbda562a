import os
import signal
import sys

import pytest
from hypothesis import settings

from support.tools import require

settings.register_profile("forge", derandomize=True, deadline=None, database=None)
settings.load_profile("forge")

# A background job or nohup ignores these, and so would every process that a test starts and then interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_configure(config):
    """Any test may open a sandbox, so bubblewrap is put on the PATH first. xdist's workers inherit that."""
    # Forge's own sandbox, where `forge check` runs these tests with no network, gives one folder as both.
    is_confined = os.environ.get("HOME", "") == os.environ.get("TMPDIR")
    if sys.platform == "linux" and not is_confined and not hasattr(config, "workerinput"):
        try:
            require("bwrap")
        except pytest.fail.Exception as error:
            text = f"{error}\nThe tests use Landlock instead, and skip those that only bubblewrap can run."
            config.issue_config_time_warning(pytest.PytestWarning(text), stacklevel=2)


@pytest.fixture(scope="session", autouse=True)
def no_user_settings(tmp_path_factory):
    """Only the download cache is shared with the user. The OSV addresses are a closed loopback port."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("FORGE_") and name != "FORGE_CACHE"]:
            patch.delenv(name)
        patch.setenv("FORGE_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("FORGE_RESULTS", str(tmp_path_factory.mktemp("results")))
        patch.setenv("FORGE_PROFILE", "false")
        patch.setenv("FORGE_OSV_URL", "http://127.0.0.1:9")
        patch.setenv("FORGE_ADVISORIES_URL", "http://127.0.0.1:9")
        yield


@pytest.fixture(autouse=True)
def forge_home(no_user_settings, tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("FORGE_HOME", str(home))
    monkeypatch.setenv("FORGE_RESULTS", str(home / "results"))
    return home
