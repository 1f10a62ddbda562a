"""Virtual environments in Forge's cache. Run their Python in the sandbox only: packages can hook its start."""

import hashlib
import json
import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.metadata import distributions
from pathlib import Path

from filelock import FileLock
from packaging.version import Version

from ..core.errors import ServiceError
from ..core.events import Finished, Listener, Started, ignore
from ..core.folders import cache
from ..core.text import count
from . import installer
from .interpreters import OLDEST, Interpreter, describe, find_python, specifier, venv_version

FORMAT = 1


@dataclass(frozen=True)
class Environment:
    python: Path
    version: tuple[int, int]
    site_packages: tuple[Path, ...]
    readable: tuple[Path, ...]
    """All that a sandbox must show for `python` to work."""
    key: str
    """Changes when the interpreter or the set of packages does."""
    overlaid: Mapping[str, bytes] = field(default_factory=dict, compare=False, repr=False)
    """The files that come from no index, by path in site-packages."""
    excludes: tuple[str, ...] = ()
    """The names that no index was asked for."""
    products: Mapping[str, bytes] = field(default_factory=dict, compare=False, repr=False)
    """What the project's own build adds to its files, by path in a wheel. They go into each copy of the project."""


def build_environment(
    python: Path,
    requirements: Iterable[str],
    listener: Listener = ignore,
    *,
    constraints: Iterable[str] = (),
    excludes: Iterable[str] = (),
    alone: bool = False,
    supply: installer.Supply | None = None,
) -> Environment:
    """`constraints` fix the versions of whatever `requirements` bring in, and install nothing themselves.

    No package that `excludes` names is fetched, whichever other requires it.
    `alone` is for a wheel that is wanted for a native program: it gets no dependencies and no bytecode.
    Without `supply`, a package that has no wheel is refused.
    """
    interpreter, wanted, pins = describe(python), installer.checked(requirements), installer.checked(constraints)
    names = tuple(installer.checked(excludes))

    def fill(new: Environment) -> None:
        if not wanted:
            return
        with task(f"install {_named(wanted)}", listener), _excluding(names) as options:
            _install(new, wanted, pins, [*options, "--no-deps"] if alone else options, supply)
            if not alone:
                _compile(interpreter, new)

    recipe = ["alone" if alone else "built", wanted, *pins, *(f"not {name}" for name in names)]
    return replace(_cached(interpreter, recipe, fill), excludes=names)


def overlay(base: Environment, files: Mapping[str, bytes]) -> Environment:
    """`files`, by path in site-packages, ahead of the packages of `base`."""
    if not files:
        return base
    interpreter, beneath = describe(base.python), _site(base.python.parents[1], base.version)

    def fill(new: Environment) -> None:
        for path, content in files.items():
            (new.site_packages[0] / path).parent.mkdir(parents=True, exist_ok=True)
            (new.site_packages[0] / path).write_bytes(content)
        _extend(new, [f"site.addsitedir({str(beneath)!a})"])
        inherit_commands(new.python, new.site_packages[0], base)

    contents = {path: hashlib.sha256(content).hexdigest() for path, content in sorted(files.items())}
    top = _cached(interpreter, ["overlaid", beneath, contents], fill)
    return replace(
        base,
        python=top.python,
        site_packages=top.site_packages + base.site_packages,
        readable=(*top.readable, *base.readable),
        key=_digest([top.key, base.key]),
        overlaid=files,
    )


def inherit_commands(python: Path, site: Path, base: Environment) -> None:
    """Put the commands of `site` and of `base` beside `python`. Those of `base` would start a Python without `site`."""
    for point in (
        point for each in distributions(path=[*map(str, (site, *base.site_packages))]) for point in each.entry_points
    ):
        if point.group in ("console_scripts", "gui_scripts"):
            write_command(python, point.name, point.value)
    _link_commands(base.python, python)


