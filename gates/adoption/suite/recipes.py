"""What a project's files say that its tests need, and what else they may need."""

import posixpath
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path

from ....project.discovery import git
from ....project.discovery.declarations import read_declarations
from ....project.discovery.requirements import RequirementReader
from ....project.discovery.runners import find_manage
from ....project.discovery.tox import read_tox
from ....project.model import Project
from ....project.providers import guess_modules
from ....project.requirements import name_of, names_of
from .ci import Container, Job, Step, compose_containers, read_jobs
from .commands import Command, read_commands
from .variables import rewrite, service_named_by

_IMAGES = {"postgresql": r"postgres|postgis|pgvector", "redis": r"redis|valkey"}
_CLIENTS = {"postgresql": r"psycopg.*|asyncpg|pg8000", "redis": r"redis|django-redis|rq"}
_TEMPLATES = (".env.test", ".env.testing", ".env.ci", ".env.example", ".env.sample", ".env.template", ".env.dist")
_MSGFMT = """find . -name '*.po' -exec sh -c 'for po; do msgfmt -o "${po%.po}.mo" "$po" || exit; done' sh {} +"""


@dataclass(frozen=True)
class Recipe:
    sources: tuple[str, ...] = ()
    """The files that it was read from."""
    dependencies: tuple[str, ...] = ()
    services: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    commands: tuple[str, ...] = ()

    def __add__(self, other: "Recipe") -> "Recipe":
        return Recipe(
            tuple(dict.fromkeys(self.sources + other.sources)),
            tuple(dict.fromkeys(self.dependencies + other.dependencies)),
            tuple(dict.fromkeys(self.services + other.services)),
            {**self.variables, **other.variables, **self.variables},
            tuple(dict.fromkeys(self.commands + other.commands)),
        )

    def settings(self) -> dict[str, object]:
        values = {
            "test_dependencies": list(self.dependencies),
            "test_services": list(self.services),
            "test_env": rewrite(self.variables, self.services),
            "test_prepare": list(self.commands),
        }
        return {key: value for key, value in values.items() if value}


def read_recipe(project: Project, folder: Path) -> Recipe:
    """From the CI job that runs the tests of the project in `folder`, from tox, and from a `.env` above the project."""
    top, prefix = git.top_level(folder) or folder, posixpath.normpath(git.prefix(folder))
    tox = read_tox(read_declarations(project.root))
    jobs = [_from_job(project, top, prefix, job) for job in read_jobs(top)]
    # In a matrix of databases, the job with a server is the one that runs most.
    found = max(jobs, key=lambda each: (len(each.services), bool(each.sources)), default=Recipe())
    found += _from_job(
        project, top, prefix, Job("tox's settings", [Step("\n".join(tox.commands), prefix, tox.variables)], [])
    )
    for path in _dotenvs_above(project):
        found += _from_dotenv(folder, path)
    return found + Recipe(services=tuple(filter(None, map(service_named_by, found.variables.values()))))


def guess_additions(project: Project, folder: Path) -> Iterator[Recipe]:
    """What projects of its kind often need, in the order in which it would run."""
    manifest = project.manifest
    names = names_of([*manifest.for_users, *manifest.development])
    if template := next((name for name in _TEMPLATES if name in project.files), None):
        yield _from_dotenv(folder, template)
    for service, pattern in _CLIENTS.items():
        if any(re.fullmatch(pattern, name) for name in names):
            yield Recipe(services=(service,))
    yield from (Recipe(commands=(command,)) for command in _usual_commands(project, names))


def _usual_commands(project: Project, names: Sequence[str]) -> Iterator[str]:
    if "alembic.ini" in project.files:
        yield "alembic upgrade head"
    elif "flask-migrate" in names:
        yield "flask db upgrade"
    manage = find_manage(project)
    if manage and any(b"STATIC_ROOT" in (project.root / path).read_bytes() for path in project.sources):
        yield Command(["python", manage, "collectstatic", "--noinput"], "", {}).line
    yield from _compile_translations(project, manage)


def _compile_translations(project: Project, manage: str) -> Iterator[str]:
    if not any(path.endswith(".po") for path in project.files):
        return
    yield Command(["python", manage, "compilemessages"], "", {}).line if manage else _MSGFMT


def _from_job(project: Project, top: Path, prefix: str, job: Job) -> Recipe:
    commands = [command for step in job.steps for command in read_commands(top, step)]
    test = next((each for each in commands if each.runs_tests and _is_about(each, prefix)), None)
    if not test:
        return Recipe()
    before = commands[: commands.index(test)]
    recipe = _from_commands(project, [each for each in before if each.folder == prefix], test)
    return sum(map(_from_container, [*job.containers, *_composed(top, before)]), Recipe((job.source,)) + recipe)


