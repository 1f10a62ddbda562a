import json
import random
import zipfile

import pytest
from packaging.version import Version

from forge.gates.advisories.export import Export, open_export
from forge.gates.advisories.records import Record
from forge.gates.advisories.service import Service
from support.command import forge_json, write
from support.gates import commit, run_gate
from support.osv import HIGH, MEDIUM, export, record, serve
from support.static import project

CRITICAL_V4 = {"type": "CVSS_V4", "score": "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N"}
RECORDS = [
    record("PYSEC-1", "Direct.Name", {"introduced": "0"}, {"fixed": "1.5"}, severity=[HIGH]),
    record("PYSEC-2", "direct-name", severity=[MEDIUM]),
    record("PYSEC-3", "direct-name"),
    record("PYSEC-4", "direct-name", severity=[MEDIUM], aliases=["GHSA-4"]),
    record("GHSA-4", "direct-name", severity=[CRITICAL_V4], aliases=["PYSEC-4"]),
    record("PYSEC-5", "direct-name", aliases=["CVE-5"]),
    {"id": "CVE-5", "severity": [{"type": "CVSS_V2", "score": "AV:N/AC:H/Au:N/C:P/I:N/A:N"}]},
    record("GHSA-6", "direct-name", database_specific={"severity": "MODERATE"}),
    record("PYSEC-7", "direct-name", severity=[{"type": "CVSS_V3", "score": "nonsense"}]),
    record("PYSEC-8", "direct-name", withdrawn="2025-01-01T00:00:00Z"),
    record("PYSEC-9", "direct-name", {"introduced": "0"}, {"fixed": "1.0"}),
    record("PYSEC-10", "indirect", severity=[HIGH]),
]
LOCK = 'lock-version = "1.0"\ncreated-by = "hand"\n' + "".join(
    f'[[packages]]\nname = "{name}"\nversion = "1.0"\n' for name in ("direct-name", "indirect")
)


def locked(root):
    return project(root, {"pylock.toml": LOCK}, 'dependencies = [\n  "direct_name>=1",\n]\n')


def verdicts(result) -> dict[str, tuple[str, bool]]:
    """Each advisory's severity, and whether it blocks."""
    words = [(found.message.split(), found.blocking) for found in result.findings if found not in result.unchecked]
    assert len(words) == len({message[-2] for message, _ in words})
    return {message[-2]: (message[-1].strip("()."), blocks) for message, blocks in words}


@pytest.fixture(scope="module")
def advisories(tmp_path_factory):
    return export(tmp_path_factory.mktemp("osv") / "all.zip", *RECORDS)


def test_severity_is_the_worst_across_aliases_and_unrated_blocks(tmp_path, advisories):
    result = run_gate("pip-audit", locked(tmp_path), settings={"advisories": advisories})
    assert verdicts(result) == {
        "PYSEC-1": ("HIGH", True),
        "PYSEC-2": ("MEDIUM", False),
        "PYSEC-3": ("unrated", True),
        "PYSEC-4": ("CRITICAL", True),
        "PYSEC-5": ("LOW", False),
        "GHSA-6": ("MEDIUM", False),
        "PYSEC-7": ("unrated", True),
        "PYSEC-10": ("HIGH", True),
    }
    found = next(found for found in result.findings if "PYSEC-1 " in found.message)
    assert (found.place, found.help) == ("pyproject.toml:6", "Require direct-name>=1.5.")
    assert "2 releases against 12 advisories as of 2025-03-04" in result.reason


def test_strict_blocks_any_advisory_and_a_folder_is_an_export_too(tmp_path):
    folder = write(tmp_path / "osv", {"deep/one.json": json.dumps(RECORDS[1]).encode("utf-8-sig")})
    result = run_gate("pip-audit", locked(tmp_path / "project"), settings={"advisories": folder, "strict": True})
    assert verdicts(result) == {"PYSEC-2": ("MEDIUM", True)}


def test_without_a_lock_dependencies_are_resolved_for_every_platform(tmp_path):
    source = export(tmp_path / "all.zip", record("PYSEC-1", "colorama"), record("PYSEC-2", "idna", {"introduced": "3"}))
    settings = (
        'dependencies = ["click==8.1.7"]\n[project.optional-dependencies]\na = ["idna==2.10"]\nb = ["idna==3.7"]\n'
    )
    result = run_gate("pip-audit", project(tmp_path / "project", {}, settings), settings={"advisories": source})
    assert set(verdicts(result)) == {"PYSEC-1", "PYSEC-2"}
    assert {"click==8.1.7", "idna==2.10", "idna==3.7"} < set(result.facts["audited"])
    assert not result.unchecked


def test_a_dependency_from_an_address_is_not_passed_over(tmp_path, advisories):
    root = project(tmp_path, {}, 'dependencies = ["thing @ http://127.0.0.1:9/thing.zip"]\n')
    result = run_gate("pip-audit", root, settings={"advisories": advisories})
    assert (result.status, [found.code for found in result.unchecked]) == ("error", ["unaudited"])


