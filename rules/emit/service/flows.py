"""One end-to-end test for each path through each flow."""

import ast
import re
import textwrap
from collections.abc import Iterator

from ...model import FlowStep
from ..checks.common import CheckFile
from ..docstrings import docstring


def flows_source(file: CheckFile) -> str:
    module = file.module
    file.names.taken |= {step.name for flow in module.flows for path in flow.paths for step in path}
    writer, blocks = _Writer(file), []
    for flow in module.flows:
        stem = "_".join(re.findall(r"[a-z0-9]+", flow.title.lower())[:8]) or "flow"
        for path in flow.paths:
            body = "\n".join([docstring([flow.title]), *(line for step in path for line in writer.lines(step))])
            blocks.append(
                f"def {file.library.claim(f'test_{stem}')}({writer.service}):\n{textwrap.indent(body, '    ')}"
            )
    fixtures = [file.imported("empty_database", "rules_client"), writer.service]
    doc = "Each flow of the rules, from empty tables, over HTTP."
    return file.source([doc], [f"__all__ = {fixtures}", *blocks], also=[file.names.lines[each] for each in fixtures])


class _Writer:
    def __init__(self, file: CheckFile) -> None:
        self._file = file
        self.service = file.imported("service", "rules_client")
        self._routes = file.imported("ROUTES", "rules_calls")

    def lines(self, step: FlowStep) -> Iterator[str]:
        if step.time:
            yield f"{self.service}.now = {self._text(step.time)}"
        given = step.arguments(self._file.module.operation(step.operation))
        arguments = ", ".join(f"{name!r}: {self._text(node)}" for name, node in given.items())
        options = [f"{self._routes}[{step.operation!r}]", f"{{{arguments}}}"]
        options += [f"caller={self._text(step.caller)}"] if step.caller else []
        options += [f"raises={step.raises.error!r}"] if step.raises else []
        targets = filter(None, [step.name, "result" if step.outcome else ""])
        yield " = ".join([*targets, f"{self.service}.step({', '.join(options)})"])
        if step.outcome:
            yield f"assert {self._text(step.outcome)}"

    def _text(self, node: ast.expr) -> str:
        return ast.unparse(self._file.library.plain(node))
