"""A gate's time limit, with a real sandbox."""

import threading

from forge.gates.protocol import Outcome
from forge.sandbox.command import Command
from support.engine import seeing


def test_a_hanging_gate_is_an_error_even_if_it_would_shrug_off_a_time_out(check_with):
    released = threading.Event()

    def sleeps(context):
        context.sandbox.run(Command(argv=["sleep", "600"], cwd=context.scratch, timeout=600))
        return Outcome(summary="fine")

    scripts = {"bandit": sleeps, "vulture": lambda _context: released.wait(), "radon": seeing()}
    gates = {
        gate.name: gate for gate in check_with(scripts, settings={"gate_timeout": 3}).gates if gate.name in scripts
    }
    released.set()
    assert [gate.status for gate in gates.values()] == ["error", "passed", "error"]
    assert "did not finish in 3 s" in gates["bandit"].reason
