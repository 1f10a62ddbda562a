"""What a project ships: each folder or file, and its path once installed."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from .declarations import Declarations

Installs = dict[str, str]

TEST_FOLDERS = frozenset({"tests", "test", "testing", "unit_tests", "integration_tests", "e2e"})
_NOT_PACKAGES = TEST_FOLDERS | {
    *("docs", "doc", "documentation", "examples", "example", "samples", "demo", "demos", "notebooks"),
    *("scripts", "bin", "tools", "ci", "benchmarks", "benchmark", "bench", "build", "dist", "fuzz", "migrations"),
}
_NOT_MODULES = re.compile(
    r"(setup|conftest|noxfile|toxfile|tasks|fabfile|dodo|manage|hatch_build|build|versioneer|__init__|__main__"
    r"|tests?|test_.*|.*_test)\.py"
)


def find_installs(declared: Declarations, files: Sequence[str]) -> Installs:
    python = [path for path in files if path.endswith(".py")]
    present = {*python, *folders_of(python)}
    named = {source: target for source, target in _listed_installs(declared).items() if source in present}
    roots = _roots(declared)
    # What lies beside a declared package in src/ is importable too, and must not pass as a script.
    if "src" not in named and not _is_package_called_src(declared, python):
        roots.append("src")
    found: Installs = {}
    for root in roots:
        found |= _children(posixpath.normpath(root), python)
    return _outermost(found | named) or _flat(declared, python)


def combined_installs(declared: Declarations, members: Mapping[str, Declarations], files: Sequence[str]) -> Installs:
    """What a project and those in its subfolders `members` install, less what would overwrite an earlier file."""
    if not members:
        return find_installs(declared, files)
    owned = _by_owner(files, members)
    installs = find_installs(declared, owned[""])
    taken = {installed_path(path, installs) for path in owned[""]}
    for folder, member in members.items():
        for source, target in find_installs(member, owned[folder]).items():
            paths = {installed_path(path, {source: target}) for path in owned[folder]} - {""}
            if taken.isdisjoint(paths):
                taken |= paths
                installs[posixpath.normpath(f"{folder}/{source}")] = target
    return installs


def _by_owner(files: Sequence[str], folders: Iterable[str]) -> dict[str, list[str]]:
    """Each file under the innermost of `folders` that holds it, as a path from there. The rest are under ""."""
    owned: dict[str, list[str]] = {folder: [] for folder in (*sorted(folders, key=len, reverse=True), "")}
    for path in files:
        folder = next(each for each in owned if not each or path.startswith(f"{each}/"))
        owned[folder].append(path.removeprefix(f"{folder}/"))
    return owned


def folders_of(paths: Iterable[str]) -> set[str]:
    return {parent.as_posix() for path in paths for parent in PurePosixPath(path).parents[:-1]}


def _roots(declared: Declarations) -> list[str]:
    """Folders whose children are installed."""
    roots = [
        _package_folders(declared).get("", ""),
        *declared.get("tool.setuptools.packages.find.where", []),
        declared.argument("where", ""),
        *declared.get("tool.hatch.build.targets.wheel.sources", []),
        *declared.get("tool.hatch.build.sources", []),
        declared.get("tool.pdm.build.package-dir", ""),
        declared.get("tool.uv.build-backend.module-root", ""),
        declared.get("tool.maturin.python-source", ""),
    ]
    return [root for root in roots if root]


def _package_folders(declared: Declarations) -> dict[str, str]:
    table = declared.get("tool.setuptools.package-dir", {}) or declared.argument("package_dir", {})
    return {package: folder for package, folder in table.items() if isinstance(folder, str)}


def _listed_installs(declared: Declarations) -> Installs:
    """The packages and modules that the project lists one by one."""
    hatch = [
        *declared.get("tool.hatch.build.targets.wheel.packages", []),
        *declared.get("tool.hatch.build.packages", []),
    ]
    pairs = [*_setuptools(declared), *_poetry(declared), *_flit(declared)]
    pairs += [(folder, PurePosixPath(folder).name) for folder in hatch]
    installs = {posixpath.normpath(source).lstrip("/"): posixpath.normpath(target) for source, target in pairs}
    inside = {source: target for source, target in installs.items() if not target.startswith(("..", "/"))}
    return {source: target for source, target in inside.items() if source not in TEST_FOLDERS}


def _setuptools(declared: Declarations) -> list[tuple[str, str]]:
    folders = _package_folders(declared)
    packages = declared.get("tool.setuptools.packages", []) or declared.argument("packages", [])
    modules = declared.get("tool.setuptools.py-modules", []) or declared.argument("py_modules", [])
    mapped = [(folder, _path(package)) for package, folder in folders.items() if package]
    listed = [*map(_path, packages), *(f"{_path(module)}.py" for module in modules)]
    return [*((posixpath.join(folders.get("", ""), path), path) for path in listed), *mapped]


def _poetry(declared: Declarations) -> list[tuple[str, str]]:
    pairs = []
    for entry in declared.get("tool.poetry.packages", []):
        path = entry["include"].partition("/*")[0]
        pairs.append((posixpath.join(entry.get("from", ""), path), posixpath.join(entry.get("to", ""), path)))
    return pairs


def _flit(declared: Declarations) -> list[tuple[str, str]]:
    path = _path(declared.get("tool.flit.module.name", ""))
    return [(path, path), (f"{path}.py", f"{path}.py")] if path else []


def _path(dotted: str) -> str:
    return dotted.replace(".", "/")


def _children(root: str, python: Iterable[str]) -> Installs:
    names = {path.removeprefix(f"{root}/").partition("/")[0] for path in python if path.startswith(f"{root}/")}
    return {f"{root}/{name}": name for name in sorted(names) if name != "__init__.py"}


def _is_package_called_src(declared: Declarations, python: Sequence[str]) -> bool:
    if not any(path.startswith("src/") for path in python):
        return False
    imports_src = re.compile(rb"(?m)^\s*(from|import) src\b")
    return any(imports_src.search((declared.root / path).read_bytes()) for path in python)


def _flat(declared: Declarations, python: Sequence[str]) -> Installs:
    """With nothing declared: the packages at the top, and what carries the project's name.

    An application has nothing of that name, and all its top-level code counts.
    """
    tops = {path.partition("/")[0] for path in python}
    own = re.sub(r"[-.]", "_", declared.name.lower())
    namesakes = {top for top in tops if top.lower().removesuffix(".py") == own}
    usable = set(filter(_may_ship, tops))
    packages = {top for top in usable if f"{top}/__init__.py" in python}
    return {top: top for top in sorted(namesakes | packages if namesakes else usable)}


def _may_ship(top: str) -> bool:
    return top.removesuffix(".py").isidentifier() and top not in _NOT_PACKAGES and not _NOT_MODULES.fullmatch(top)


def _outermost(installs: Installs) -> Installs:
    """The installs without those that an enclosing one already implies."""
    return {
        source: target
        for source, target in sorted(installs.items())
        if installed_path(source, {key: value for key, value in installs.items() if key != source}) != target
    }


def installed_path(path: str, installs: Mapping[str, str]) -> str:
    """Where `path` goes, or nothing if it is not shipped."""
    place = PurePosixPath(path)
    for prefix in (place, *place.parents):
        if (target := installs.get(prefix.as_posix())) is not None:
            return (target / place.relative_to(prefix)).as_posix()
    return ""
