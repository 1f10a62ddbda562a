"""A built service beside a plain FastAPI one, on PostgreSQL: python benchmarks/service.py

It starts a server of its own on loopback, and needs `wrk` (Debian: apt-get install wrk).
"""

import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg

from forge.rules.load import load

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from support import services  # noqa: E402  # deptry: ignore[DEP001]
from support.postgres import postgres  # noqa: E402  # deptry: ignore[DEP001]

LEAST_SHARE, MOST_SLOWDOWN = 0.8, 1.5
SIZES = (1_000, 100_000)
ROUNDS, SECONDS, CONNECTIONS = 3, 2, 4
ROUTES = {"stats": "/links/c%d/stats", "history": "/links/c%d/visits", "follow": "/c%d"}
REQUESTS = 'request = function() return wrk.format("GET", string.format("{path}", math.random({size}))) end'
FILL = """
INSERT INTO links (code, url, created, clicks)
SELECT 'c' || n, 'https://example.org/' || n, now(), 1 FROM generate_series(1, {0}) n;
INSERT INTO visits (code, day, referrer) SELECT 'c' || n, current_date, 'direct' FROM generate_series(1, {0}) n;
ANALYZE
"""
PLAIN = """
import os
from datetime import UTC, datetime

import sqlalchemy as sa
from fastapi import FastAPI, HTTPException
from fastapi.responses import RedirectResponse

from shortener import Stats, Visit
from shortener.schema import LINKS, VISITS

app, engine = FastAPI(), sa.create_engine(os.environ["DATABASE_URL"])
links, visits = LINKS.table, VISITS.table


def find(connection, code):
    query = sa.select(links.c.url, links.c.expires, links.c.clicks).where(links.c.code == code)
    link = connection.execute(query).first()
    if link is None:
        raise HTTPException(404)
    return link


@app.get("/links/{code}/stats")
def stats(code: str) -> Stats:
    with engine.begin() as connection:
        link = find(connection, code)
        today = sa.select(sa.func.count()).where(visits.c.code == code, visits.c.day == datetime.now(UTC).date())
        return Stats(link.url, link.clicks, connection.scalar(today))


@app.get("/links/{code}/visits")
def history(code: str, limit: int = 100, offset: int = 0) -> list[Visit]:
    with engine.begin() as connection:
        find(connection, code)
        query = sa.select(visits.c.id, visits.c.code, visits.c.day, visits.c.referrer).where(visits.c.code == code)
        return [Visit(*row) for row in connection.execute(query.order_by(visits.c.id).limit(limit).offset(offset))]


@app.get("/{code}")
def follow(code: str, referrer: str = "direct") -> RedirectResponse:
    now = datetime.now(UTC).replace(tzinfo=None)
    with engine.begin() as connection:
        link = find(connection, code)
        if link.expires and link.expires <= now:
            raise HTTPException(410)
        connection.execute(links.update().where(links.c.code == code).values(clicks=links.c.clicks + 1))
        connection.execute(visits.insert(), {"code": code, "day": now.date(), "referrer": referrer})
    return RedirectResponse(link.url, 302)
"""


def measure_throughput(address: object, script: Path) -> float:
    argv = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}s", f"-s{script}", str(address)]
    report = subprocess.run(argv, check=True, capture_output=True, text=True).stdout
    if "Non-2xx" in report or not (found := re.search(r"Requests/sec:\s*([\d.]+)", report)):
        raise SystemExit(report)
    return float(found[1])


def measure_routes(project: Path, url: str, size: int) -> dict[str, tuple[float, float]]:
    """By route: the built service's requests a second, and the plain one's. They take turns."""
    services.python(project, "-m", "alembic", "upgrade", "head", DATABASE_URL=url)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(FILL.format(int(size)).encode())
    found, script = {}, project / "requests.lua"
    with (
        services.serving(project, "shortener.app:app", url) as built,
        services.serving(project, "plain:app", url) as plain,
    ):
        for name, path in ROUTES.items():
            script.write_text(REQUESTS.format(path=path, size=size), encoding="utf-8")
            rounds = [[measure_throughput(each.base_url, script) for each in (built, plain)] for _ in range(ROUNDS)]
            found[name] = tuple(map(statistics.median, zip(*rounds, strict=True)))
    return found


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, postgres("synchronous_commit=off") as new_database:
        project = services.build(Path(folder), load((ROOT / "examples/shortener.rules").read_text(encoding="utf-8")))
        (project / "src/plain.py").write_text(PLAIN, encoding="utf-8")
        small, large = (measure_routes(project, new_database(), size) for size in SIZES)
    missed = False
    for name in ROUTES:
        share, slowdown = min(each[name][0] / each[name][1] for each in (small, large)), small[name][0] / large[name][0]
        print(
            f"{name:8} {small[name][0]:5.0f}/s   {share:.2f} of plain FastAPI   {slowdown:.2f} times slower when large"
        )
        missed |= share < LEAST_SHARE or slowdown > MOST_SLOWDOWN
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
