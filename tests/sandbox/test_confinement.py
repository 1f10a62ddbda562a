"""One conformance suite over the backends, on canary files and listeners that the tests set up."""

import json
import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import psutil
import pytest

from forge.core.errors import ServiceError
from forge.core.events import Notice
from forge.core.settings import Settings
from forge.sandbox import choose, landlock, limits, processes, seatbelt
from forge.sandbox.access import Access
from forge.sandbox.command import Command
from forge.sandbox.interpreters import describe, find_python
from forge.sandbox.local import LocalSandbox
from forge.sandbox.probe import flaw

PYTHON = describe(find_python(""))
CONFINING = ["seatbelt"] if sys.platform == "darwin" else ["bubblewrap", "landlock"]


@cache
def why_not(name):
    return flaw(LocalSandbox(name, choose.BACKENDS[name]))


def opened(name):
    if name == "none":
        return choose.open_sandbox(Settings(isolation="none"))
    # A backend that starts and leaks must fail these tests, not skip them.
    if why_not(name) and "it let a program" not in why_not(name):
        pytest.skip(f"{name}: {why_not(name)}")
    return LocalSandbox(name, choose.BACKENDS[name])


@pytest.fixture(params=CONFINING)
def confining(request):
    return opened(request.param)


@pytest.fixture(params=[*CONFINING, "none"])
def sandbox(request):
    return opened(request.param)


@pytest.fixture
def work(tmp_path):
    (tmp_path / 'wörk "here"').mkdir()
    return tmp_path / 'wörk "here"'


def python(code, work, *args, readable=(), **options):
    argv = [PYTHON.executable, "-I", "-S", "-c", code, *map(str, args)]
    return Command(argv=argv, cwd=work, readable=[*PYTHON.readable, *readable], writable=[work], **options)


def test_the_commands_cpu_time_is_counted_as_forges(sandbox, work):
    before = os.times()
    sandbox.run(python("import time\nwhile time.process_time() < 0.2: pass", work))
    assert sum(os.times()[2:4]) - sum(before[2:4]) >= 0.15


ATTEMPTS = """
import json, os, socket, sys
def works(statement):
    try:
        exec(statement)
    except OSError:
        return False
    return True
print(json.dumps([name for name, statement in json.load(sys.stdin).items() if works(statement)]))
"""


def succeeding(sandbox, work, attempts, **options):
    done = sandbox.run(python(ATTEMPTS, work, stdin=json.dumps(attempts).encode(), **options))
    assert done.code == 0, done.stderr
    return set(json.loads(done.stdout))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def marked(mark):
    return [each for each in psutil.process_iter(["cmdline"]) if mark in (each.info["cmdline"] or ())]


def test_streams_and_status_come_back(sandbox, work):
    code = "import os, sys; print(input(), os.getcwd()); os.write(2, b'\\xff!'); sys.exit(7)"
    done = sandbox.run(python(code, work, stdin="é\n".encode()))
    assert (done.code, done.stdout, done.stderr, done.timed_out) == (7, f"é {work}\n", "\ufffd!", False)


def test_only_the_named_files_can_be_used(confining, work, tmp_path):
    canary, shown = tmp_path / "canary", tmp_path / "shown"
    canary.write_text("private")
    shown.mkdir()
    (shown / "file").write_text("public")
    (work / "link").symlink_to(canary)
    attempts = {
        "read shown": f"open({str(shown / 'file')!r}).read()",
        "write work": "open('new', 'w').write('x'); os.mkdir('d'); os.rename('new', 'd/new')",
        "write home": "open(os.path.expanduser('~/x'), 'w'); open(os.environ['TMPDIR'] + '/y', 'w')",
        "read canary": f"open({str(canary)!r}).read()",
        "follow link": "open('link').read()",
        "truncate canary": f"os.truncate({str(canary)!r}, 0)",
        "remove canary": f"os.remove({str(canary)!r})",
        "change shown": f"open({str(shown / 'file')!r}, 'a')",
        "add to shown": f"open({str(shown / 'new')!r}, 'w')",
    }
    assert succeeding(confining, work, attempts, readable=[shown]) == {"read shown", "write work", "write home"}
    assert canary.read_text() == "private"
    assert (work / "d/new").exists()


def test_no_listener_outside_is_reached(confining, work):
    assert_no_listener_is_reached(confining, work)


@pytest.mark.skipif(sys.platform != "linux", reason="Landlock is Linux's")
def test_no_listener_is_reached_on_the_oldest_supported_kernel(work):
    opened("landlock")
    as_if = (
        "import landlockpy._syscall as calls, runpy, sys; calls.abi_version = lambda: %d; "
        "del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
    )

    def with_abi(abi):
        return LocalSandbox("", lambda *at: [sys.executable, "-c", as_if % abi, *landlock.confine(*at)[-2:]])

    assert_no_listener_is_reached(with_abi(3), work)
    assert "Linux 6.2" in flaw(with_abi(2))


