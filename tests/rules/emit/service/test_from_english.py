"""One sentence to a running service, with a capable model's replies replayed."""

from forge.compiler import Run
from support.replay import only_gates, replay, transcript
from support.services import python, serving


def test_a_url_shortener_with_analytics(tmp_path, new_database, monkeypatch):
    only_gates(monkeypatch, "crosshair", "griffe")
    project, url = tmp_path / "shortener", new_database()
    run = Run.start("build a URL shortener with analytics", workdir=project, provider="client", auto_approve=True)
    report = replay(run, *transcript("shortener"))
    assert (report.status, len(report.assumptions)) == ("done", 4)
    assert all(rule.because.startswith("Assumption: ") for rule in report.rules)
    python(project, "-m", "alembic", "upgrade", "head", DATABASE_URL=url)
    with serving(project, "shortener.app:app", url) as client:
        code = client.post("/links", json={"url": "https://example.org/a"}).json()
        assert client.get(f"/{code}?referrer=news").headers["location"] == "https://example.org/a"
        assert client.get(f"/{code}").status_code == 302
        assert client.get(f"/links/{code}/stats?referrer=news").json() == {"total": 2, "from_referrer": 1}
