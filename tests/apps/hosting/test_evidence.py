"""Other people's text stays text on a host, and fits."""

import re

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from forge.apps.hosting.evidence import CUT, evidence
from forge.compiler import RunReport
from forge.compiler.report.model import EditReport
from forge.compiler.results import Difference

# As GitLab's manual gives them. It looks for both in the text as it was sent.
CLOSING = re.compile(r"(?i)\b(clos(e[sd]?|ing)|fix(e[sd]|ing)?|resolv(e[sd]?|ing)):? +(issues? +)?(\S*#\d|http|\w+-\d)")
ACTION = re.compile(r"(?m)^/")
ACTIVE = ["Fixes #1", "closes: a/b#2", "Resolved issue https://a.invalid/3", "fix GH-4", "\n/merge", "@ann", "#5"]
ACTIVE += ["<img src=x>", "![a](b)", "```", "`", "\n\n# Title", "|", "<!--", "</details>", "x" * 300, "\n"]
TEXTS = st.lists(st.sampled_from(ACTIVE), min_size=1, max_size=12).map(" ".join)


def report(text, *, diff="", rows=1, workdir=None):
    differences = [Difference(call=f"fee({at}, {text!r})", old=text, new="5") for at in range(rows)]
    edit = EditReport(summary=text, diff=diff or text, notes=[text], differences=differences)
    return RunReport(run="r", started="now", status="done", intent=text, message=text, edit=edit, workdir=workdir)


@hypothesis_settings(max_examples=25)
@given(TEXTS, st.sampled_from([600, 2000, 65_000]))
def test_nothing_acts_wherever_the_text_is_cut(text, room):
    written = evidence(report(text, rows=4), room)
    assert len(written) <= room
    assert not (CLOSING.search(written) or ACTION.search(written))
    tokens = MarkdownIt().enable("table").parse(f"{written}\nThe end")
    assert tokens[-2].content == "The end"
    inline = [child for token in tokens for child in token.children or ()]
    assert not {each.type for each in tokens + inline} & {"image", "link_open", "html_block"}
    assert {each.content for each in inline if each.type == "html_inline"} <= {"<br>"}
    assert not any(re.search(r"@\w|#\d", each.content) for each in inline if each.type == "text")


def test_a_long_diff_pushes_out_neither_a_warning_nor_the_behaviour():
    written = evidence(report("Mind this", diff="+ line\n" * 12_000, rows=1200), 65_000)
    assert 40_000 < len(written) <= 65_000
    assert all(part in written for part in ("**Mind this**", "+ line", "fee(200, ", "no test backs this", CUT))


@pytest.mark.parametrize("folder", ["/home/zoë/my shop", "/app"])
def test_no_local_folder_and_no_token_is_named(folder, forge_home, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", token := "-".join(["only", "here"]))
    written = evidence(report(f"{folder}/a.py {forge_home}/b {token} lib/app /apple", workdir=folder), 65_000)
    assert not any(each in written for each in (f"{folder}/", str(forge_home), token))
    assert "lib/app /apple" in written
