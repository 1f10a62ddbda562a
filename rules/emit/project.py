"""Code, tests and contracts for any module: plain functions go one way, and what a service adds goes another."""

from collections.abc import Mapping
from functools import lru_cache

from ..model import Module, Operation
from ..state import is_stateful
from .checks.common import CheckFile
from .checks.contracts import ContractFile, Contracts
from .checks.inputs import Inputs, all_inputs
from .checks.suite import test_file, test_path
from .code.lower import lower_pure, outline
from .code.merge import append_definitions
from .code.package import package_files
from .literal_tests import literal_test
from .service import domain, integration_tests, proofs, unit_tests
from .service.package import service_files


def header(module: Module, operation: Operation) -> str:
    """The `def` line and the docstring."""
    return outline(module, domain.as_built(module, operation)).header


@lru_cache(maxsize=256)
def lower(module: Module, operation: Operation) -> str | None:
    """The function with its private helpers, or None unless the rules fix the result."""
    return (domain.lower_stateful if domain.needs_lowering(module, operation) else lower_pure)(module, operation)


def package(module: Module, functions: Mapping[str, str], *, guarded: bool = True) -> dict[str, str]:
    """Every file by its path. An operation with no source in `functions` raises NotImplementedError.

    A `guarded` one first refuses any value that its Literal does not list.
    """
    stubs = {each.name: f"{header(module, each)}\n    raise NotImplementedError" for each in module.operations}
    if not module.is_service:
        return package_files(module, {**stubs, **functions}, {}, guarded=guarded)
    offered = domain.offered_imports(module)
    return package_files(module, {**stubs, **functions}, offered, guarded=guarded) | service_files(module)


def tests(module: Module, extra: Inputs | None = None, *, guarded: bool = False) -> dict[str, str]:
    """Every file by its path. `extra` joins the inputs that the solver finds beside each boundary.

    The tests of a `guarded` package also try values outside each Literal, of which the rules say nothing.
    """
    files = integration_tests.files(module) if module.is_service else {}
    for operation in module.operations:
        write = unit_tests.test_file if is_stateful(module, operation) else test_file
        text = write(module, operation, all_inputs(module, operation, extra or {}))
        more = guarded and literal_test(module, operation)
        files[test_path(operation)] = append_definitions(text, more) if more else text
    return files


def contracts(module: Module, bound: int | None = None) -> Contracts:
    """A stateful rule has a contract only where there is a `bound`."""
    file = ContractFile(integration_tests.check_file(module) if module.is_service else CheckFile(module), bound)
    for operation in module.operations:
        if not is_stateful(module, operation):
            file.add(operation)
        elif bound is not None:
            proofs.add(file, operation)
    return file.finish()
