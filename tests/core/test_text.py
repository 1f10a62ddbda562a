from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from forge.core.text import markdown_code, markdown_text, printable

MARKUP = st.lists(st.sampled_from([*"\\`*_[]()<>|&~#!-+=.:/ \na1", "&amp;", "http://a.b", "<b>"]), min_size=1).map(
    "".join
)


def test_terminal_controls_are_spelt_out():
    assert printable("a\x1b[2J\r\u202eé\n") == "a\\x1b[2J\\r\\u202eé\n"


@given(MARKUP.filter(str.strip))
def test_markdown_shows_text_as_it_is(text):
    opening, inline, _ = MarkdownIt().enable("strikethrough").parse(markdown_text(text))
    assert opening.type == "paragraph_open"
    shown = [(token.type, token.content.replace("\u200b", "")) for token in inline.children]
    assert shown == [("text", " ".join(text.split()))]


def test_a_code_host_finds_no_reference_in_the_rendered_text():
    shown = MarkdownIt().renderInline(markdown_text("@ann #12 !3 gh-4 www.example.org C#"))
    assert shown.replace("\u200b", "|") == "@|ann #|12 !|3 gh-|4 www|.example.org C#"


@given(MARKUP.filter(str.strip))
def test_code_stays_inside_its_span(text):
    (token,) = MarkdownIt().parseInline(markdown_code(text))[0].children
    assert (token.type, token.content.strip()) == ("code_inline", text.replace("\n", " ").strip())
