"""Read a request from stdin, and print its results. The tools are imported once, before any fork."""

import base64
import json
import sys
from typing import Any


def _contracts(request: Any) -> object:
    from crosshair.pure_importer import prefer_pure_python_imports

    from .docstrings import Survey

    with prefer_pure_python_imports():
        survey = Survey(request)
        return survey.check() if request["items"] else survey.run()


def _proofs(request: Any) -> object:
    from .proofs import prove_all

    return prove_all(request)


def _trials(request: Any) -> object:
    from .ruletrial import try_all

    return try_all(request)


def _tests(request: Any) -> object:
    from .ruletests import run_tests

    return run_tests(request)


if __name__ == "__main__":
    # CrossHair registers a patch for this private function, which Python 3.9 lacks.
    base64.__dict__.setdefault("_b32encode", lambda: None)
    tasks = {"survey": _contracts, "contracts": _contracts, "proofs": _proofs, "trials": _trials, "tests": _tests}
    json.dump(tasks[sys.argv[1]](json.load(sys.stdin)), sys.stdout)
