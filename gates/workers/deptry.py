"""deptry's rules, applied to what the project declares rather than to the environment that deptry runs in.

The imports come from the syntax tree: deptry's own reader skips a file that it cannot parse, misses `__import__` and
imports for type checkers, and does not say which imports are optional.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from deptry.dependency import Dependency
from deptry.imports.location import Location
from deptry.module import ModuleBuilder, ModuleLocations
from deptry.violations.finder import find_violations
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from .imports import Import, imports
from .reply import Reply, Request
from .source import Source, read, span

_IGNORE = re.compile(r"#\s*deptry:\s*ignore\b(?:\s*\[([^\]]*)\])?")
_SCRIPT_METADATA = re.compile(r"(?m)^# /// script\n((?:#(?: .*)?\n)+?)# ///$")
_RUNNERS = {"setup.py": {"setuptools", "distutils"}, "noxfile.py": {"nox"}, "tasks.py": {"invoke"}}
"""A tool that runs a script is there when the script imports it."""

_WORDING = {
    "DEP001": ("`{module}` is imported but not declared.", "Add its package to the dependencies in {source}."),
    "DEP003": (
        "`{module}` is imported but not declared; it is only there because something else installs {package}.",
        "Add {package} to the dependencies in {source}.",
    ),
    "DEP004": (
        "`{module}` is declared only for development, so users will not have it.",
        "Move {package} to the runtime dependencies in {source}, or to an extra.",
    ),
}


class _Builder(ModuleBuilder):
    """deptry would ask its own interpreter what is installed, and find Forge's libraries."""

    package: str | None = None

    def _get_package_name_from_metadata(self) -> str | None:
        return self.package


def analyse(request: Request) -> Reply:
    reply, judge = Reply(), _Judge(request)
    for source in read(request["root"], request["files"], reply.unchecked):
        judge.check(source, reply)
        reply.examined.append(source.path)
    return reply


class _Judge:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.provides: dict[str, list[str]] = request["provides"]
        self.runtime = self.dependencies(request["runtime"])
        self.development = self.dependencies(request["development"])
        self.standard = frozenset(request["standard"])
        self.installed = {module: name for name in request["installed"] for module in self.provides[name]}
        self.shipped = _Local([*request["modules"].values(), *request["compiled"]])
        self.beside: dict[PurePosixPath, _Local] = {}

    def dependencies(self, names: Iterable[str]) -> list[Dependency]:
        return [Dependency(name, Path(), self.provides.get(name) or [name.replace("-", "_")]) for name in names]

    def check(self, source: Source, reply: Reply) -> None:
        for found in {(found.node, found.top): found for found in self.foreign(source)}.values():
            for code, package in self.violations(source, found):
                self.report(source, found, code, package, reply)

    def foreign(self, source: Source) -> Iterator[Import]:
        for found in imports(source.tree):
            for_other_python = found.by_version and found.top in self.request["ever_standard"]
            for_checkers = found.typing_only and found.top in {"_typeshed", "typing_extensions"}
            known = found.top in self.standard or for_other_python or for_checkers
            if found.top and not known and not self.is_local(source, found):
                yield found

    def is_local(self, source: Source, found: Import) -> bool:
        if self.shipped.has(found.name):
            return True
        if source.path in self.request["modules"]:
            return False
        script = PurePosixPath(source.path)
        folders = (script.parent, PurePosixPath())
        return found.top in _RUNNERS.get(script.name, ()) or any(self.local(f).has(found.name) for f in folders)

    def local(self, folder: PurePosixPath) -> "_Local":
        if folder not in self.beside:
            paths = [path for path in map(PurePosixPath, self.request["python"]) if path.is_relative_to(folder)]
            names = [".".join(path.relative_to(folder).with_suffix("").parts) for path in paths]
            self.beside[folder] = _Local(names)
        return self.beside[folder]

    def violations(self, source: Source, found: Import) -> Iterator[tuple[str, str]]:
        runtime = self.runtime
        if source.path not in self.request["modules"]:
            runtime = runtime + self.development + self.dependencies([*self.request["build"], *_inline(source)])
        elif found.typing_only:
            runtime = runtime + self.development
        builder = _Builder(found.top, set(), self.standard, runtime, self.development)
        builder.package = self.installed.get(found.top)
        module, location = builder.build(), Location(Path(source.path), found.node.lineno, 0)
        for violation in find_violations([ModuleLocations(module, [location])], [], (), {}, self.standard):
            yield violation.error_code, (module.dev_top_levels or [module.package or found.top])[0]

    def report(self, source: Source, found: Import, code: str, package: str, reply: Reply) -> None:
        words = {"module": found.top, "package": package, "source": self.request["source"]}
        message, help = (text.format(**words) for text in _WORDING[code])
        finding = source.finding_at(
            found.node,
            code=code,
            message=message,
            help=help,
            identity=found.top,
            blocking=not found.optional,
            note="optional: the code carries on without it" if found.optional else "",
        )
        ignored = _IGNORE.findall(source.comments_on(span(found.node)))
        reply.report(finding, silenced=any(not codes or code in codes for codes in ignored))


class _Local:
    """Modules that an import finds in the project."""

    def __init__(self, names: Iterable[str]) -> None:
        self.below: dict[str, set[str]] = defaultdict(set)
        for name in names:
            top, _, rest = name.removesuffix(".__init__").partition(".")
            self.below[top].add(rest.partition(".")[0])

    def has(self, name: str) -> bool:
        """A folder with no `__init__.py` yields to an installed package, so only its own members count."""
        top, _, rest = name.partition(".")
        members = self.below.get(top, set())
        return "" in members or rest.partition(".")[0] in members


def _inline(source: Source) -> list[str]:
    """What a script declares for itself, as in PEP 723."""
    block = _SCRIPT_METADATA.search(source.text)
    try:
        metadata = tomllib.loads(re.sub(r"(?m)^# ?", "", block[1])) if block else {}
        return [canonicalize_name(Requirement(text).name) for text in metadata.get("dependencies", ())]
    except (ValueError, TypeError):
        return []
