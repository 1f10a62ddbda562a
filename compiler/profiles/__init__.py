"""The last stage: where a built project spends time and memory. It never blocks, and says so when it could not run."""

import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from ...core.errors import ForgeError, ServiceError
from ...core.text import tail
from ...rules.model import Module
from ...sandbox.environments import build_environment
from ...sandbox.interpreters import find_python
from ...sandbox.tools import tool_command
from ..results import Profile
from ..runs import tree
from ..runs.session import Progress, Session
from ..testing import REQUIRES_PYTHON
from .stacks import advice, own_stacks

_TOOLS = {"py-spy": "py-spy==0.4.4", "memray": "memray==1.21.0"}
_DRIVER = Path(__file__).with_name("driver.py")
_SECONDS = 90


def profile(session: Session, module: Module, files: tree.Files) -> None:
    def compute(progress: Progress) -> list[object]:
        with session.staged(files) as root, ThreadPoolExecutor() as pool:
            profiles = list(pool.map(partial(_profile, session, module, root), _TOOLS))
        if missing := [each.tool for each in profiles if not each.ran]:
            progress.status, progress.summary = "skipped", f"{' and '.join(missing)} could not run"
        return [each.model_dump() for each in profiles]

    if session.settings.profile:
        found = session.stage("profiles", tree.hashes(files), compute)
        session.report.profiles = list(map(Profile.model_validate, found))


def _profile(session: Session, module: Module, root: Path, tool: str) -> Profile:
    report = session.report
    if module.is_service:
        name, workload = "the rules' tests", {"tests": [rule.test for rule in report.rules]}
    else:
        calls = [example.call for operation in report.operations for example in operation.examples]
        name, workload = "the worked examples", {"module": module.name, "calls": calls}
    try:
        stacks = own_stacks(_record(session, root, tool, workload), root / "src")
    except (ForgeError, OSError, ValueError) as error:
        return Profile(tool=tool, ran=False, advice=[f"It could not run: {error}"])
    return Profile(tool=tool, ran=True, workload=name, stacks=stacks, advice=advice(tool, stacks, name))


def _record(session: Session, root: Path, tool: str, workload: object) -> str:
    """Folded stacks: a line each, of frames joined by `;` and then a weight."""
    lines = [line for path in sorted(root.glob("requirements*.txt")) for line in path.read_text("utf-8").splitlines()]
    environment = build_environment(find_python(REQUIRES_PYTHON), [line for line in lines if line[:1].isalnum()])
    with tempfile.TemporaryDirectory(dir=session.scratch) as folder:
        Path(folder, "workload.json").write_text(json.dumps(workload), encoding="utf-8")
        program = build_environment(environment.python, [_TOOLS[tool]]).python.with_name(tool)
        command = tool_command(
            environment,
            [_TOOLS[tool]],
            [_DRIVER, tool, folder, program],
            cwd=root,
            path=[root / "src"],
            writable=[Path(folder)],
            timeout=_SECONDS,
            env={"HYPOTHESIS_STORAGE_DIRECTORY": folder},
        )
        done, stacks = session.sandbox.run(command), Path(folder, "stacks.txt")
        if done.timed_out or done.code or stacks.is_symlink():
            raise ServiceError(f"it took over {_SECONDS} seconds" if done.timed_out else tail(done.stderr, lines=2))
        return stacks.read_text(encoding="utf-8")