def assert_no_listener_is_reached(confining, work):
    with (
        tempfile.TemporaryDirectory() as short,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        unix.bind(f"{short}/s")
        unix.listen()
        attempts = {
            "tcp": f"socket.socket().connect({tcp.getsockname()!r})",
            "unix": f"socket.socket(socket.AF_UNIX).connect({unix.getsockname()!r})",
            "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()!r})",
        }
        # Into a network of its own, a datagram is sent without error.
        assert succeeding(confining, work, attempts) <= {"udp"}
        with pytest.raises(BlockingIOError):
            udp.recv(1)
        assert succeeding(opened("none"), work, attempts) == set(attempts)


def test_no_variable_is_inherited(sandbox, work, monkeypatch):
    monkeypatch.setenv("CANARY", mark := uuid.uuid4().hex)
    done = sandbox.run(python("import os; print(dict(os.environ))", work, env={"GIVEN": "yes"}))
    assert "'GIVEN': 'yes'" in done.stdout
    assert mark not in done.stdout


def test_the_variables_of_other_processes_are_hidden(confining, work):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        assert not succeeding(confining, work, {"read": f"open('/proc/{other.pid}/environ').read()"})


def test_threads_locks_and_event_loops_work(confining, work):
    code = """
import asyncio, multiprocessing, threading, time
threads = [threading.Thread(target=time.sleep, args=(0.05,)) for _ in range(32)]
[thread.start() for thread in threads]
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(abs, [-1]), asyncio.run(asyncio.sleep(0, "slept")))
"""
    done = confining.run(python(code, work))
    assert done.stdout == "[1] slept\n", done.stderr


@pytest.mark.skipif(not limits.LIMITS_ADDRESS_SPACE, reason="memory is watched instead")
def test_memory_and_file_size_are_bounded(sandbox, work):
    assert "MemoryError" in sandbox.run(python("bytes(300 << 20)", work, memory=200 << 20)).stderr
    grow = f"open('big', 'w').truncate({limits.MAX_FILE_SIZE} + %d)"
    assert succeeding(sandbox, work, {"at the limit": grow % 0, "past it": grow % 1}) == {"at the limit"}


def test_memory_is_watched_where_the_kernel_does_not_limit_it(work, monkeypatch):
    monkeypatch.setattr(limits, "LIMITS_ADDRESS_SPACE", False)
    done = opened("none").run(python("import time; held = b'x' * (80 << 20); time.sleep(600)", work, memory=50 << 20))
    assert done.code != 0
    assert "more than 50 MiB" in done.stderr


def test_endless_output_ends_the_command(sandbox, work, monkeypatch):
    monkeypatch.setattr(processes, "MAX_OUTPUT", 1 << 20)
    done = sandbox.run(Command(argv=["yes"], cwd=work))
    assert (done.code != 0, done.timed_out, len(done.stdout) <= 1 << 20) == (True, False, True)
    assert "printed more than 1 MiB" in done.stderr


FAMILY = """
import os, sys, time
if not os.fork():
    if sys.argv[2] != "none":
        try:
            os.setsid()
        except OSError:
            pass
    open("started", "w").write(os.environ["HOME"])
    time.sleep(600)
while not os.path.exists("started"):
    time.sleep(0.01)
time.sleep(float(sys.argv[3]))
"""


@pytest.fixture
def mark():
    mark = uuid.uuid4().hex
    yield mark
    for process in marked(mark):
        process.kill()


def test_no_process_outlives_the_command(sandbox, work, mark):
    assert sandbox.run(python(FAMILY, work, mark, sandbox.name, 0)).code == 0
    eventually(lambda: not marked(mark))


def test_no_process_outlives_a_time_out(sandbox, work, mark):
    assert sandbox.run(python(FAMILY, work, mark, sandbox.name, 600, timeout=0.6)).timed_out
    eventually(lambda: not marked(mark))


def test_cancel_ends_what_runs_and_refuses_more(sandbox, work, mark):
    command = python(FAMILY, work, mark, sandbox.name, 600)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(sandbox.run, command)
        eventually((work / "started").exists)
        assert marked(mark)
        sandbox.cancel()
        assert isinstance(running.exception(), processes.Cancelled)
    eventually(lambda: not marked(mark))
    with pytest.raises(processes.Cancelled):
        sandbox.run(command)


HOST = """
import pickle, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sandbox, confine, command = pickle.load(sys.stdin.buffer)
sandbox("", confine).run(command)
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_forge(confining, work, mark, number):
    request = (LocalSandbox, choose.BACKENDS[confining.name], python(FAMILY, work, mark, confining.name, 600))
    with subprocess.Popen([sys.executable, "-c", HOST], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as forge:
        forge.stdin.write(pickle.dumps(request))
        forge.stdin.close()
        eventually(lambda: (work / "started").exists() and (work / "started").read_text())
        forge.send_signal(number)
    eventually(lambda: not marked(mark))
    eventually(lambda: not Path((work / "started").read_text()).parent.exists())


def leaky(_access, _cwd):
    return []


def absent(_access, _cwd):
    return [os.devnull]


def test_a_backend_that_leaks_or_is_absent_is_refused_with_the_way_out(monkeypatch):
    monkeypatch.setattr(choose, "BACKENDS", dict.fromkeys(choose.BACKENDS, absent) | {CONFINING[0]: leaky})
    with pytest.raises(ServiceError, match=f"{CONFINING[0]}: it let a program read a file outside") as refusal:
        choose.open_sandbox(Settings())
    assert "FORGE_ISOLATION=none" in refusal.value.help


@pytest.mark.skipif(sys.platform != "linux", reason="Landlock is Linux's")
def test_the_fall_back_is_reported_as_weaker(monkeypatch):
    opened("landlock")
    monkeypatch.setitem(choose.BACKENDS, "bubblewrap", absent)
    events = []
    assert choose.open_sandbox(Settings(), events.append).name == "landlock"
    assert "weaker" in events[0].text
    with pytest.raises(ServiceError):
        choose.open_sandbox(Settings(isolation="bubblewrap"))


def test_opting_out_is_reported():
    events = []
    choose.open_sandbox(Settings(isolation="none"), events.append)
    assert isinstance(events[0], Notice)
    assert "sandbox is off" in events[0].text


def test_no_file_name_becomes_part_of_a_seatbelt_profile(work):
    _, _, profile, *parameters = seatbelt.confine(Access((work,), (), work), work)
    assert "(deny default)" in profile
    assert work.name not in profile
    assert parameters == [f"-DP0={work}", "--"]