def test_with_a_base_an_old_advisory_does_not_block(tmp_path, advisories):
    commit(locked(tmp_path))
    write(tmp_path, {"pylock.toml": LOCK.replace('\nversion = "1.0"', '\nversion = "1.1"')})
    assert run_gate("pip-audit", tmp_path, base="main", settings={"advisories": advisories}).status == "passed"


@pytest.mark.parametrize(
    "content", [None, b"", b"not a zip", [], [{"id": "X"}], [RECORDS[0] | {"schema_version": "2.0"}]]
)
def test_a_source_that_is_missing_empty_or_unreadable_is_an_error(tmp_path, content):
    source = tmp_path / "all.zip"
    if isinstance(content, bytes):
        source.write_bytes(content)
    elif content is not None:
        export(source, *content)
    result = run_gate("pip-audit", locked(tmp_path / "project"), settings={"advisories": source})
    assert result.status == "error"
    assert str(source) in result.reason


def test_a_known_export_is_not_read_again_and_a_changed_one_is(tmp_path, monkeypatch):
    monkeypatch.setenv("FORGE_CACHE", str(tmp_path))
    opened, read = [], Export._read_record
    monkeypatch.setattr(Export, "_read_record", lambda self, member: opened.append(member) or read(self, member))
    for records, reads in [(RECORDS, len(RECORDS) + 1), (RECORDS, 1), (RECORDS[-2:], 3)]:
        opened.clear()
        with open_export(export(tmp_path / "all.zip", *records)) as source:
            assert [each.id for each in source.affecting("indirect", Version("1"))] == ["PYSEC-10"]
        assert len(opened) == reads


def test_ranges_hold_the_same_versions_in_any_order():
    generator = random.Random(2)
    for _ in range(200):
        a, b, c, d = sorted(generator.sample(range(1, 12), 4))
        c = generator.choice([b, c])
        events = [{"introduced": f"{a}.0"}, {"fixed": str(b)}, {"introduced": str(c)}, {"last_affected": str(d)}]
        generator.shuffle(events)
        advisory = Record.model_validate(record("X", "p", *events))
        held = {n for n in range(13) if advisory.affects("p", Version(str(n)))}
        assert held == {*range(a, b), *range(c, d + 1)}


def test_the_service_is_asked_for_every_page_and_alias(tmp_path):
    def answer(path, query):
        if path != "/v1/query":
            return (200, RECORDS[6]) if path == "/v1/vulns/CVE-5" else (404, {})
        if query["package"]["name"] == "indirect":
            return 200, {}
        if "page_token" in query:
            return 200, {"vulns": [{"id": "GHSA-bare", "aliases": ["CVE-0"]}]}
        return 200, {"vulns": [RECORDS[5]], "next_page_token": "more"}

    with serve(answer) as url:
        result = run_gate("pip-audit", locked(tmp_path), settings={"osv_url": url})
    assert verdicts(result) == {"PYSEC-5": ("LOW", False), "CVE-0": ("unrated", True)}


@pytest.mark.parametrize(
    "reply", [(500, {}), (404, {}), (200, b"<html>"), (200, {"hello": 1}), (200, {"next_page_token": "again"})]
)
def test_a_service_that_fails_is_an_error(tmp_path, reply):
    with serve(lambda *_: reply) as url:
        result = run_gate("pip-audit", locked(tmp_path), settings={"osv_url": url})
    assert result.status == "error"
    assert url in result.reason


def test_an_unreachable_service_is_an_error_that_names_the_way_out(tmp_path):
    result = run_gate("pip-audit", locked(tmp_path))
    assert result.status == "error"
    assert "--advisories" in result.reason


def test_update_saves_an_export_and_never_replaces_it_with_a_bad_one(tmp_path, advisories, forge_home):
    def update(reply):
        with serve(lambda *_: reply) as url:
            return forge_json("advisories", "update", cwd=tmp_path, FORGE_ADVISORIES_URL=url)

    code, report = update((200, advisories.read_bytes()))
    assert (code, report["description"]) == (0, "12 advisories as of 2025-03-04")
    assert update((200, advisories.read_bytes()[:-40]))[0] == 3
    assert [path.name for path in forge_home.iterdir()] == ["advisories.zip"]
    with zipfile.ZipFile(report["path"]) as saved:
        assert len(saved.namelist()) == len(RECORDS)


def test_a_busy_service_is_asked_again():
    flaw = record("PYSEC-1", "direct-name")
    replies = [(503, {}), (200, {"vulns": [flaw]}), (429, {}), (200, flaw)]
    with serve(lambda _path, _body: replies.pop(0)) as url:
        assert Service(url).affecting("direct-name", Version("1")) == [Service(url).named("PYSEC-1")]
    assert replies == []
