"""The adapter to deptry: its rules, applied to what the project declares and not to the environment that it runs in.

The imports come from the syntax tree: deptry's own reader skips a file that it cannot parse, misses `__import__` and
imports for type checkers, and does not say which imports are optional.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from deptry.dependency import Dependency
from deptry.imports.location import Location
from deptry.module import ModuleBuilder, ModuleLocations
from deptry.violations.finder import find_violations
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ....sandbox.guest.source import prefixes
from ...guest.imports import Import, imports
from ...guest.reply import Reply
from ...guest.source import CheckedFile, own_lines, read
from . import DeptryJob

_IGNORE = re.compile(r"#\s*deptry:\s*ignore\b(?:\s*\[([^\]]*)\])?")
_SCRIPT_METADATA = re.compile(r"(?m)^# /// script\n((?:#(?: .*)?\n)+?)# ///$")
_RUNNERS = {"setup.py": {"setuptools", "distutils"}, "noxfile.py": {"nox"}, "tasks.py": {"invoke"}}
"""A tool that runs a script is there when the script imports it."""
_BUILT_ON = {
    "alembic": ("sqlalchemy",),
    "django": ("asgiref",),
    "fastapi": ("pydantic", "starlette"),
    "flask": ("click", "itsdangerous", "jinja2", "markupsafe", "werkzeug"),
    "flask-migrate": ("alembic", "sqlalchemy"),
    "flask-sqlalchemy": ("sqlalchemy",),
    "flask-wtf": ("wtforms",),
    "sqlmodel": ("pydantic", "sqlalchemy"),
}
"""What a framework cannot be installed without, and has its users import. Declaring the framework declares these."""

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


def analyse(job: DeptryJob) -> Reply[None]:
    reply, judge = Reply(), _Judge(job)
    for source in read(job.root, job.files, reply.unchecked):
        judge.check(source, reply)
        reply.examined.append(source.path)
    return reply


class _Judge:
    def __init__(self, job: DeptryJob) -> None:
        self.job = job
        self.standard = frozenset(job.standard)
        shipped = {*job.modules.values()} - {*job.namespaces}
        self.shipped = _Local([*shipped, *job.compiled], job.compiled)
        self.beside: dict[PurePosixPath, _Local] = {}
        self.runtime = [*job.runtime, *(part for name in job.runtime for part in _BUILT_ON.get(name, ()))]
        self.providers = _Providers(job.provides, [*job.runtime, *job.development])

    def check(self, source: CheckedFile, reply: Reply[None]) -> None:
        located = {
            (found.node, self.providers.module(found.name, self.shipped.folders)): found
            for found in self.foreign(source)
        }
        for (_, module), found in located.items():
            for code, package in self.violations(source, found, module):
                self.report(source, found, code, {"module": module, "package": package}, reply)

    def foreign(self, source: CheckedFile) -> Iterator[Import]:
        for found in imports(source.tree):
            for_other_python = found.by_version and found.top in self.job.ever_standard
            for_checkers = found.typing_only and found.top in {"_typeshed", "typing_extensions"}
            known = found.top in self.standard or for_other_python or for_checkers
            if found.top and not known and not self.is_local(source, found):
                yield found

    def is_local(self, source: CheckedFile, found: Import) -> bool:
        if self.shipped.has(found.name):
            return True
        if source.path in self.job.modules:
            return False
        script = PurePosixPath(source.path)
        folders = (script.parent, PurePosixPath())
        return found.top in _RUNNERS.get(script.name, ()) or any(self.local(f).has(found.name) for f in folders)

    def local(self, folder: PurePosixPath) -> "_Local":
        if folder not in self.beside:
            paths = [path for path in map(PurePosixPath, self.job.python) if path.is_relative_to(folder)]
            names = [".".join(path.relative_to(folder).with_suffix("").parts) for path in paths]
            self.beside[folder] = _Local(names)
        return self.beside[folder]

    def violations(self, source: CheckedFile, found: Import, name: str) -> Iterator[tuple[str, str]]:
        owners, development = self.providers.owners(name), self.job.development
        allowed = self.runtime
        if source.path not in self.job.modules:
            inline = _inline(source)
            allowed = [*allowed, *development, *self.job.build, *inline]
            owners = owners | {each for each in inline if _may_provide(each, found.name)}
        elif found.typing_only:
            allowed = [*allowed, *development]
        builder = _Builder(
            name, set(), self.standard, *(_providing(name, owners, each) for each in (allowed, development))
        )
        builder.package = min(owners.intersection(self.job.installed), default=None)
        module, location = builder.build(), Location(Path(source.path), found.node.lineno, 0)
        for violation in find_violations([ModuleLocations(module, [location])], [], (), {}, self.standard):
            yield violation.error_code, (module.dev_top_levels or [module.package or name])[0]

    def report(self, source: CheckedFile, found: Import, code: str, names: dict[str, str], reply: Reply[None]) -> None:
        words = names | {"source": self.job.source}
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
        ignored = _IGNORE.findall(source.comments_on(own_lines(found.node)))
        reply.report(finding, silenced=any(not codes or code in codes for codes in ignored))


def _providing(module: str, owners: set[str], names: Iterable[str]) -> list[Dependency]:
    return [Dependency(name, Path(), [module]) for name in names if name in owners]


def _may_provide(distribution: str, name: str) -> bool:
    """By its name alone."""
    return any(canonicalize_name(start) == distribution for start in prefixes(name))


class _Providers:
    """Which distributions an import needs. Those that share a namespace package provide only their own part of it."""

    def __init__(self, provides: Mapping[str, list[str]], declared: Iterable[str]) -> None:
        self.declared = set(declared)
        self.roots: dict[str, set[str]] = defaultdict(set)
        self.namespaces: dict[str, set[str]] = defaultdict(set)
        for distribution, modules in provides.items():
            for module in modules:
                self.roots[module].add(distribution)
                for namespace in prefixes(module)[:-1]:
                    self.namespaces[namespace].add(distribution)

    def module(self, name: str, own_namespaces: set[str]) -> str:
        """The start of `name` that decides who provides it."""
        starts = prefixes(name.removesuffix(".*"))
        known = [start for start in starts if start in self.roots]
        # A package may bring parts of itself in distributions of their own.
        declared = [start for start in known if self.roots[start] & self.declared]
        unknown = sorted({*starts}.difference(self.namespaces, own_namespaces), key=len)
        return (declared or known or unknown[:1] or starts)[-1]

    def owners(self, module: str) -> set[str]:
        return self.roots.get(module) or self.namespaces.get(module, set())


class _Local:
    """Modules that an import finds in the project."""

    def __init__(self, names: Iterable[str], compiled: Iterable[str] = ()) -> None:
        self.modules = {name.removesuffix(".__init__") for name in names}
        self.folders = {folder for name in self.modules for folder in prefixes(name)[:-1]}
        self.modules.update(f"{folder}.{name}" for name in compiled for folder in self.folders)

    def has(self, name: str) -> bool:
        """A folder with no `__init__.py` yields to an installed package, so only its own members count."""
        name = name.removesuffix(".*")
        return not self.modules.isdisjoint(prefixes(name)) or ("." in name and name in self.folders)


def _inline(source: CheckedFile) -> list[str]:
    """What a script declares for itself, as in PEP 723."""
    block = _SCRIPT_METADATA.search(source.text)
    try:
        metadata = tomllib.loads(re.sub(r"(?m)^# ?", "", block[1])) if block else {}
        return [canonicalize_name(Requirement(text).name) for text in metadata.get("dependencies", ())]
    except (ValueError, TypeError):
        return []
