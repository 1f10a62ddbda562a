"""One manifest out of whichever packaging files a project has."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ..model import Manifest
from . import poetry
from .declarations import Declarations, read_toml
from .requirements import RequirementReader
from .tox import read_tox

PYPROJECT = "pyproject.toml"
_FOR_DEVELOPMENT = re.compile(
    r"(^|[-_./])(dev(el(op(ment)?)?)?|test(s|ing)?|doc(s|umentation)?|lint(ing)?|typ(ing|es)|mypy|ci|cov(erage)?"
    r"|check(s|ing)?|style|qa|bench(marks?)?)($|[-_./])"
)
_REQUIREMENTS_FILE = re.compile(r"((tests?|docs?)/)?([\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.txt")
_LOCAL_FILE = re.compile(r"requirements[-_/]local\.txt|local[-_]requirements\.txt")
"""Django projects' name for development. An extra called `local` is a feature."""
_RUNTIME_FILES = (
    "requirements.txt",
    *(f"requirements/{name}.txt" for name in ("production", "prod", "base", "main", "runtime", "common")),
    "requirements.in",
)


class ParsedManifest(NamedTuple):
    manifest: Manifest
    """With no sources and no locked versions yet."""
    extras: Mapping[str, tuple[str, ...]]
    """Every extra, also those for development."""
    paths: Mapping[str, str]
    """The dependencies that some file gives by a path."""


def read_manifest(declared: Declarations, files: Sequence[str], name_at: Callable[[str], str]) -> ParsedManifest:
    reader = RequirementReader(declared.root, name_at)
    # Nothing is audited from what only development needs, so a line that cannot be read there does no harm.
    lenient = RequirementReader(declared.root, name_at)
    source, lines = _runtime(declared, files)
    runtime = (*reader.read(lines, source), *_conditional(declared, reader))
    groups = {
        name: (lenient if _FOR_DEVELOPMENT.search(name.lower()) else reader).read(lines, source or PYPROJECT)
        for name, lines in _extras(declared).items()
    }
    runtime = _without_itself(runtime, declared.name, groups)
    extras = _for_users(groups, declared.name)
    development = (*_for_development(groups), *lenient.read(_development(declared, files), PYPROJECT))
    lenient.read(_other_declarations(declared, files), PYPROJECT)
    manifest = Manifest(
        name=declared.name,
        version=declared.version,
        entry_points=declared.entry_points,
        requires_python=_requires_python(declared),
        runtime=runtime,
        extras=extras,
        development=_without_itself(development, declared.name, {}),
        source=source,
        unread=tuple(reader.unread),
    )
    return ParsedManifest(manifest, groups, lenient.paths | reader.paths)


def _other_declarations(declared: Declarations, files: Sequence[str]) -> list[str]:
    """A dependency is often declared by name in one place, and tied to its folder in another."""
    table = declared.get("tool.poetry.dependencies", {})
    listed = [path for path in files if path in _RUNTIME_FILES or _REQUIREMENTS_FILE.fullmatch(path)]
    return [
        *poetry.lines(table),
        *poetry.lines(table, optional=True),
        *_pipfile(declared, "packages"),
        *_includes(listed),
    ]


def _runtime(declared: Declarations, files: Sequence[str]) -> tuple[str, object]:
    """The first place that declares the dependencies, and its lines."""
    from_files = _dynamic(declared.get("tool.setuptools.dynamic.dependencies", {}))
    hatch_files = declared.get("tool.hatch.metadata.hooks.requirements_txt.files", [])
    places = [
        (PYPROJECT, declared.get("project", {}).get("dependencies", [])),
        (PYPROJECT, from_files or _includes(hatch_files)),
        (PYPROJECT, poetry.lines(declared.get("tool.poetry.dependencies", {}))),
        (PYPROJECT, declared.get("tool.flit.metadata.requires", [])),
        (declared.setup_file, declared.setup.get("install_requires", [])),
        *((name, _includes([name.rpartition("/")[2]])) for name in _runtime_files(declared, files)),
        ("Pipfile", _pipfile(declared, "packages")),
    ]
    for source, lines in places:
        if lines != []:
            return source, lines
    if "dependencies" in declared.get("project.dynamic", []) and not declared.get("tool.poetry", {}):
        return PYPROJECT, None
    return (PYPROJECT if declared.pyproject else ""), []


