"""The published stubs of frameworks that have no types of their own. They are for pyright alone."""

from dataclasses import dataclass

from packaging.utils import canonicalize_name
from packaging.version import Version

from ...core.errors import ServiceError
from ...project.providers import distributions_in
from ...sandbox.environments import Environment, build_environment, join
from ...sandbox.interpreters import find_python
from ..protocol import Context

_STUBS = {
    "django": ("django-stubs<{major}.{next_minor}", "django-types"),
    "djangorestframework": ("djangorestframework-stubs<{major}.{next_minor}", "djangorestframework-types"),
    "celery": ("celery-types<1", "celery-stubs"),
}
"""For each framework, the stubs that follow its release, and other stubs that a project may have chosen instead."""


@dataclass(frozen=True)
class TypedEnvironment:
    environment: Environment
    remark: str = ""
    """For the gate's summary."""
    is_complete: bool = True


def add_stubs(context: Context) -> TypedEnvironment:
    """Stubs that cannot be fetched are done without: pyright then finds more errors, and not fewer."""
    environment = context.environment()
    if not (wanted := _missing_stubs(environment)):
        return TypedEnvironment(environment)
    try:
        stubs = build_environment(find_python(""), wanted.values(), context.listener, alone=True)
    except ServiceError:
        remark = f"without {' and '.join(wanted)}, which could not be installed"
        return TypedEnvironment(environment, remark, is_complete=False)
    return TypedEnvironment(join(environment, stubs), f"with {' and '.join(wanted)}")


def _missing_stubs(environment: Environment) -> dict[str, str]:
    """The requirement for each, by its name."""
    found = reversed(distributions_in(environment.site_packages))
    installed = {str(canonicalize_name(each.name)): each for each in found if each.metadata["Name"]}
    wanted = {}
    for framework, (requirement, other) in _STUBS.items():
        name = requirement.partition("<")[0]
        if framework in installed and installed.keys().isdisjoint([name, other]):
            release = Version(installed[framework].version)
            wanted[name] = requirement.format(major=release.major, next_minor=release.minor + 1)
    return wanted
