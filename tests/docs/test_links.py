"""Every link in the manual, and every page that the source names, leads somewhere."""

import re
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

from support.manual import DOCS, PAGES, ROOT, tokens


def links(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each link within the repository."""
    targets = [str(token.attrs.get("href") or token.attrs.get("src") or "") for token in tokens(page)]
    local = [target.partition("#") for target in targets if target and not target.startswith("https://")]
    return [((page.parent / path).resolve() if path else page.resolve(), anchor) for path, _, anchor in local]


def anchors(page: Path) -> set[str]:
    """The anchors that GitHub gives to the page's headings."""
    headings = [text.content for opening, text in pairwise(tokens(page)) if opening.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_and_anchor_resolves(page):
    broken = [(path, at) for path, at in links(page) if not path.exists() or (at and at not in anchors(path))]
    assert broken == []


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    listed = {path for path, _ in links(index)} | {index.resolve()}
    assert {page.resolve() for page in DOCS.rglob("*.md")} - listed == set()


def test_the_pages_that_the_source_names_exist():
    search = ["git", "grep", "-hoE", r"docs/[a-z/-]+\.md", "--", ".", ":!tests", ":!*.md"]
    named = subprocess.run(search, cwd=ROOT, capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_source_paths_that_the_internals_name_exist():
    folders = {path.name for path in ROOT.iterdir() if path.is_dir()}
    spans = [each.content for page in DOCS.glob("internals/*") for each in tokens(page) if each.type == "code_inline"]
    paths = [span for span in spans if re.fullmatch(r"[a-z_.]+/[a-z_./-]*", span) and span.split("/")[0] in folders]
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []
