"""A signal stops Forge wherever it arrives."""

import subprocess
import sys

SCRIPT = """\
import signal, time
from forge.interfaces.cli import main

class Term:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

def solve():
    Term()
    for _ in range(3000):
        time.sleep(0.01)

main._dispatch = solve
main.main()
"""


def test_a_signal_that_arrives_in_a_finalizer_is_not_lost():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (done.returncode, "Interrupted" in done.stderr, "Exception ignored" in done.stderr) == (130, True, False)
