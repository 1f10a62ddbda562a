"""What a model does about the gates' findings. Its own review comes on top of the gates, and can pass nothing."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from ....core.errors import ServiceError
from ....core.findings import Finding
from ....core.text import count
from ....models.protocol import Reply, Request
from ....skills import load_skill
from ...coder.advice import gate_advice
from ...coder.attempt import Attempt
from ...coder.retry import Unusable
from ...coder.structured import Line, parse_reply
from ...results import Advice, GateRun, Note, blames_tests
from ...runs import tree
from .executor import Executor, try_files
from .node import ModelNode
from .replies import files_in, show_files
from .state import ProjectState
from .story_tests import lock, names_in

MORE_TESTS = "tests/test_more_"
_SHOWN = 25


class Remark(BaseModel):
    topic: Literal["security", "design", "docs"]
    path: Line
    text: Line


class Review(BaseModel):
    remarks: list[Remark] = Field(max_length=12)


def ask_for_review(work: ProjectState, files: tree.Files) -> None:
    def compute(_progress: object) -> list[str]:
        skill, read = load_skill("builder"), {p: t for p, t in files.items() if p.startswith(("src/", "README")) and t}
        request = Request(
            role="interviewer",
            system=skill.render("review system"),
            prompt=skill.render("review", spec=work.spec_text, code=show_files(read)),
            json_schema=Review.model_json_schema(),
            max_tokens=1500,
        )
        try:
            remarks = parse_reply(work.session.ask_model(request), Review).remarks
        except (Unusable, ServiceError) as error:
            return [f"The review could not be had: {error}"]
        return [f"{each.topic}, {each.path}: {each.text}" for each in remarks if each.path in files]

    work.session.publish(Advice(work.session.stage("review", tree.hashes(files), compute)))


def weight(gates: GateRun) -> tuple[int, int]:
    """How bad a round's code is. Survivors are the tests' fault, so they do not count."""
    against = [each.gate for each in gates.faults if each.gate in gates.failed and not blames_tests(each)]
    return len(set(against)), len(against)


def mend_code(work: ProjectState, findings: Sequence[Finding], number: int) -> None:
    task = load_skill("builder").render(
        "findings", number=number, findings=findings[:_SHOWN], advice=gate_advice(findings)
    )
    Executor(work, f"repair {number}", sorted({each.path for each in findings}), task).run()


def test_survivors(work: ProjectState, survivors: Sequence[Finding], number: int) -> None:
    """These tests are written with the code in view, so they pin what it does and show nothing about the spec."""
    path, survivors = f"{MORE_TESTS}{number}.py", survivors[:_SHOWN]

    def values(best: Attempt | None) -> dict[str, object]:
        return {
            "path": path,
            "code": show_files(work.code),
            "survivors": survivors,
            "earlier": best.source if best else "",
        }

    def check(reply: Reply, _best: Attempt | None) -> Attempt:
        files = files_in(reply, path.__eq__, work.locked).files
        if not (names := names_in(path, files[path])):
            raise Unusable("the file has no test function")
        return try_files(work, files, (), names)

    added = lock(work, ModelNode(work, f"more tests {number}", "more tests", values, check).run().files)
    note = f"{path} has {count(len(added), 'test')} written after the code, against surviving mutants."
    work.session.publish(Note(note))