def _runtime_files(declared: Declarations, files: Sequence[str]) -> list[str]:
    return [name for name in _RUNTIME_FILES if name in files and (declared.root / name).stat().st_size]


def _pipfile(declared: Declarations, section: str) -> list[str]:
    """A Pipfile's constraints are a subset of Poetry's."""
    return poetry.lines(read_toml(declared.root, "Pipfile").get(section, {}))


def _conditional(declared: Declarations, reader: RequirementReader) -> Iterator[str]:
    """setuptools reads an extra named `:MARKER` as dependencies for wherever the marker holds."""
    if declared.setup.get("extras_require", {}) is None:
        reader.fail("setup.py", "The extras are not a literal table, and Forge does not run code to find them.")
    for name, lines in declared.argument("extras_require", {}).items():
        if name.startswith(":") and isinstance(lines, list):
            yield from reader.read([f"{line}; {name[1:]}" for line in lines], declared.setup_file)


def _extras(declared: Declarations) -> dict[str, object]:
    dynamic = declared.get("tool.setuptools.dynamic.optional-dependencies", {})
    return {
        **{name: lines for name, lines in declared.argument("extras_require", {}).items() if name[:1] != ":"},
        **declared.get("tool.flit.metadata.requires-extra", {}),
        **poetry.extras(declared),
        **{name: _dynamic(table) for name, table in dynamic.items()},
        **declared.get("project.optional-dependencies", {}),
    }


def _for_users(groups: Mapping[str, tuple[str, ...]], name: str) -> dict[str, tuple[str, ...]]:
    features = {extra: lines for extra, lines in groups.items() if not _FOR_DEVELOPMENT.search(extra.lower())}
    return {extra: _without_itself(lines, name, features) for extra, lines in features.items()}


def _for_development(groups: Mapping[str, tuple[str, ...]]) -> list[str]:
    return [line for extra, lines in groups.items() if _FOR_DEVELOPMENT.search(extra.lower()) for line in lines]


def _development(declared: Declarations, files: Sequence[str]) -> list[str]:
    environments = declared.get("tool.hatch.envs", {}).values()
    lists = [
        *declared.get("dependency-groups", {}).values(),
        *declared.get("tool.pdm.dev-dependencies", {}).values(),
        *(table.get(key, []) for table in environments for key in ("dependencies", "extra-dependencies")),
        declared.get("tool.uv.dev-dependencies", []),
        declared.argument("tests_require", []),
        poetry.development(declared),
        _pipfile(declared, "dev-packages"),
        _includes(_development_files(files)),
        read_tox(declared).dependencies,
        *(declared.get(f"tool.forge.test{dash}dependencies", []) for dash in "-_"),
    ]
    # The other entries of a dependency group include another group, and every group is read anyway.
    return [line for lines in lists for line in lines if isinstance(line, str)]


def _development_files(files: Sequence[str]) -> list[str]:
    listed = filter(_REQUIREMENTS_FILE.fullmatch, files)
    return [path for path in listed if _FOR_DEVELOPMENT.search(path) or _LOCAL_FILE.fullmatch(path)]


def _dynamic(table: Mapping[str, Any]) -> list[str]:
    names = table.get("file", [])
    return _includes([names] if isinstance(names, str) else names)


def _includes(names: Iterable[str]) -> list[str]:
    return [f"-r {name}" for name in names]


def _without_itself(lines: Iterable[str], name: str, extras: Mapping[str, tuple[str, ...]]) -> tuple[str, ...]:
    """`shop[fast]`, in shop's own requirements, stands for that extra and not for a release on an index."""
    kept: list[str] = []
    for line in lines:
        requirement = Requirement(line)
        if canonicalize_name(requirement.name) != canonicalize_name(name):
            kept.append(line)
            continue
        others = {extra: lines for extra, lines in extras.items() if extra not in requirement.extras}
        for extra in sorted(requirement.extras):
            kept += _without_itself(extras.get(extra, ()), name, others)
    return tuple(dict.fromkeys(kept))


def _requires_python(declared: Declarations) -> str:
    return (
        declared.get("project.requires-python", "")
        or poetry.python(declared)
        or declared.get("tool.flit.metadata.requires-python", "")
        or declared.argument("python_requires", "")
    )
