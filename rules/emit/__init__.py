"""What follows from rules with no model: code, tests, contracts and schemas. Text in, text out."""

from .checks.contracts import Contracts
from .checks.suite import is_compiled, test_id
from .drift import test_drift
from .literal_tests import is_guarded
from .mutation import MutationCheck, mutation_check
from .project import contracts, header, lower, package, tests
from .service.context import has_passwords
from .service.domain import as_built, needs_lowering
from .service.integration_tests import service_test_paths
from .service.migrations import Migration, migration
from .service.package import service_files

__all__ = [
    "Contracts",
    "Migration",
    "MutationCheck",
    "as_built",
    "contracts",
    "has_passwords",
    "header",
    "is_compiled",
    "is_guarded",
    "lower",
    "migration",
    "mutation_check",
    "needs_lowering",
    "package",
    "service_files",
    "service_test_paths",
    "test_drift",
    "test_id",
    "tests",
]
