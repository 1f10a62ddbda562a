"""Sorting Python files into shipped modules, scripts and tests.

Most gates leave tests alone, so a name is not enough to make a file one: inside a package it must hold tests or
lie among them, and nothing that is judged may import it.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ...sandbox.guest.source import module_name, package_of
from .packages import TEST_FOLDERS, Installs, installed_path

_TEST_NAME = re.compile(r"(tests?_.*|.*_tests?|tests?)\.py")
_DEFINES_TESTS = re.compile(r"(?m)^\s*(async )?def test|^class Test")
_SHEBANG = re.compile(rb"#![^\n]*\b(python[\d.]*|uv run)\b")
# Patterns and not the parser, because the code may be newer than this Python.
_FROM_IMPORT = re.compile(r"\bfrom\s+([\w.]+)\s+import\s*(\([^)]*\)|.*)")
_PLAIN_IMPORT = re.compile(r"(?m)(?:^|[;:])\s*import\s+([\w., \t]+)|\b(?:import_module|__import__)\(\s*[\"']([\w.]+)")


class Roles(NamedTuple):
    modules: dict[str, str]
    scripts: tuple[str, ...]
    tests: tuple[str, ...]


def assign_roles(root: Path, files: Sequence[str], installs: Installs, entry_points: Iterable[str]) -> Roles:
    texts = {path: (root / path).read_text("utf-8-sig", "replace") for path in files if _is_python(root, path)}
    shipped = {path: installed for path in texts if (installed := installed_path(path, installs))}
    names = {path: module_name(shipped.get(path, path)) for path in texts}
    tests = _apparent_tests(texts, shipped)
    tests -= _imported_tests(set(shipped) - tests, tests, texts, names, set(entry_points))
    modules = {path: names[path] for path in shipped if path not in tests and _is_importable(shipped[path])}
    return Roles(modules, tuple(sorted(texts.keys() - tests - modules.keys())), tuple(sorted(tests)))


def _is_python(root: Path, path: str) -> bool:
    suffix = PurePosixPath(path).suffix
    if suffix:
        return suffix in {".py", ".pyw"}
    with (root / path).open("rb") as file:
        return bool(_SHEBANG.match(file.read(200)))


def _is_importable(installed: str) -> bool:
    return installed.endswith(".py") and all(part.isidentifier() for part in installed[:-3].split("/"))


def _apparent_tests(texts: Mapping[str, str], shipped: Mapping[str, str]) -> set[str]:
    suites = {path for path, text in texts.items() if _is_suite(path, text)}
    with_suites = {folder for path in suites for folder in _test_folders(path)}

    def is_helper(path: str) -> bool:
        folders = _test_folders(path)
        among_tests = with_suites.intersection(folders) if path in shipped else folders
        return bool(among_tests) or PurePosixPath(path).name == "conftest.py"

    return suites | set(filter(is_helper, texts))


def _is_suite(path: str, text: str) -> bool:
    return bool(_TEST_NAME.fullmatch(PurePosixPath(path).name) and _DEFINES_TESTS.search(text))


def _test_folders(path: str) -> list[PurePosixPath]:
    return [parent for parent in PurePosixPath(path).parents if parent.name in TEST_FOLDERS]


def _imported_tests(
    start: set[str], tests: set[str], texts: Mapping[str, str], names: Mapping[str, str], imported: set[str]
) -> set[str]:
    """The files among `tests` that `start` imports, directly or through each other."""
    reached: set[str] = set()
    while start or imported:
        imported |= {name for path in start for name in _imports(texts[path], names[path], path)}
        loaded = {name.rsplit(".", depth)[0] for name in imported for depth in range(name.count(".") + 1)}
        start, imported = {path for path in tests - reached if names[path] in loaded}, set()
        reached |= start
    return reached


def _imports(text: str, name: str, path: str) -> Iterator[str]:
    package = package_of(name, path)
    for origin, members in _FROM_IMPORT.findall(text):
        if level := len(origin) - len(origin.lstrip(".")):
            origin = f"{package.rsplit('.', level - 1)[0]}.{origin[level:]}".strip(".")
        yield origin
        yield from (f"{origin}.{member}" for member in re.findall(r"\w+", members))
    for listed, quoted in _PLAIN_IMPORT.findall(text):
        yield from re.findall(r"[\w.]+", listed or quoted)
