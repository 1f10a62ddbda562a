"""How a project writes its tests, read from the ones that it has."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TypeVar

from ....project.encoding import decode
from ....project.guest.records import PYTEST_SETTINGS, Test
from ....project.model import Project
from ....sandbox.guest.source import FUNCTIONS, PARSE_ERRORS, last_name, parse

T = TypeVar("T")

MARK = "pinned"
"""In the name of each file that Forge makes."""
_SAMPLE = 12
_LINE_LENGTH = re.compile(r"(?m)^\s*(?:max[-_])?line[-_]length\s*=\s*(\d{2,3})\b")
_SETTINGS = ("ruff.toml", ".ruff.toml", *PYTEST_SETTINGS, ".flake8", ".editorconfig")
_FILE_NAME = re.compile(r"(?P<before>(?:tests?|check|spec)_?)?.*?(?P<after>_(?:tests?|spec|check))?\.py")
_STRING = re.compile(r"""#.*|(?s:\"\"\".*?\"\"\"|'''.*?''')|(["'])(?:\\.|(?!\1).)*\1""")


@dataclass(frozen=True)
class Style:
    neighbour: str
    """The test file that is nearest to the module, if there is any."""
    base: str | None
    """None for functions, empty for plain classes, and otherwise the dotted name of the test cases' base class."""
    prefix: str
    """Of a test's name."""
    annotated: bool
    quote: str
    indent: str
    newline: str
    line_length: int
    trees: dict[str, ast.Module]
    """The files that all this was read from, nearest first."""


def read_style(project: Project, path: str, tests: Sequence[Test], reaching: Sequence[Test], runner: str) -> Style:
    """For tests of the module at `path`. Of all the `tests`, those in `reaching` run it."""
    written = [each for each in tests if each.path in project.tests and each.function and not each.doctest]
    files = _nearest_first(path, written, reaching)[:_SAMPLE]
    texts = dict(_read(project, files or [path]))
    trees = {each: parse(texts[each]) for each in texts if files}
    return _style(project, texts, trees, written, runner)


def _style(
    project: Project, texts: dict[str, str], trees: dict[str, ast.Module], tests: Sequence[Test], runner: str
) -> Style:
    nearest = [each for each in tests if each.path == next(iter(trees), None)]
    data = [(project.root / each).read_bytes() for each in texts]
    return Style(
        neighbour=next(iter(trees), ""),
        base=_base(nearest, trees, runner),
        prefix=_commonest((_prefix(each.function.rpartition("::")[2]) for each in nearest), "test"),
        annotated=_is_annotated(trees.values()),
        quote=_commonest(filter(None, _STRING.findall("\n".join(texts.values()))), '"'),
        indent=_commonest(re.findall(r"(?m)^(?:def|class) .*:\n+([ \t]+)", "\n".join(texts.values())), "    "),
        newline=_commonest(("\r\n" if b"\r\n" in each else "\n" for each in data), "\n"),
        line_length=_line_length(project),
        trees=trees,
    )


def list_paths(project: Project, path: str, style: Style) -> list[str]:
    """Where the tests of the module at `path` may go, the best place first."""
    module = project.modules.get(path) or PurePosixPath(path).stem
    package, _, name = module.rpartition(".")
    is_shared = sum(each.rpartition(".")[2] == name for each in project.modules.values()) > 1
    stem = "_".join([package.rpartition(".")[2] if is_shared else "", name, MARK]).strip("_").replace("__", "_")
    if not style.neighbour:
        return [f"tests/test_{stem}.py"]
    neighbour = PurePosixPath(style.neighbour)
    own = str(neighbour.with_name(_name_like(neighbour.name, stem)))
    # Such a file finds the code by itself, and a new one beside it would not.
    extends_path = "sys.path" in ast.unparse(style.trees[style.neighbour])
    return [style.neighbour] if extends_path else list(dict.fromkeys([own, style.neighbour]))


def _name_like(model: str, stem: str) -> str:
    affixes = None if model in ("test.py", "tests.py") else _FILE_NAME.fullmatch(model)
    before, after = affixes.group("before", "after") if affixes else (None, None)
    return f"{stem}{after}.py" if after and not before else f"{before or 'test_'}{stem}.py"


def _nearest_first(path: str, tests: Sequence[Test], reaching: Sequence[Test]) -> list[str]:
    """Forge's own files come last, so that a second run sees what the first saw."""
    source = PurePosixPath(path)
    name = (source.parent.name if source.stem == "__init__" else source.stem).strip("_")
    sizes, reach = Counter(each.path for each in tests), Counter(each.path for each in reaching)

    def distance(file: str) -> tuple[object, ...]:
        place = PurePosixPath(file)
        shared = len({*place.parent.parts} & {*source.parent.parts})
        is_slow = bool(re.search("integration|e2e|functional|acceptance", file))
        return (
            MARK in place.name,
            is_slow,
            f"_{name}_" not in f"_{place.stem}_",
            -shared,
            -reach[file],
            -sizes[file],
            file,
        )

    return sorted(sizes, key=distance)


def _read(project: Project, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    for path in paths:
        with suppress(*PARSE_ERRORS):
            parse(text := decode((project.root / path).read_bytes()))
            yield path, text


def _base(nearest: Sequence[Test], trees: dict[str, ast.Module], runner: str) -> str | None:
    if not nearest:
        return {"pytest": None, "django": "django.test.SimpleTestCase"}.get(runner, "unittest.TestCase")
    if not _commonest(("::" in each.function for each in nearest), False):
        return None
    return _base_of({each.function.partition("::")[0] for each in nearest}, list(trees.values()), runner)


def _base_of(classes: set[str], trees: Sequence[ast.Module], runner: str) -> str:
    """`classes` are in the first of `trees`."""
    nodes = [node for node in trees[0].body if isinstance(node, ast.ClassDef) and node.name in classes]
    bases = {last_name(base) for node in nodes for base in node.bases}
    if runner == "django" or "django.test" in ast.unparse(trees[0]):
        return "django.test." + ("TestCase" if "TestCase" in bases else "SimpleTestCase")
    return "" if _is_plain(classes, bases, trees) else "unittest.TestCase"


def _is_plain(classes: set[str], bases: set[str], trees: Sequence[ast.Module]) -> bool:
    has_no_case = bases <= {"object"} or not any("TestCase" in ast.unparse(each) for each in trees)
    return has_no_case and all(name.startswith("Test") for name in classes)


def _is_annotated(trees: Iterable[ast.Module]) -> bool:
    functions = [node for tree in trees for node in ast.walk(tree) if isinstance(node, FUNCTIONS)]
    return _commonest((bool(each.returns) for each in functions if each.name.startswith("test")), False)


def _prefix(name: str) -> str:
    return "test" if name.startswith(("test", "load_tests")) else name.partition("_")[0]


def _line_length(project: Project) -> int:
    text = "\n".join((project.root / name).read_text("latin-1") for name in _SETTINGS if name in project.files)
    if match := _LINE_LENGTH.search(text):
        return max(60, min(int(match[1]), 320))
    return 79 if "[flake8]" in text else 88


def _commonest(values: Iterable[T], default: T) -> T:
    return next((value for value, _ in Counter(values).most_common(1)), default)