def write_command(python: Path, name: str, target: str) -> None:
    """Put a console script beside `python`, unless one of that name is there."""
    code = (
        "import sys; del sys.path[0], sys.argv[0]; from importlib.metadata import EntryPoint; "
        f"sys.exit(EntryPoint('', {target!a}, '').load()())"
    )
    if re.fullmatch(r"\w[\w.-]*", name) and not (command := python.with_name(name)).exists():
        # A shell script, since a `#!` line cannot hold a path with spaces.
        command.write_text(f'#!/bin/sh\nexec {shlex.join([str(python), "-c", code])} "$0" "$@"\n', encoding="utf-8")
        command.chmod(0o755)


def _link_commands(original: Path, python: Path) -> None:
    """Link beside `python` whatever stands beside `original` and not yet there."""
    for command in original.parent.iterdir():
        if not os.path.lexists(link := python.with_name(command.name)):
            link.symlink_to(command)


def existing_environment(venv: Path) -> Environment:
    """The packages of `venv` under a trusted Python of its version.

    Its interpreter and `.pth` files are left out, so an editable install never shadows the copy under test.
    """
    version = venv_version(venv)
    if version is None:
        raise ServiceError(f"{venv} holds no CPython packages.", "Create it again, or remove it.")
    sites = _sites(venv.resolve(), version)
    interpreter = describe(find_python(f"=={version[0]}.{version[1]}.*"))

    def link(new: Environment) -> None:
        _extend(new, [f"sys.path.append({str(site)!a})" for site in sites])
        # Found before any that the project's environment holds.
        (new.site_packages[0] / "sitecustomize.py").touch()

    linked = _cached(interpreter, ["existing", sites], link)
    contents = sorted(entry.name for site in sites for entry in site.iterdir())
    return replace(linked, site_packages=sites, readable=linked.readable + sites, key=_digest([linked.key, contents]))


def join(first: Environment, second: Environment) -> Environment:
    """The packages of `first`, then of `second`. Any process that starts its Python sees both."""
    folders = [_site(part.python.parents[1], part.version) for part in (first, second)]
    steps = [f"site.addsitedir({str(folder)!a})" for folder in folders]
    ahead = _newer_backports(first, second)

    def fill(new: Environment) -> None:
        _extend(new, steps)
        for module in ahead:
            (new.site_packages[0] / module.name).symlink_to(module)

    joined = _cached(describe(first.python), ["joined", folders, *ahead], fill)
    return replace(
        joined,
        site_packages=first.site_packages + second.site_packages,
        readable=(*joined.readable, *first.readable, *second.readable),
        key=_digest([first.key, second.key]),
        overlaid={**second.overlaid, **first.overlaid},
        excludes=(*first.excludes, *second.excludes),
        products={**second.products, **first.products},
    )


def _newer_backports(project: Environment, tools: Environment) -> list[Path]:
    """CrossHair cannot be imported with an old `typing_extensions`, and a newer one serves the project as well."""

    def version(name: str, environment: Environment) -> Version | None:
        found = distributions(name=name, path=list(map(str, environment.site_packages)))
        return next((Version(each.version) for each in found), None)

    if not version("crosshair-tool", tools):
        return []
    pinned, needed = (version("typing_extensions", each) for each in (project, tools))
    return [tools.site_packages[0] / "typing_extensions.py"] if pinned and needed and pinned < needed else []


def resolve(
    requirements: Iterable[str],
    requires_python: str,
    *,
    excludes: Iterable[str] = (),
    supply: installer.Supply | None = None,
) -> list[str]:
    """Pins for `requirements` and all they need, on every platform and supported Python, with markers."""
    if not (wanted := installer.checked(requirements)):
        return []
    options = ["--universal", "--no-header", "--no-annotate", "--python-version", _oldest_supported(requires_python)]
    with _excluding(installer.checked(excludes)) as excluding:
        arguments = ["compile", "-", "--python", find_python(""), *options, *excluding]
        pins = installer.pip(arguments, wanted, failure="The dependencies could not be resolved", supply=supply)
    return [line for line in map(str.strip, pins.splitlines()) if line and not line.startswith(("#", "-"))]


