"""What a project's build adds to its files: generated modules, extensions, data, commands and metadata.

The tests run on a copy of the source with these products laid over it, so a mutant needs no build of its own.
"""

import base64
import os
import posixpath
import re
import shutil
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from filelock import FileLock

from ..core import folders
from ..core.cache import Cache
from ..core.errors import ServiceError
from ..core.hashing import digest, sha256
from ..sandbox.environments import Environment
from ..sandbox.interpreters import describe
from ..sandbox.local import SYSTEM_PATH
from ..sandbox.wheels import Builder, BuildFailed, Source, Wheel
from .discovery import git
from .discovery.build_system import is_package, needs_build
from .discovery.declarations import read_declarations
from .discovery.packages import installed_path
from .model import Project

FORMAT = 1
COMPILER_ERROR = "compiler-error.txt"
"""In the metadata of a build that went on without an optional extension."""
_KEPT, _LARGEST = 2 << 30, 1 << 30
"""Bytes of all builds in the cache, and of one unpacked wheel."""
_PASSIVE = (".py", ".pyi", ".md", ".rst")
"""Such a file counts for a build only if the build was seen to use it."""
_HELP = 'Mend the build. If the tests can do without it, set `build = "never"` in [tool.forge].'
_IN_SITE_PACKAGES = re.compile(r"^[^/]+\.data/(purelib|platlib)/")

Products = dict[str, bytes]
"""By path in a wheel."""


def folders_to_build(project: Project, policy: str = "auto") -> list[str]:
    """Of the project, which is "", and its members. `policy` is the setting `build`."""
    if policy == "never":
        return []
    members = (each.location.path for each in project.manifest.sources.values() if each.is_member and each.location)
    is_due = is_package if policy == "always" else needs_build
    return [folder for folder in ("", *members) if is_due(read_declarations(project.root / folder))]


def build_products(
    project: Project, folder: str, python: Path, builder: Builder, install: Callable[[Sequence[str]], Environment]
) -> Products:
    """Run the build of the project in `folder`, unless one was run on the same inputs."""
    source = _source(project, folder)
    cache = Cache(store := folders.cache() / "builds").within(_known_inputs(project, source, python))
    with _locked(store / f"{cache.scope}.lock"):
        used = cache.get("used")
        if used is not None and (stored := cache.get(_contents(project, used))):
            return {path: base64.b64decode(text) for path, text in stored.items()}
        with builder.build(source, install) as wheel:
            files = _read_wheel(wheel.path, source)
        products = _products(project, files, wheel)
        # The error may be this machine's, such as a missing header.
        if not wheel.compiler_error:
            used = sorted(_used_files(project, folder, files, products, wheel.read))
            cache.put(_contents(project, used), {path: base64.b64encode(products[path]).decode() for path in products})
            cache.put("used", used)
    cache.trim(_KEPT)
    return products


def is_metadata(path: str) -> bool:
    return path.partition("/")[0].endswith(".dist-info")


def is_importable(path: str) -> bool:
    """Whether a product lies among the packages, and is no metadata, command or shared data."""
    return not path.partition("/")[0].endswith((".dist-info", ".data"))


def is_native(path: str) -> bool:
    return bool({".so", ".dylib"}.intersection(PurePosixPath(path).suffixes))


@contextmanager
def _locked(lock: Path) -> Iterator[None]:
    """A change and its base usually need the same build at the same time."""
    try:
        held = FileLock(lock).acquire()
    except OSError as error:
        raise ServiceError(f"Forge's cache cannot be written: {error}", "Point FORGE_CACHE elsewhere.") from error
    with held:
        yield


def _source(project: Project, folder: str) -> Source:
    name = read_declarations(project.root / folder).name or folder or "the project"
    origin = project.origin
    if not (origin and origin.under and (top := git.top_level(origin.under))):
        return Source(name, project.root, folder, tags=(), help=_HELP)
    prefix = (origin.under / origin.path).resolve().relative_to(top.resolve()).as_posix()
    return Source(name, project.root, folder, prefix, git.latest_tags(top, origin.commit or "HEAD"), _HELP)


def _known_inputs(project: Project, source: Source, python: Path) -> str:
    """A hash of all that a build is taken to depend on before it has run."""
    tests, interpreter = set(project.tests), describe(python)
    files = {
        path: "" if path.endswith(_PASSIVE) else each for path, each in project.digests.items() if path not in tests
    }
    compilers = filter(None, (shutil.which(name, path=SYSTEM_PATH) for name in ("cc", "c++", "gfortran")))
    machine = [str(interpreter.executable), interpreter.release, *map(os.path.realpath, compilers)]
    return digest([FORMAT, files, source.folder, source.prefix, source.tags, machine])


def _contents(project: Project, paths: Sequence[str]) -> dict[str, str | None]:
    return {path: project.digests.get(path) for path in paths}


def _read_wheel(wheel: Path, source: Source) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(wheel) as archive:
            members = [each for each in archive.infolist() if not each.is_dir()]
            if sum(each.file_size for each in members) > _LARGEST:
                raise ValueError(f"it holds more than {_LARGEST >> 30} GiB")
            if outside := [each.filename for each in members if {"", ".."} & set(each.filename.split("/"))]:
                raise ValueError(f"it would install {outside[0]!r} outside the environment")
            return {
                _IN_SITE_PACKAGES.sub("", posixpath.normpath(each.filename)): archive.read(each) for each in members
            }
    except (zipfile.BadZipFile, ValueError) as error:
        raise BuildFailed(f"The wheel of {source.name} cannot be used: {error}.", source.help) from error


def _products(project: Project, files: Mapping[str, bytes], wheel: Wheel) -> Products:
    """The project's own file always holds. So does a module that was compiled, as by mypyc, or no mutant would run."""
    own = {installed_path(path, project.installs) or path for path in project.files}

    def is_product(path: str) -> bool:
        file = PurePosixPath(path)
        if is_metadata(path):
            return file.name != "RECORD"
        module = str(file.with_name(file.name.partition(".")[0] + ".py"))
        return path not in own and not ((is_native(path) or file.suffix == ".pyc") and module in own)

    products = {path: content for path, content in files.items() if is_product(path)}
    for path in [path for path in products if wheel.compiler_error and path.endswith(".dist-info/METADATA")]:
        products[posixpath.join(posixpath.dirname(path), COMPILER_ERROR)] = wheel.compiler_error.encode()
    return products


def _endings(paths: Sequence[str]) -> set[str]:
    return {"/".join(parts[at:]) for parts in (path.split("/") for path in paths) for at in range(len(parts))}


def _used_files(
    project: Project, folder: str, files: Mapping[str, bytes], products: Products, read: Sequence[str]
) -> Iterator[str]:
    """Those that the build opened, wherever it had copied them, or rewrote, or shipped under another name."""
    endings = _endings(read)
    copied = {sha256(content) for content in products.values()}
    for path, stamp in project.digests.items():
        installed, content = installed_path(path, project.installs), stamp.removesuffix("x")
        is_rewritten = installed in files and sha256(files[installed]) != content
        is_opened = not endings.isdisjoint([path, installed, path.removeprefix(f"{folder}/")])
        if path.endswith(_PASSIVE) and (is_opened or is_rewritten or content in copied):
            yield path
