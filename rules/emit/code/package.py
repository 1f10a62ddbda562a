"""The files under `src/`: plain code, with no contracts and nothing of Forge."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from ...desugar import RUNTIME
from ...model import Module
from ...names import unused
from ..files import declared_names, file_source, globals_used, runtime_source, standard_imports, with_definitions
from .declarations import IMPORTS, error_source, type_source
from .literal_checks import LiteralChecks
from .merge import MergedFile


def package_files(
    module: Module, functions: Mapping[str, str], offered: Mapping[str, str], *, guarded: bool
) -> dict[str, str]:
    """Every file by its path. `offered` has import lines by name, for the files that turn out to need them."""
    declared = declared_names(module)
    # A name in the package would hide the file of the same name.
    names = {kind: unused(kind, declared) for kind in ("errors", "models", "operations")}
    types = [*module.aliases, *(record.name for record in module.records)]
    own = _own_imports(module, types, names)
    checks = LiteralChecks(module if guarded else replace(module, operations=()))
    operations, support = _operations(module, functions, {**offered, **own}, checks)
    files = {
        "__init__": _front(module, own),
        names["operations"]: operations,
        names["models"]: types and _models(module, types, offered),
        names["errors"]: module.errors and _errors(module),
        "_support": support,
        "_literals": checks.file({**standard_imports(), **offered, **own}),
    }
    folder = f"src/{module.name.replace('.', '/')}"
    return {f"{folder}/{name}.py": text for name, text in files.items() if text} | {f"{folder}/py.typed": ""}


def _own_imports(module: Module, types: list[str], files: Mapping[str, str]) -> dict[str, str]:
    homes = {
        **dict.fromkeys(types, files["models"]),
        **{error.name: files["errors"] for error in module.errors},
        **{operation.name: files["operations"] for operation in module.operations},
    }
    return {name: f"from .{home} import {name}" for name, home in homes.items()}


def _front(module: Module, own: Mapping[str, str]) -> str:
    doc = module.doc.strip() or f"The `{module.name}` package."
    return file_source([doc], [f"__all__ = {sorted(own)}"], {}, own.values())


def _operations(
    module: Module, functions: Mapping[str, str], own: Mapping[str, str], checks: LiteralChecks
) -> tuple[str, str]:
    """The file of operations, and that of the language's own functions if they use any."""
    merged = MergedFile({*declared_names(module), *checks.functions}, module.name)
    for operation in module.operations:
        merged.add(operation.name, functions[operation.name])
    merged.operations = list(map(checks.guarded, merged.operations))
    blocks = _in_order(merged)
    needed = set(globals_used("\n".join(blocks))) - {*merged.imports, *declared_names(module)}
    runtime = [name for name in RUNTIME if name in needed]
    offered = {**standard_imports(), **{name: f"from ._support import {name}" for name in runtime}, **own}
    offered |= {name: f"from ._literals import {name}" for name in checks.functions}
    offered = {name: line for name, line in offered.items() if name not in merged.imports}
    text = file_source([f"The operations of `{module.name}`."], blocks, offered, merged.imports.values())
    return text, _support(runtime) if runtime else ""


def _in_order(merged: MergedFile) -> list[str]:
    """A constant is worked out on import, so it must come after any function that it calls."""
    functions = [*merged.operations, *merged.helpers]
    early = _defined(functions).intersection(globals_used("\n".join(merged.constants)))
    return [*functions, *merged.constants] if early else [*merged.constants, *functions]


def _support(names: list[str]) -> str:
    helpers = [source for name in names if (source := runtime_source(name))]
    return file_source(["Functions that the rules use and Python lacks."], helpers, standard_imports())


def _defined(functions: Iterable[str]) -> set[str]:
    return {name for source in functions for name in re.findall(r"^def (\w+)", source, re.MULTILINE)}


def _models(module: Module, names: list[str], offered: Mapping[str, str]) -> str:
    blocks = with_definitions(names, lambda name: type_source(module, name))
    return file_source([f"The types of `{module.name}`."], blocks, {**standard_imports(), **IMPORTS, **offered})


def _errors(module: Module) -> str:
    return file_source([f"The errors that `{module.name}` raises."], list(map(error_source, module.errors)), {})
