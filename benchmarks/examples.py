"""The example services, gated and then under schemathesis: python benchmarks/examples.py EXPORT [NAME ...]

Each runs on a PostgreSQL server of its own, on loopback. It exits 1 if a build is not done, or if schemathesis finds a
server error or an answer that departs from the service's OpenAPI.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from forge.compiler import Run

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support import services  # noqa: E402
from support.postgres import postgres  # noqa: E402

SCHEMATHESIS = [Path(sys.executable).with_name("uv"), "tool", "run", "--quiet", "schemathesis@4.32.5"]
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance"
OPTIONS = [f"--checks={CHECKS},response_schema_conformance", "--seed=1", "--max-examples=50", "--max-redirects=0"]
USER = {"name": "ann", "email": "ann@example.org", "password": "tulips in may"}


def holds(name: str, advisories: str, folder: Path, url: str) -> bool:
    rules = ROOT / "examples" / f"{name}.rules"
    report = Run.start(rules=rules, workdir=folder / name, auto_approve=True, advisories=advisories).advance()
    print(f"{name}: {report.status}, {sum(step.seconds for step in report.timeline):.0f} s. {report.message}")
    print("\n".join(f"  {gate.name} {gate.status}: {gate.reason}" for gate in report.gates), flush=True)
    if report.status != "done":
        return False
    services.python(folder / name, "-m", "alembic", "upgrade", "head", DATABASE_URL=url)
    with services.serving(folder / name, f"{name}.app:app", url) as client:
        signed_in = (
            [f"--header=Authorization: Bearer {client.post('/users', json=USER).json()}"] if name == "blog" else []
        )
        argv = [*SCHEMATHESIS, "run", str(client.base_url.join("/openapi.json")), *OPTIONS, *signed_in]
        return subprocess.run(argv, cwd=folder, check=False).returncode == 0


def main(advisories: str, *names: str) -> int:
    with tempfile.TemporaryDirectory() as folder, postgres("fsync=off") as new_database:
        held = [
            holds(name, advisories, Path(folder), new_database()) for name in names or ("shortener", "blog", "booking")
        ]
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
