"""The last stage: where a built project spends time and memory. It never blocks, and says so when it could not run."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from ...core.errors import ForgeError, ServiceError
from ...core.text import tail
from ...sandbox.environments import build_environment
from ...sandbox.interpreters import find_python
from ...sandbox.launch import EndedEarly, Launcher
from ..dependencies import REQUIRES_PYTHON
from ..results import CheckedRules, Profile
from ..runs import tree
from ..runs.session import Progress, Session
from .guest import ProfileJob, Workload
from .stacks import advice, own_stacks

_TOOLS = {"py-spy": "py-spy==0.4.4", "memray": "memray==1.21.0"}
_SECONDS = 90


def profile(session: Session, rules: CheckedRules, files: tree.Contents) -> None:
    def compute(progress: Progress) -> list[object]:
        with session.staged(files) as root, ThreadPoolExecutor() as pool:
            profiles = list(pool.map(partial(_profile, session, rules, root), _TOOLS))
        if missing := [each.tool for each in profiles if not each.ran]:
            progress.status, progress.summary = "skipped", f"{' and '.join(missing)} could not run"
        return [each.model_dump() for each in profiles]

    if session.settings.profile:
        for each in session.stage("profiles", tree.hashes(files), compute):
            session.publish(Profile.model_validate(each))


def _profile(session: Session, rules: CheckedRules, root: Path, tool: str) -> Profile:
    if rules.module.is_service:
        name, workload = "the rules' tests", Workload(tests=[rule.test for rule in rules.rules])
    else:
        calls = [example.call for operation in rules.operations for example in operation.examples]
        name, workload = "the worked examples", Workload(module=rules.module.name, calls=calls)
    try:
        stacks = own_stacks(_record(session, root, tool, workload), root / "src")
    except (ForgeError, OSError, ValueError) as error:
        return Profile(tool=tool, ran=False, advice=[f"It could not run: {error}"])
    return Profile(tool=tool, ran=True, workload=name, stacks=stacks, advice=advice(tool, stacks, name))


def _record(session: Session, root: Path, tool: str, workload: Workload) -> str:
    lines = [line for path in sorted(root.glob("requirements*.txt")) for line in path.read_text("utf-8").splitlines()]
    environment = build_environment(find_python(REQUIRES_PYTHON), [line for line in lines if line[:1].isalnum()])
    job = ProfileJob(str(build_environment(environment.python, [_TOOLS[tool]]).python.with_name(tool)), workload)
    launcher = Launcher(session.sandbox, environment, session.scratch, _SECONDS)
    try:
        return launcher.run(job, tools=[_TOOLS[tool]], cwd=root, path=[root / "src"]).records[-1]
    except EndedEarly as error:
        cause = f"it took over {_SECONDS} seconds" if error.done.timed_out else tail(error.done.stderr, lines=2)
        raise ServiceError(cause) from error
