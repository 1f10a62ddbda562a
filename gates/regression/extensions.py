"""Source files of extension modules. Tests judge one only if the build compiled it into a library that they load."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath

from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment
from pygments.util import ClassNotFound

from ...core.findings import Finding
from ...project.model import Project
from ...project.products import COMPILER_ERROR, is_native
from ...sandbox.guest.graphs import closure
from ..protocol import Context

_SUFFIXES = {".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".cu", ".pyx", ".pxd", ".pxi", ".rs", ".f", ".f90"}
_BUILD_FILES = {"setup.py", "setup.cfg", "pyproject.toml", "build.py", "hatch_build.py"}
_NATIVE_BUILD_FILES = {"Cargo.toml", "CMakeLists.txt", "meson.build"}
_INCLUDE = re.compile(r"""(?m)^\s*(?:#\s*include|include|cdef extern from)\s*["'<]([^"'>\n]+)""")
_EXPORT = re.compile(r"""(?m)(?:\{|\.def\w*\()\s*"(\w+)"\s*,|^\s*(?:def|cpdef)\b[^(\n]*?(\w+)\(""")


def compiled_sources(project: Project, products: Mapping[str, bytes], loaded: Collection[str]) -> set[str]:
    """Those that went into the libraries named `loaded`, with the files that they include."""
    libraries = [path for path in products if is_native(path) and PurePosixPath(path).name in loaded]
    sources = [file for file in map(PurePosixPath, project.files) if file.suffix.lower() in _SUFFIXES]

    def included(source: PurePosixPath) -> list[PurePosixPath]:
        names = {PurePosixPath(each).name for each in _INCLUDE.findall(_text(str(source), project))}
        return [each for each in sources if each.name in names or each == source.with_suffix(".pxd")]

    named = (source for path in libraries for source in _named_in(path, products[path], sources, project))
    return set(map(str, closure(named, included)))


def _named_in(library: str, content: bytes, sources: list[PurePosixPath], project: Project) -> Iterator[PurePosixPath]:
    """A compiler leaves the names of its files in a library. Of a stripped one, only the module's own file is known."""
    namesakes, module = Counter(source.name for source in sources), PurePosixPath(library).name.partition(".")[0]
    for source in sources:
        name = source.name if namesakes[source.name] == 1 else "/".join(source.parts[-2:])
        pattern = re.escape(name.encode(errors="replace")) + rb"\b"
        is_named = any(content[match.start() - 1] in b"/\0" for match in re.finditer(pattern, content))
        if is_named or re.search(rf"(PyInit_|_MODULE\(){re.escape(module)}\b", _text(str(source), project)):
            yield source


def exported_names(path: str, project: Project) -> list[str]:
    """The functions that a source file gives to Python, by a table of methods, pybind11 or Cython."""
    return sorted(set(map("".join, _EXPORT.findall(_text(path, project)))))


def compiler_errors(context: Context) -> Iterator[Finding]:
    """Of optional extensions. One blocks if the change may be its cause, or is in code that it kept from the tests."""
    head, base = context.project, context.base
    for error in _errors(context.environment().products):
        blocking = base is not None and (
            not _errors(context.environment_of(base).products)
            or any(is_built(path, head) for path in head.differing_files(base))
        )
        yield Finding(
            code="extension-not-built",
            message=f"The build went on without an extension that does not compile: {error}",
            help="Mend the code, or install what the compiler lacks.",
            blocking=blocking,
        )


def _errors(products: Mapping[str, bytes]) -> list[str]:
    return [each.decode(errors="replace") for path, each in products.items() if path.endswith(f"/{COMPILER_ERROR}")]


def _text(path: str, project: Project) -> str:
    return (project.root / path).read_text("latin-1")


def is_built(path: str, project: Project) -> bool:
    """Whether it lies in a package, beside what a build file names, or under a native build."""
    file = PurePosixPath(path)
    if file.suffix.lower() not in _SUFFIXES:
        return False
    if path.startswith(("src/", *(f"{source}/" for source in project.installs))):
        return True
    if any(str(folder / name) in project.files for folder in file.parents for name in _NATIVE_BUILD_FILES):
        return True
    texts = ((project.root / name).read_text("latin-1") for name in _BUILD_FILES.intersection(project.files))
    named = rf"{re.escape(file.name)}|[\"']{re.escape(file.parts[0])}(/[^\"']*\.(c|pyx)\w*)?[\"']"
    return any(re.search(named, text) for text in texts if re.search(r"(?i)ext(ension|[-_]modules)|cffi", text))


def is_same_code(path: str, one: Project, other: Project) -> bool:
    """Whether only comments and blank space differ."""
    if PurePosixPath(path).suffix.lower() not in _SUFFIXES or not (path in one.files and path in other.files):
        return False
    try:
        return _tokens(path, one) == _tokens(path, other)
    except ClassNotFound:
        return False


def _tokens(path: str, project: Project) -> list[str]:
    text = _text(path, project)
    # In Cython, indentation is code.
    keeps_indentation = PurePosixPath(path).suffix.startswith(".p")
    return [
        value
        for kind, value in get_lexer_for_filename(path).get_tokens(text)
        if kind not in (Comment, Comment.Single, Comment.Multiline)
        and (value.strip() or "String" in str(kind) or (keeps_indentation and value.strip("\n")))
    ]
