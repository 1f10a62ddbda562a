"""The vulture gate: code that is certainly dead."""

from functools import partial

from ...core.text import count
from ...project import frameworks
from .. import analysis
from ..protocol import Context, Defect, NotApplicable, Outcome
from ..specifications import load_specifications
from .guest import VultureJob

TOOL = "vulture"
COMPARES_BASE = False
DEFECT = Defect("an unused import", "src/patient/unused.py", "import colorsys\n")

EXPLANATIONS = analysis.EXPLANATIONS | {
    "unused-import": "Nothing uses the imported name, in this file or through it. It costs time and suggests a "
    "dependency that is not there. Remove it, list it in `__all__` if it is a re-export, or mark it `# noqa: F401` if "
    "it is imported for its effect.",
    "unused-argument": "Callers pass a value that the function ignores, which is often a slip. Use it or remove it. "
    "If the signature must stay, start the name with `_` or `del` it in the body.",
    "unreachable-code": "The code follows a `return`, `raise`, `break` or `continue`, or its condition is constant. "
    "Remove it, or correct what keeps it from running.",
    "unused-function": "No code or test mentions this private function. It blocks with --strict. Remove it.",
}


def run(context: Context) -> Outcome:
    project = context.project
    if not project.modules:
        raise NotApplicable("the project ships no Python")
    job = VultureJob(
        tests=[*project.scripts, *project.tests],
        modules=project.modules,
        strict=context.settings.strict,
        migrations=sorted(frameworks.migrations(project)),
        settings=list(filter(partial(frameworks.is_settings, project), project.modules)),
    )
    reply = analysis.analyse(context, job, project.modules)
    if any(finding.code == "unused-argument" for finding in reply.findings):
        fixed = {operation.name for _, module in load_specifications(context, []) for operation in module.operations}
        reply.findings = [
            finding for finding in reply.findings if finding.code != "unused-argument" or finding.symbol not in fixed
        ]
    return analysis.outcome(count(len(reply.examined), "file"), reply)
