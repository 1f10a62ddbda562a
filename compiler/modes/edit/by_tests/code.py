"""Asking a model for the code that meets an approved specification."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel, Field

from .....core.findings import Finding
from .....models.protocol import Reply, Request
from .....skills import load_skill
from ....coder.advice import gate_advice
from ....coder.attempt import Attempt
from ....coder.patches import Patch, apply_patches
from ....coder.retry import Unusable
from ....coder.structured import parse_reply, require_capable
from ....stages.diff import diff_text
from ....workspace import Changes, Workspace, to_json
from . import context
from .red import RedRun
from .specification import is_for_tests
from .specify import Specifier
from .verify import UNASKED, Verifier

_FINDINGS = 8
_TEST_TOOLS = re.compile(r"\b_?pytest\b|\bPYTEST_\w+|\bunittest\b")


class Coded(BaseModel, extra="forbid"):
    patches: list[Patch] = Field([], max_length=60)
    unavoidable: str = Field("", max_length=1000)
    objection: str = Field("", max_length=2000)


@dataclass(frozen=True)
class CodingTask:
    red: RedRun
    specifier: Specifier
    previous: Changes
    """The code that is being rewritten, if there is any."""
    feedback: Sequence[str]
    findings: Sequence[Finding]

    def request(self, earlier: list[Attempt], seed: int) -> Request:
        work, subjects, skill = self.red.work, self.red.specification.subjects, load_skill("maintainer")
        tried = [each.source for each in earlier if each.source]
        prompt = skill.render(
            "code",
            files=context.subject_files(work, subjects) | self.specifier.read,
            request=work.session.job.intent,
            answers=self.specifier.answers,
            delta=self.red.delta(),
            subjects=list(map(str, subjects)),
            earlier=tried[-1] if tried else diff_text(work, self.previous),
            feedback=self.feedback,
            findings=self.findings[:_FINDINGS],
            advice=gate_advice(self.findings),
            faults=earlier[-1].faults if earlier else (),
        )
        return Request(
            role="coder",
            system=skill.render("code system"),
            prompt=prompt,
            json_schema=Coded.model_json_schema(),
            max_tokens=8000,
            temperature=0.5 if earlier else 0,
            seed=seed,
            needs_large_model=True,
        )

    def check(self, reply: Reply, _earlier: list[Attempt]) -> Attempt:
        """An attempt with no fault and no files is an objection to the specification."""
        require_capable(reply, "edit code to meet tests")
        coded, work = parse_reply(reply, Coded), self.red.work
        if coded.objection.strip():
            return Attempt("", (), remark=coded.objection.strip())
        code = self._code(coded.patches)
        if not code or code == self.previous:
            raise Unusable("the reply leaves the code as it was")
        faults = Verifier(self.red).faults(code)
        is_for_a_person = coded.unavoidable.strip() and all(each.code == UNASKED for each in faults)
        kept = () if is_for_a_person else tuple(faults)
        return Attempt(diff_text(work, code), kept, files=to_json(code), remark=coded.unavoidable.strip())

    def _code(self, patches: Sequence[Patch]) -> Changes:
        work, subjects = self.red.work, self.red.specification.subjects
        code = apply_patches(work, patches, partial(_require_no_test, work))
        for path in (each for each in code if each.endswith(".py")):
            old, new = (set(_TEST_TOOLS.findall(work.text(path, each))) for each in ({}, code))
            if new and not old:
                raise Unusable(f"{path} mentions `{min(new)}`, and code may not depend on being tested")
        return code | {each.path: None for each in subjects if each.action == "delete" and not each.name}


def _require_no_test(work: Workspace, path: str) -> None:
    if is_for_tests(work, path):
        raise Unusable(f"the reply writes {path}, and the tests are not the coder's to change")
