"""The example services, gated and then under schemathesis: python benchmarks/examples.py EXPORT [NAME ...]

Each runs on a PostgreSQL server of its own, on loopback. It exits 1 if a build is not done, or if schemathesis finds a
server error or an answer that departs from the service's OpenAPI.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import tomlkit

from forge.compiler import Run

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support import services  # noqa: E402  # deptry: ignore[DEP001]
from support.postgres import postgres  # noqa: E402  # deptry: ignore[DEP001]

SCHEMATHESIS = [Path(sys.executable).with_name("uv"), "tool", "run", "--quiet", "schemathesis@4.32.5"]
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance"
OPTIONS = [f"--checks={CHECKS},response_schema_conformance", "--seed=1", "--max-examples=50", "--max-redirects=0"]
ROWS = {
    "shortener": [("/links", {"url": "http://127.0.0.1:9/"})],
    "blog": [
        ("/users", {"name": "ann", "email": "ann@example.org", "password": "tulips in may"}),
        ("/articles", {"title": "First", "body": "Words."}),
    ],
    "booking": [
        ("/rooms", {"number": 1, "beds": 2, "price": 50}),
        ("/bookings", {"room": 1, "guest": "Ann", "arrival": "2999-01-01", "departure": "2999-01-03"}),
    ],
}
KEYS = ("path.id", "path.article", "path.number")


def build_and_fuzz(name: str, advisories: str, folder: Path, url: str) -> bool:
    rules = ROOT / "examples" / f"{name}.rules"
    report = Run.start(rules=rules, workdir=folder / name, auto_approve=True, advisories=advisories).advance()
    print(f"{name}: {report.status}, {sum(step.seconds for step in report.timeline):.0f} s. {report.message}")
    print("\n".join(f"  {gate.name} {gate.status}: {gate.reason}" for gate in report.gates), flush=True)
    return report.status == "done" and fuzz(name, folder / name, url)


def fuzz(name: str, project: Path, url: str) -> bool:
    """Whether schemathesis finds no fault: signed in and with the key of a row that exists, and as a stranger."""
    services.python(project, "-m", "alembic", "upgrade", "head", DATABASE_URL=url)
    with services.serving(project, f"{name}.app:app", url) as client:
        run = ["run", str(client.base_url.join("/openapi.json")), *OPTIONS]
        answers = []
        for path, body in ROWS[name]:
            answers.append(client.post(path, json=body).raise_for_status().json())
            if name == "blog":
                client.headers["Authorization"] = f"Bearer {answers[0]}"
        known = {"path.code": answers[0]} if name == "shortener" else dict.fromkeys(KEYS, 1)
        settings = {"parameters": known, "headers": {"Authorization": client.headers.get("Authorization", "")}}
        (project / "known.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")
        informed = [*SCHEMATHESIS, "--config-file=known.toml", *run, "--exclude-method=DELETE"]
        codes = [subprocess.run(argv, cwd=project, check=False).returncode for argv in (informed, SCHEMATHESIS + run)]
        return not any(codes)


def main(advisories: str, *names: str) -> int:
    with tempfile.TemporaryDirectory() as folder, postgres("fsync=off") as new_database:
        held = [build_and_fuzz(name, advisories, Path(folder), new_database()) for name in names or ROWS]
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
