"""The rules that hold, and whether the rules files and their tests still say what they should."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...core.errors import ForgeError
from ...core.findings import Finding
from ...project.model import Project
from ...rules import emit
from ...rules.diagnostics import RulesError
from ...rules.load import load, read
from ...rules.meaning import meaning
from ...rules.model import Module
from ..protocol import Context
from .tally import Tally


def rules_in_force(context: Context, tally: Tally) -> dict[str, Module]:
    """Sound modules by path: the policy's, and any that the change adds, which can only ask more of the code."""
    own = dict(_load_rules(context.project, tally.findings))
    # The base is judged by its own rules: else a fault against a new rule would count as old.
    held = _held_rules(context.policy, own, tally) if context.base and context.policy is not context.project else {}
    sound = {path: module for path, module in (own | held).items() if _is_sound(context, path, module, tally)}
    for path, module in sound.items():
        if path not in held:
            tally.findings += _test_drift(context, path, module)
    return sound


def meanings(project: Project) -> list[object]:
    return [meaning(module) for _, module in _load_rules(project, [])]


def _test_drift(context: Context, path: str, module: Module) -> list[Finding]:
    """A project need not keep compiled tests. One that does may not drop some."""
    files = _test_files(context.project)
    is_kept = _has_compiled(module, files) or _has_compiled(module, _test_files(context.policy))
    if context.cache.get(key := ["drift", context.project.digests[path], meaning(module), files]):
        return []
    findings = emit.test_drift(module, files)
    if not findings:
        context.cache.put(key, True)
    return [
        found if found.path else replace(found, path=path, blocking=is_kept, identity=found.message)
        for found in findings
    ]


def _held_rules(policy: Project, own: Mapping[str, Module], tally: Tally) -> dict[str, Module]:
    """The policy's modules that the change alters, by the path that each has now."""
    held = {}
    for path, module in _load_rules(policy, []):
        now = next((at for at, other in own.items() if other.name == module.name), path)
        if meaning(own.get(now)) != meaning(module):
            held[now] = module
            tally.findings.append(_changed_finding(now, module, own.get(now)))
    return held


def _load_rules(project: Project, findings: list[Finding]) -> Iterator[tuple[str, Module]]:
    for path in project.rules:
        try:
            yield path, load(read(project.root / path))
        except RulesError as error:
            findings += [replace(problem.finding(path), identity=problem.message) for problem in error.problems]
        except ForgeError as error:
            message = error.message.replace(f"{project.root}/", "")
            findings.append(Finding(code="rule-syntax", message=message, help=error.help, path=path, identity=message))


def _is_sound(context: Context, path: str, module: Module, tally: Tally) -> bool:
    if context.cache.get(key := ["sound", meaning(module)]):
        return True
    from ...rules.solver import blocking_problems

    problems = blocking_problems(module)
    tally.findings += [
        replace(problem.finding(path), identity=f"{problem.operation} {problem.rules}") for problem in problems
    ]
    if problems:
        # Also where the problem itself is old or waived: these rules then guard nothing.
        message = f"The code was not checked against {path}, whose rules have problems."
        help = f"Run `forge rules check {path}`."
        tally.unchecked.append(Finding(code="rules-unusable", message=message, help=help, path=path))
    context.cache.put(key, not problems)
    return not problems


def _changed_finding(path: str, before: Module, after: Module | None) -> Finding:
    what = "removes or breaks the rules"
    if after:
        old, new = (
            {r.label: meaning(r) for each in module.operations for r in each.rules} for module in (before, after)
        )
        labels = [label for label in old | new if old.get(label) != new.get(label)]
        what = f"alters {', '.join(labels) or 'the declarations'}"
    return Finding(
        code="rules-changed",
        message=f"The change {what} of `{before.name}`. The code is still held to the base's rules.",
        help="A maintainer accepts new rules with --trust-change.",
        path=path,
    )


def _test_files(project: Project) -> dict[str, str]:
    return {path: (project.root / path).read_text(encoding="utf-8-sig", errors="replace") for path in project.tests}


def _has_compiled(module: Module, files: Mapping[str, str]) -> bool:
    return any(emit.is_compiled(module, operation, text) for operation in module.operations for text in files.values())
