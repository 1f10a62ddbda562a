"""Which distribution provides which importable module."""

import ast
import re
from collections.abc import Iterable
from importlib.metadata import Distribution, distributions
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ..core.errors import ServiceError
from ..sandbox.guest.source import PARSE_ERRORS, module_name, parse
from .model import Manifest
from .requirements import names_of

_UNLIKE_THEIR_NAMES = {
    "attrs": "attr attrs",
    "beautifulsoup4": "bs4",
    "factory-boy": "factory",
    "opencv-python": "cv2",
    "pillow": "PIL",
    "protobuf": "google.protobuf",
    "pyjwt": "jwt",
    "pyobjc": "objc AppKit Foundation Quartz",
    "pywin32": "pythoncom pywintypes win32api win32clipboard win32com win32con win32console win32event win32file "
    "win32gui win32pipe win32process win32security win32service win32serviceutil winerror",
    "scikit-learn": "sklearn",
    "setuptools": "setuptools pkg_resources distutils",
    "windows-curses": "curses",
}
"""Only for a package that is not installed, such as another platform's. Otherwise its own files say."""


def package_folder(name: str) -> Path:
    """Where one of Forge's own dependencies is installed."""
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        raise ServiceError(f"The package {name} is not installed.", "Install Forge again.")
    return Path(spec.origin).parent


def supported_minors(manifest: Manifest) -> set[int]:
    """The minor versions of Python 3 that the project runs on."""
    allowed = SpecifierSet(manifest.requires_python)
    minors = {minor for minor in range(100) if any(f"3.{minor}.{patch}" in allowed for patch in (0, 99))}
    return minors or set(range(100))


def absent_modules(manifest: Manifest, site_packages: Iterable[Path]) -> set[str]:
    """The modules of dependencies that are declared and not installed, such as another platform's."""
    missing = {*names_of([*manifest.for_users, *manifest.development])} - {*installed_modules(site_packages)}
    return {module for name in missing - {canonicalize_name(manifest.name)} for module in guess_modules(name)}


def distributions_in(site_packages: Iterable[Path]) -> list[Distribution]:
    return list(distributions(path=[str(folder) for folder in site_packages]))


def installed_modules(site_packages: Iterable[Path]) -> dict[str, list[str]]:
    """The modules of each distribution. Of two that have one name, the first is the one that is imported."""
    found = reversed(distributions_in(site_packages))
    provides = {canonicalize_name(name): _roots(each) for each in found if (name := each.metadata["Name"])}
    return {name: modules or guess_modules(name) for name, modules in provides.items()}


def _roots(distribution: Distribution) -> list[str]:
    """A distribution's outermost modules. Of a namespace package, only what it puts there is its own."""
    files = re.findall(r"(?m)^([\w/]+)\.(?:py|pyc|(?:[\w.-]*\.)?(?:so|pyd)),", distribution.read_text("RECORD") or "")
    modules = {module_name(f"{file}.py") for file in files if "__pycache__" not in file}
    roots = _outermost(modules)
    while shared := {name for name in roots if _is_shared(distribution, name)}:
        modules -= shared
        roots = _outermost(modules)
    listed = {*(distribution.read_text("top_level.txt") or "").split()} - {file.partition("/")[0] for file in files}
    return sorted({*roots, *listed} - {"__pycache__"})


def _outermost(modules: set[str]) -> set[str]:
    return {name for name in modules if modules.isdisjoint(accumulate(name.split(".")[:-1], "{}.{}".format))}


def _is_shared(distribution: Distribution, package: str) -> bool:
    return declares_namespace(Path(str(distribution.locate_file(f"{package.replace('.', '/')}/__init__.py"))))


def declares_namespace(file: Path) -> bool:
    """Whether a file is an `__init__.py` that only opens its package to other distributions, as pkgutil has it."""
    try:
        data = file.read_bytes()
        tree = parse(data) if re.search(rb"extend_path|declare_namespace", data) else None
    except (OSError, *PARSE_ERRORS):
        return False
    return tree is not None and not any(map(_defines, ast.walk(tree)))


def _defines(node: ast.AST) -> bool:
    match node:
        case ast.Name(name, ast.Store()):
            return name != "__path__"
        case ast.alias(name):
            return name not in ("pkgutil", "pkg_resources", "extend_path", "declare_namespace")
    return isinstance(node, ast.FunctionDef | ast.ClassDef)


def guess_modules(name: str) -> list[str]:
    """`google-api-core` may also be `google.api_core` or `google.api.core`."""
    bare = re.sub(r"^python-|^py-?|-python$|-?py$|-binary$", "", name)
    dotted = " ".join(name.replace("-", ".", dots) for dots in range(1, name.count("-") + 1))
    return _UNLIKE_THEIR_NAMES.get(name, f"{name} {bare} {dotted}").replace("-", "_").split()
