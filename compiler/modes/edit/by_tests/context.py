"""What a model is shown of the project: the code that a request is about, its callers, and its tests."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

from .....project.index.names import Symbol
from .....project.outline import IMPORTS
from .....sandbox.guest.source import word_pattern
from ....coder.patches import is_python
from ....stages.impact import functions, nearest_callers, recorded_impact
from ....stages.relevant import look_up
from ....stages.request.target import fitting_functions, scores
from ....words import words
from ....workspace import Workspace
from .specification import Subject

_FUNCTIONS, _TEST_FILES = 3, 3
_CODE, _TESTS = 32_000, 5_000
"""The characters that are shown of one file, and of all files of code unless the model asks for more."""


def chosen_functions(work: Workspace) -> list[Symbol]:
    request = work.session.job.intent
    best = [symbol for symbol, score in Counter(dict(scores(work, words(request)))).most_common(_FUNCTIONS) if score]
    named, is_sure = fitting_functions(work, request)
    return list(dict.fromkeys(named if is_sure else [*named, *best]))[:_FUNCTIONS]


def first_files(work: Workspace, symbols: Collection[Symbol]) -> dict[str, str]:
    """By path: the code of `symbols`, the tests that mention them most, and the fixtures of those."""
    names: dict[str, list[str]] = defaultdict(list)
    for function in functions(work, symbols):
        names[function.path].append(function.name)
    code = {path: _excerpt(work, path, each, _CODE // len(names)) for path, each in names.items()}
    return code | dict(_tests(work, [each.parent.last if each.last == "__init__" else each.last for each in symbols]))


def callers(work: Workspace, symbols: Iterable[Symbol]) -> dict[str, list[str]]:
    return {str(symbol): nearest_callers(work, recorded_impact(work, symbol)) for symbol in symbols}


def subject_files(work: Workspace, subjects: Collection[Subject]) -> dict[str, str]:
    paths = dict.fromkeys(each.path for each in subjects if each.path in work.project.files)
    return {path: _excerpt(work, path, [each.name for each in subjects if each.path == path], _CODE) for path in paths}


def read(work: Workspace, names: Collection[str]) -> dict[str, str]:
    """Each symbol, or file of code or prose, that the model asks for."""
    paths = [name for name in names if name in work.project.files and name.endswith((".py", ".pyi", ".md", ".rst"))]
    return look_up(work, [name for name in names if name not in paths]) | {p: _cut(work.text(p), _CODE) for p in paths}


def _tests(work: Workspace, names: Collection[str]) -> Iterator[tuple[str, str]]:
    for path in _test_files(work, names):
        outline = work.outline(path)
        texts = {name: outline.text(node) for name in outline.parts if (node := outline.function(name))}
        yield path, _excerpt(work, path, [name for name, text in texts.items() if _mentions(text, names)], _TESTS)


def _test_files(work: Workspace, names: Collection[str]) -> list[str]:
    """The first is shown even if it mentions none of the names, for the project's style."""
    known = list(filter(work.text, filter(work.codebase.index.sources.get, work.project.tests)))
    fixtures = [path for path in known if path.endswith("conftest.py")]
    counts = Counter({path: _mentions(work.text(path), names) for path in known if path not in fixtures})
    ranked = [path for at, (path, found) in enumerate(counts.most_common(_TEST_FILES)) if found or not at]
    return [*fixtures[:_TEST_FILES], *ranked]


def _mentions(text: str, names: Iterable[str]) -> int:
    return sum(len(word_pattern(name).findall(text)) for name in names)


def _excerpt(work: Workspace, path: str, names: Iterable[str], most: int) -> str:
    """A whole file if it is short, and else its imports and these definitions."""
    text = work.text(path)
    if len(text) <= most or not is_python(path):
        return _cut(text, most)
    outline = work.outline(path)
    parts = ("\n".join(map(outline.text, outline.parts.get(name, ()))) for name in (IMPORTS, *names))
    return _cut("\n\n# …\n\n".join([*filter(None, parts), ""]), most)


def _cut(text: str, most: int) -> str:
    return text.rstrip() if len(text) <= most else text[:most].rpartition("\n")[0] + "\n# … and more"