def _from_commands(project: Project, before: Sequence[Command], test: Command) -> Recipe:
    preparing = [each for each in before if each.prepares]
    variables = {name: value for each in (*preparing, test) for name, value in each.variables.items()}
    if named := re.search(r"--(?:settings|ds)[= ]([\w.]+)", test.line):
        variables["DJANGO_SETTINGS_MODULE"] = named[1]
    lines = tuple(each.line for each in preparing)
    return Recipe(dependencies=tuple(_undeclared(project, before)), variables=variables, commands=lines)


def _is_about(command: Command, prefix: str) -> bool:
    paths = (posixpath.normpath(posixpath.join(command.folder, word)) for word in command.words[1:])
    return command.folder == prefix or any(f"{path}/".startswith(f"{prefix}/") for path in paths)


def _composed(top: Path, commands: Sequence[Command]) -> Iterator[Container]:
    for command in commands:
        if (words := command.arguments_after("docker[ -]compose up")) is not None:
            yield from compose_containers(top, command.folder, [word for word in words if not word.startswith("-")])


def _from_container(container: Container) -> Recipe:
    """Settings that name the user and the database themselves expect those that the container was given."""
    name = container.image.rpartition("/")[2]
    services = tuple(service for service, pattern in _IMAGES.items() if re.match(pattern, name))
    given = container.variables if "postgresql" in services else {}
    names = {"PGUSER": given.get("POSTGRES_USER"), "PGDATABASE": given.get("POSTGRES_DB")}
    return Recipe(services=services, variables={key: value for key, value in names.items() if value})


def _undeclared(project: Project, commands: Sequence[Command]) -> Iterator[str]:
    """What the job installs by hand, and is a plug-in of pytest or is imported."""
    manifest = project.manifest
    declared = {"pytest", "pytest-cov", "pytest-xdist", *names_of([*manifest.for_users, *manifest.development])}
    lines = [line for command in commands for line in _installed_by(command)]
    text = "\n".join((project.root / path).read_text("latin-1") for path in project.tests) if lines else ""
    imported = set(re.findall(r"(?m)^\s*(?:from|import)\s+(\w+)", text)) - {*project.modules.values()}
    for line in lines:
        yield from _needed_of(line, RequirementReader(project.root).read([line], ""), declared, imported)


def _needed_of(line: str, requirements: Sequence[str], declared: set[str], imported: set[str]) -> list[str]:
    """A file is taken whole, since the tests may use the rest of it in ways that cannot be seen."""
    needed = [each for each in requirements if _is_needed(each, declared, imported)]
    is_whole = needed and line.startswith("-r ") and not any("@" in each for each in requirements)
    return [line] if is_whole else needed


def _is_needed(requirement: str, declared: set[str], imported: set[str]) -> bool:
    name = name_of(requirement)
    is_used = name.startswith("pytest") or not imported.isdisjoint(guess_modules(name))
    return is_used and name not in declared and "@" not in requirement


def _installed_by(command: Command) -> list[str]:
    words = command.arguments_after("(python -m |uv )?pip3? install") or []
    return [f"-r {word}" if before == "-r" else word for before, word in zip(["", *words], words, strict=False)]


def _dotenvs_above(project: Project) -> list[str]:
    """The tests run on a copy of the project's folder, where such a file is missing."""
    texts = ((project.root / path).read_text("latin-1") for path in (*project.sources, *project.tests))
    return sorted({path for text in texts for path in re.findall(r"""["']((?:\.\./)+\.env[\w.]*)["']""", text)})


def _from_dotenv(folder: Path, path: str) -> Recipe:
    """As it was committed: what the user has put in since is their own."""
    from dotenv import dotenv_values

    top, place = git.top_level(folder), posixpath.normpath(git.prefix(folder) + path)
    with tempfile.TemporaryDirectory(prefix="forge-init-") as scratch:
        if not (top and git.export(top, "HEAD", Path(scratch), only=re.compile(re.escape(place)))):
            return Recipe()
        text = Path(scratch, place).read_text("utf-8-sig", "replace")
    values = dotenv_values(stream=StringIO(text), interpolate=False)
    variables = {name: value for name, value in values.items() if value}
    return Recipe(sources=(path,), variables=variables) if variables else Recipe()
