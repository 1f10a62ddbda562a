"""Where a module's code, rules and tests go in a project that exists. No file of that project is changed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ....core.errors import BlockedError, UsageError
from ....project.requirements import name_of
from ....rules import emit
from ....rules.format import format_rules
from ....rules.model import Module
from ...results import CheckedRules
from ...runs import tree
from ...stages.own_rules import OwnRules
from ...workspace import Changes, Workspace


@dataclass(frozen=True)
class Placement:
    work: Workspace
    module: str
    package: str
    """The new folder of the module."""
    paths: dict[str, str]
    """The path here of each test file, by its path in a new project."""
    rules: str
    """Empty if the project has the rules file already."""

    def test(self, id: str) -> str:
        path, _, name = id.partition("::")
        return f"{self.paths[path]}::{name}"

    def reminders(self) -> Iterator[str]:
        """What the project's own declarations may lack, since none of them is changed."""
        project, top = self.work.project, self.module.partition(".")[0]
        declared = set(map(name_of, (*project.manifest.development, *project.manifest.for_users)))
        if missing := [tool for tool in ("pytest", "hypothesis") if tool not in declared]:
            yield f"The new tests need {' and '.join(missing)}. Add that to the development dependencies."
        packages = {module.partition(".")[0] for module in project.modules.values() if module}
        if project.manifest.name and packages and top not in packages:
            yield (
                f"`{top}` is a new package at the top level, which a build ships only if it lists or finds it. "
                f"To put it within the project's own, name the MODULE `{min(packages)}.{self.module}`."
            )

    def files(self, built: tree.Files) -> Changes:
        """`built` is laid out as a new project. Raises BlockedError if this one would not ship the code."""
        home = f"src/{self.module.replace('.', '/')}/"
        code = {f"{self.package}/{path.removeprefix(home)}": built[path] for path in built if path.startswith(home)}
        if "." in self.module:  # Whether a package is typed is for its top level to say.
            del code[f"{self.package}/py.typed"]
        texts = code | {path: built[usual] for usual, path in self.paths.items()}
        texts |= {self.rules: built[f"rules/{self.module}.rules"]} if self.rules else {}
        files = self.work.written(texts, like=self.work.project.sources[0])
        with self.work.changed(files) as project:
            if project.modules.get(f"{self.package}/__init__.py") != self.module:
                raise BlockedError(
                    f"The project would not ship {self.package} as `{self.module}`.",
                    "Add it to the packages that the project lists, or give the MODULE a name within one of those.",
                )
        return files


def place(work: Workspace, rules: CheckedRules) -> Placement:
    """Raises unless every place is free, so that nobody reviews rules that cannot be delivered."""
    module = rules.module
    if module.is_service:
        raise UsageError("A service is a project of its own.", "Build it with --workdir in place of --into.")
    package = _package_folder(work, module.name)
    if taken := next((path for path in (package, f"{package}.py", f"{package}.pyi") if _exists(work, path)), None):
        raise BlockedError(
            f"{taken} exists, and is not overwritten.",
            'Give the MODULE another name. To change a module that has rules, use --edit "CHANGE" --rules FILE.',
        )
    return Placement(work, module.name, package, _test_paths(work, module), _rules_path(work, rules))


def _exists(work: Workspace, path: str) -> bool:
    """Also if git ignores it."""
    return (work.folder / path).exists() or (work.folder / path).is_symlink()


def _package_folder(work: Workspace, name: str) -> str:
    """Within the nearest package of its name that the project has, or else beside the project's own packages."""
    folders: dict[str, Counter[PurePosixPath]] = {}
    for path, module in work.project.modules.items():
        parts, folder = module.split("."), PurePosixPath(path).with_suffix("")
        folder = folder.parent if folder.name == "__init__" else folder
        if name.startswith(f"{module}.") and PurePosixPath(path).stem != "__init__":
            raise BlockedError(f"{path} is no package, so it cannot hold `{name}`.", "Give the MODULE another name.")
        for depth, each in zip(range(len(parts), -1, -1), [folder, *folder.parents], strict=False):
            folders.setdefault(".".join(parts[:depth]), Counter())[each] += 1
    parts = name.split(".")
    for depth in range(len(parts), -1, -1):
        if found := folders.get(".".join(parts[:depth])):
            return str(found.most_common(1)[0][0].joinpath(*parts[depth:]))
    return "/".join(parts)


def _test_paths(work: Workspace, module: Module) -> dict[str, str]:
    """pytest cannot collect two files of one name, even from two folders."""
    tests = [PurePosixPath(path) for path in work.project.tests]
    folder, pattern = _test_layout(tests)
    taken, paths = {path.name for path in tests}, {}
    for operation in module.operations:
        stems = (operation.name, f"{module.name.replace('.', '_')}_{operation.name}_rules")
        names = [*map(pattern.format, stems)]
        free = [name for name in names if name not in taken and not _exists(work, str(folder / name))]
        if not free:
            raise BlockedError(f"{folder / names[-1]} exists, and is not overwritten.", "Rename that file.")
        paths[emit.test_id(module, operation, operation.rules[0]).partition("::")[0]] = str(folder / free[0])
    return paths


def _test_layout(tests: list[PurePosixPath]) -> tuple[PurePosixPath, str]:
    """The topmost folder that has tests, and how most of them are named."""
    folders = Counter(path.parent for path in tests if path.name.startswith("test") or path.stem.endswith("_test"))
    folder = min(folders, key=lambda each: (len(each.parts), -folders[each]), default=PurePosixPath("tests"))
    is_suffixed = 2 * sum(path.stem.endswith("_test") for path in tests) > folders.total()
    return folder, "{}_test.py" if is_suffixed else "test_{}.py"


def _rules_path(work: Workspace, rules: CheckedRules) -> str:
    path = f"rules/{rules.module.name}.rules"
    for own in OwnRules.all(work):
        if own.old.name == rules.module.name:
            if format_rules(own.text) == rules.rules_text:
                return ""
            path = own.path
    if _exists(work, path) or Path(work.folder, "rules").is_file():
        raise BlockedError(f"{path} is taken, and is not overwritten.", "Move it away, or compile that file.")
    return path
