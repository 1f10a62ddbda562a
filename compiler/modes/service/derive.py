"""What the new rules derive, laid over the service as its owner has it."""

from dataclasses import replace

from ....project.outline import BODY, IMPORTS, Outline
from ....rules import emit
from ....rules.model import Module
from ...build import Build
from ...coder.attempt import Task
from ...coder.splice import patched
from ...dependencies import pins_for
from ...results import Authorship
from ...stages import package
from ...stages.code import write_function
from ...stages.own_rules import OwnRules
from ...stages.sbom import SBOM, sbom
from ...workspace import Changes, Workspace
from . import upgrade
from .compare import changed_operations, state_of
from .requirements import PATCHES

_OWN_FORMAT = ("tests/", "rules/")


def tests(work: Workspace, own: OwnRules, build: Build) -> Changes:
    """An operation that stays keeps its tests, which may have gained inputs from the mutation gate."""
    staying = {_test_path(own.new, each.name) for each in own.new.operations}
    kept = _unaffected(own, staying)
    gone = {_test_path(own.old, each.name) for each in own.old.operations} - staying
    gone |= emit.service_test_paths(own.old).keys() - build.tests.keys()
    texts = {path: text for path, text in build.tests.items() if path not in kept or work.read(path) is None}
    removed: Changes = {path: None for path in gone if work.read(path) is not None}
    return removed | work.written(texts | {own.path: build.rules_text}, own.path)


def files(work: Workspace, own: OwnRules, build: Build) -> tuple[Changes, list[tuple[str, str]]]:
    """All but the tests and the migration; and each file and name where that overwrites a change made by hand."""
    earlier = Build(own.old, own.text, functions=_lowered(own.old), guarded=own.guarded)
    old, new = (_derived(work, each) for each in (earlier, build))
    changing = [path for path in new if new[path] != old.get(path)]
    texts, by_hand = upgrade.renewed(work, own.old, old)
    for path in changing:
        text = texts.get(path, work.text(path))
        texts[path] = _merged(path, text, old.get(path, ""), new[path])
        by_hand += [(path, name) for name in _lost(path, text, old.get(path), texts[path])]
    gone = [path for path in old.keys() - new.keys() if texts.pop(path, work.text(path)) == old[path]]
    removed: Changes = {path: None for path in gone if work.read(path) is not None}
    return removed | work.written(texts | _documents(work, own, texts), own.path), by_hand


def files_to_mutate(work: Workspace, own: OwnRules, files: Changes) -> tuple[str, ...]:
    """All but the routes, storage and other parts around the operations, where the change leaves those alone.

    The calls in their tests follow the rules, so any new rule would have the gate try all their mutants again.
    """
    kept = emit.service_files(own.new).keys() - files.keys()
    written = (path for path, content in files.items() if content and path.startswith("src/"))
    return tuple(f"/{path}" for path in sorted({*work.project.modules, *written} - kept))


def tests_to_spare(own: OwnRules, build: Build, files: Changes) -> tuple[str, ...]:
    """The tests over HTTP and SQL, if the change leaves those parts alone. Each operation is then judged by its own.

    One new rule changes all of those tests, so the gate would try the mutants of every operation again.
    """
    if not files.keys().isdisjoint(emit.service_files(own.new)):
        return ()
    of_operations = {_test_path(own.new, each.name) for each in own.new.operations}
    return tuple(path for path in sorted(build.tests.keys() - of_operations) if path.startswith("tests/test_"))


def _unaffected(own: OwnRules, paths: set[str]) -> set[str]:
    is_same_state = state_of(own.old) == state_of(own.new)
    return paths - {_test_path(own.new, name) for name in changed_operations(own)} if is_same_state else set()


def write_functions(work: Workspace, own: OwnRules, build: Build) -> Build:
    """A model is asked only for a changed operation whose rules give no formula."""
    build = replace(build, functions=_lowered(own.new))
    for name in changed_operations(own):
        if name in build.functions:
            work.session.publish(Authorship(name, "rules", 1))
        else:
            build = write_function(work.session, build, Task(own.new.operation(name)))
    return build


def _documents(work: Workspace, own: OwnRules, texts: dict[str, str]) -> dict[str, str]:
    """The README while it is still Forge's own, and the SBOM when the requirements change."""
    described = {"README.md": package.readme(own.checked)} if own.attested else {}
    if "requirements-dev.txt" in texts:
        with work.staged(work.written(texts)) as root:
            described[SBOM] = sbom(root, pins_for(own.new), is_application=True)
    return described


def _lowered(module: Module) -> dict[str, str]:
    return {each.name: source for each in module.operations if (source := emit.lower(module, each))}


def _derived(work: Workspace, build: Build) -> dict[str, str]:
    found = package.plain_files(work.session, build)
    return {path: text for path, text in found.items() if not path.startswith(_OWN_FORMAT)}


def _merged(path: str, text: str, old: str, new: str) -> str:
    if path in PATCHES and text not in ("", old):
        return PATCHES[path](text, old, new)
    return patched(text, old, new) if path.endswith(".py") and text else new


def _lost(path: str, text: str, old: str | None, merged: str) -> list[str]:
    if not text or text in (old, merged) or path in PATCHES:
        return []
    if not path.endswith(".py"):
        return ["changed by hand"]
    by_hand = Outline(text).changed_from(Outline(old or ""))
    rewritten = Outline(merged).changed_from(Outline(text))
    return [f"{name}, changed by hand" for name in by_hand if name in rewritten and name not in (IMPORTS, BODY)]


def _test_path(module: Module, name: str) -> str:
    operation = module.operation(name)
    return emit.test_id(module, operation, operation.rules[0]).partition("::")[0]
