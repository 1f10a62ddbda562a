"""The review gate: the ten gates decide. A model's review comes on top, and can pass nothing."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from ....core.errors import BlockedError, ServiceError
from ....core.findings import Finding
from ....core.text import count
from ....gates.results import Report
from ....models.protocol import Reply, Request
from ....skills import load_skill
from ...build import Build
from ...coder.attempt import Attempt
from ...coder.extract import Unusable
from ...coder.structured import parsed
from ...runs import tree
from ...stages import derive_tests
from ...stages import gate as gating
from . import packaging
from .asking import Asking
from .executor import Executor, judged
from .replies import files_in, shown
from .spec import Line
from .story_tests import lock, names_in
from .work import Work

_SHOWN = 25


class Remark(BaseModel):
    topic: Literal["security", "design", "docs"]
    path: Line
    text: Line


class Review(BaseModel):
    remarks: list[Remark] = Field(max_length=12)


def gated(work: Work, logic: Build | None) -> tree.Files:
    """The project, once it has passed every gate."""
    rounds: list[tuple[Report, dict[str, str]]] = []
    for repairs in range(work.budget.repairs + 1):
        files = packaging.assemble(work)
        verdict = gating.run_gates(work.session, files)
        if verdict.verdict == "passed":
            gating.record_evidence(work.session, verdict)
            return files
        rounds.insert(0, (verdict, {path: files[path] for path in work.code}))
        best, code = min(rounds, key=lambda each: _weight(each[0]))
        work.code, work.session.report.gates = dict(code), list(best.gates)
        work.report.notes += [f"Repair {repairs} made things worse, and its code was dropped."] * (best is not verdict)
        if repairs == work.budget.repairs or not _repaired(work, logic, best, repairs + 1):
            break
    failed = ", ".join(gate.name for gate in work.session.report.gates if gate.status == "failed")
    raise BlockedError(f"Blocked by {failed}.", "Nothing was written. The findings say what to change.")


def advise(work: Work, files: tree.Files) -> None:
    def compute(_progress: object) -> list[str]:
        skill, read = load_skill("builder"), {p: t for p, t in files.items() if p.startswith(("src/", "README")) and t}
        request = Request(
            role="interviewer",
            system=skill.render("review system"),
            prompt=skill.render("review", spec=work.report.spec, code=shown(read)),
            json_schema=Review.model_json_schema(),
            max_tokens=1500,
        )
        try:
            remarks = parsed(work.session.ask_model(request), Review).remarks
        except (Unusable, ServiceError) as error:
            return [f"The review could not be had: {error}"]
        return [f"{each.topic}, {each.path}: {each.text}" for each in remarks if each.path in files]

    work.report.advice = work.session.stage("review", tree.hashes(files), compute)


def _weight(verdict: Report) -> tuple[int, int]:
    """Survivors are the tests' fault, so they do not count against the code."""
    failed = [gate for gate in verdict.gates if gate.status == "failed" and gate.name != "mutmut"]
    return len(failed), sum(len(gate.blocking) for gate in failed)


def _repaired(work: Work, logic: Build | None, verdict: Report, number: int) -> bool:
    """False if nothing that a model may write is at fault."""
    found = {gate.name: [each for each in gate.blocking if each.path in work.code] for gate in verdict.gates}
    survivors = found.pop("mutmut", [])
    if any(found.values()):
        _mend(work, found, number)
        return True
    stronger = logic is not None and derive_tests.strengthen(work.session, logic, verdict)
    work.locked |= logic.tests if logic else {}
    if survivors:
        _more_tests(work, survivors[:_SHOWN], number)
    return stronger or bool(survivors)


def _mend(work: Work, by_gate: dict[str, list[Finding]], number: int) -> None:
    faults = [each for found in by_gate.values() for each in found]
    advice = [load_skill(f"gate-{gate}").render("advice") for gate, found in by_gate.items() if found]
    task = load_skill("builder").render("findings", number=number, findings=faults[:_SHOWN], advice=advice)
    Executor(work, f"repair {number}", sorted({each.path for each in faults}), task).run()


def _more_tests(work: Work, survivors: Sequence[Finding], number: int) -> None:
    """They are written with the code in view, so they pin what it does and show nothing about the spec."""
    path = f"tests/test_more_{number}.py"

    def values(best: Attempt | None) -> dict[str, object]:
        return {"path": path, "code": shown(work.code), "survivors": survivors, "earlier": best.source if best else ""}

    def check(reply: Reply, _best: Attempt | None) -> Attempt:
        files = files_in(reply, path.__eq__, work.locked).files
        if not (names := names_in(path, files[path])):
            raise Unusable("the file has no test function")
        passed, faults = judged(work, files, (), names)
        return Attempt(shown(files), faults, passed, files)

    added = lock(work, Asking(work, f"more tests {number}", "more tests", values, check).until_right().files)
    work.report.notes.append(
        f"{path} has {count(len(added), 'test')} written after the code, against surviving mutants."
    )
