"""Built packages and their tests, run in this process."""

import ast
import importlib
import sys
from contextlib import contextmanager

from forge.rules import emit
from support.command import write


def lowered_package(module):
    return emit.package(module, {each.name: emit.lower(module, each) for each in module.operations})


@contextmanager
def imported(folder, module, files):
    top = module.name.partition(".")[0]
    sys.path.insert(0, str(write(folder, files) / "src"))
    try:
        yield importlib.import_module(module.name)
    finally:
        sys.path.pop(0)
        for name in [name for name in sys.modules if name.partition(".")[0] == top]:
            del sys.modules[name]


def run_tests(files):
    """What each test raises, by its pytest id; None where it passes."""
    found = {}
    for path, text in files.items():
        names = {}
        exec(compile(text, path, "exec"), names)
        for node in ast.parse(text).body:
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test_"):
                found[f"{path}::{node.name}"] = _catch(names[node.name])
    return found


def _catch(test):
    try:
        test()
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return error
    return None