@contextmanager
def _excluding(names: Sequence[str]) -> Iterator[list[str]]:
    """uv's options that keep it from fetching `names`."""
    with tempfile.NamedTemporaryFile("w", suffix=".txt", encoding="utf-8") as file:
        file.write("\n".join(names))
        file.flush()
        yield ["--excludes", Path(file.name).as_uri()] if names else []


def _oldest_supported(requires_python: str) -> str:
    supported = specifier(requires_python)
    if not supported:
        return ".".join(map(str, describe(find_python("")).version))
    releases = (f"3.{minor}.{patch}" for minor in range(OLDEST[1], 40) for patch in range(30))
    if oldest := next(iter(supported.filter(releases)), None):
        return oldest
    raise ServiceError(f"requires-python ({requires_python}) allows no Python from 3.{OLDEST[1]} on.", "Widen it.")


def _cached(interpreter: Interpreter, recipe: object, fill: Callable[[Environment], None]) -> Environment:
    """A folder without its `ready` file was interrupted, and is made again."""
    key = _digest([FORMAT, interpreter.executable, interpreter.release, recipe])
    root = cache() / "environments" / key
    version = interpreter.version
    made = Environment(root / "bin/python", version, (_site(root, version),), (root, *interpreter.readable), key)
    if (root / "ready").exists():
        return made
    try:
        root.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(root.with_suffix(".lock")):
            if not (root / "ready").exists():
                shutil.rmtree(root, ignore_errors=True)
                arguments = ["venv", "--no-project", "--python", interpreter.executable, root]
                installer.uv(arguments, failure="A virtual environment could not be made")
                fill(made)
                (root / "ready").touch()
    except OSError as error:
        raise ServiceError(f"Forge's cache cannot be written: {error}", "Point FORGE_CACHE elsewhere.") from error
    return made


def _install(
    new: Environment,
    wanted: Sequence[str],
    pins: Sequence[str],
    options: Sequence[str],
    supply: installer.Supply | None,
) -> None:
    constraints = new.python.parents[1] / "constraints.txt"
    constraints.write_text("\n".join(pins), encoding="utf-8")
    installer.pip(
        # As a URL, because uv splits this one option's value at spaces.
        ["install", "--python", new.python, "-r", "-", "-c", constraints.as_uri(), *options],
        wanted,
        failure=f"Could not install {_named(wanted)} for Python {new.version[0]}.{new.version[1]}",
        supply=supply,
    )


def _compile(interpreter: Interpreter, new: Environment) -> None:
    """The sandbox cannot write bytecode here. uv would compile it with the new Python, and so run `.pth` files."""
    installer.run([interpreter.executable, "-I", "-S", "-m", "compileall", "-qq", "-j0", new.site_packages[0]])


def _named(wanted: Sequence[str]) -> str:
    return wanted[0] if len(wanted) == 1 else count(len(wanted), "requirement")


@contextmanager
def task(name: str, listener: Listener) -> Iterator[None]:
    began, status = time.monotonic(), "error"
    listener(Started("task", name))
    try:
        yield
        status = "done"
    finally:
        listener(Finished("task", name, status, time.monotonic() - began))


def _sites(venv: Path, version: tuple[int, int]) -> tuple[Path, ...]:
    named = (_site(venv, version, lib) for lib in ("lib", "lib64"))
    sites = tuple(dict.fromkeys(site.resolve() for site in named if site.is_dir()))
    if not all(site.is_relative_to(venv) and site.name == "site-packages" for site in sites):
        raise ServiceError(f"The site-packages of {venv} is a link to somewhere else.", "Create it again.")
    return sites


def _site(root: Path, version: tuple[int, int], lib: str = "lib") -> Path:
    return root / lib / f"python{version[0]}.{version[1]}" / "site-packages"


def _extend(environment: Environment, steps: Sequence[str]) -> None:
    (environment.site_packages[0] / "forge.pth").write_text("; ".join(["import site, sys", *steps]) + "\n")


def _digest(recipe: object) -> str:
    return hashlib.sha256(json.dumps(recipe, default=str).encode()).hexdigest()[:24]
