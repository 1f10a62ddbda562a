"""The fork supervisor, in a process of its own, since this one may have threads."""

import json
import subprocess
import sys

import pytest

SCRIPT = """\
import json, os, signal, time
from forge.sandbox.guest.fork import run_forks

def finish(child):
    child.step(cpu=5, wall=30)
    child.step(cpu=5, wall=30)
    return "done"

def spin(child):
    child.report("so far")
    child.step(cpu=0.05, wall=30)
    while True: pass

def sleep(child):
    child.step(cpu=0, wall=0.1)
    time.sleep(600)

def compute(child):
    child.step(cpu=0, wall=0.5)
    while time.process_time() < 1: pass
    return "done"

def leave(child):
    if not os.fork():
        time.sleep(600)
    os._exit(3)

works = [finish, spin, sleep, leave, lambda _: os.kill(os.getpid(), signal.SIGKILL), lambda _: 1 / 0, compute]
print(json.dumps([vars(each) for each in run_forks(works, 30, width=2, monitored={})]))
"""


@pytest.mark.parametrize("monitored", [False, True])
def test_each_way_of_ending_is_told_apart_and_costs_no_other_work_its_result(monitored):
    done = subprocess.run([sys.executable, "-c", SCRIPT.format(monitored)], capture_output=True, check=True)
    *endings, computing = json.loads(done.stdout)
    assert [(each["result"], each["steps"], each["failure"], each["cause"]) for each in endings] == [
        ("done", 2, "", ""),
        ("so far", 1, "timeout", "ran without end"),
        (None, 1, "timeout", "waited without end"),
        (None, 0, "crashed", "ended the process with status 3"),
        (None, 0, "crashed", "crashed with signal 9"),
        (None, 0, "crashed", "raised ZeroDivisionError: division by zero"),
    ]
    assert computing["failure"] == ("" if monitored else "timeout")
    assert [each["stack"][:1] for each in endings[1:3]] == (
        [[["<string>", 12]], [["<string>", 16]]] if monitored else [[], []]
    )


DEADLOCKS = """\
import threading, time
from forge.sandbox.guest.fork import run_fork

def wait_for(pause):
    def work(child):
        child.step(cpu=0, wall=600, deadlocked=0.01)
        (thread := threading.Thread(target=pause)).start()
        thread.join()
        return "done"
    return work

for pause in (threading.Event().wait, lambda: threading.Event().wait(0.6), lambda: time.sleep(0.6)):
    ending = run_fork(wait_for(pause), 30)
    print(ending.result or ending.failure)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what a thread waits for")
def test_a_deadlock_ends_early_and_a_wait_that_has_a_limit_does_not():
    done = subprocess.run([sys.executable, "-c", DEADLOCKS], capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["timeout", "done", "done"], done.stderr
