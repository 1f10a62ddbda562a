"""Source files of extension modules. Forge does not build them, so no test runs what they say."""

import re
from pathlib import PurePosixPath

from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment
from pygments.util import ClassNotFound

from ...project.model import Project

_SUFFIXES = {".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".cu", ".pyx", ".pxd", ".pxi", ".rs", ".f", ".f90"}
_BUILD_FILES = {"setup.py", "setup.cfg", "pyproject.toml", "build.py", "hatch_build.py"}
_NATIVE_BUILD_FILES = {"Cargo.toml", "CMakeLists.txt", "meson.build"}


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
    text = (project.root / path).read_text("latin-1")
    # In Cython, indentation is code.
    keeps_indentation = PurePosixPath(path).suffix.startswith(".p")
    return [
        value
        for kind, value in get_lexer_for_filename(path).get_tokens(text)
        if kind not in (Comment, Comment.Single, Comment.Multiline)
        and (value.strip() or "String" in str(kind) or (keeps_indentation and value.strip("\n")))
    ]
