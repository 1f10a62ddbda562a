"""Which distribution provides which importable module."""

import re
from collections.abc import Iterable
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from .project import Manifest

_UNLIKE_THEIR_NAMES = {
    "attrs": "attr attrs",
    "beautifulsoup4": "bs4",
    "opencv-python": "cv2",
    "pillow": "PIL",
    "protobuf": "google",
    "pyjwt": "jwt",
    "pyobjc": "objc AppKit Foundation Quartz",
    "pywin32": "pythoncom pywintypes win32api win32clipboard win32com win32con win32console win32event win32file "
    "win32gui win32pipe win32process win32security win32service win32serviceutil winerror",
    "scikit-learn": "sklearn",
    "setuptools": "setuptools pkg_resources distutils",
    "windows-curses": "curses",
}
"""Only for a package that is not installed, such as another platform's. Otherwise its own files say."""


def for_users(manifest: Manifest) -> list[str]:
    return [*manifest.runtime, *(text for extra in manifest.extras.values() for text in extra)]


def absent(manifest: Manifest, site_packages: Iterable[Path]) -> set[str]:
    """The modules of dependencies that are declared and not installed, such as another platform's."""
    missing = {*names([*for_users(manifest), *manifest.development])} - {*installed(site_packages)}
    return {module for name in missing - {canonicalize_name(manifest.name)} for module in guess(name)}


def names(requirements: Iterable[str]) -> list[str]:
    return sorted({canonicalize_name(Requirement(text).name) for text in requirements})


def installed(site_packages: Iterable[Path]) -> dict[str, list[str]]:
    found = distributions(path=[str(folder) for folder in site_packages])
    provides = {canonicalize_name(name): _top_levels(each) for each in found if (name := each.metadata["Name"])}
    return {name: modules or guess(name) for name, modules in provides.items()}


def _top_levels(distribution: Distribution) -> list[str]:
    recorded = re.findall(r"(?m)^(\w+)(?:/|\.py,|\.[\w.-]*(?:so|pyd),)", distribution.read_text("RECORD") or "")
    return sorted({*recorded, *(distribution.read_text("top_level.txt") or "").split()} - {"__pycache__"})


def guess(name: str) -> list[str]:
    bare = re.sub(r"^python-|^py-?|-python$|-?py$|-binary$", "", name)
    return _UNLIKE_THEIR_NAMES.get(name, f"{name} {bare}").replace("-", "_").split()
