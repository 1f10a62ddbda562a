"""A page becomes sections of sentences, and no word that decides anything is lost."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge.compiler.interview.pages import Page, Section, read_page

MARKDOWN = """\
---
owner: finance
---
# Shop *policy*

This page binds **all** shops. <!-- ask Kim -->

## Shipping

Delivery costs 5, and is [free](https://example.org) from a total of
50 on every day but
Sunday. It ~~costs 9~~ is quick.

### Abroad

| Zone | Fee | Note |
| --- | ---: | --- |
| `EU` | 9 | |
| Other | 20 | Signed for. Insured. |

## Returns

<!--
Old: 14 days.
-->
- [x] Refund within 30 days
- [ ] Members:
  - 60 days
  - no fee
"""


def test_markdown():
    assert read_page(MARKDOWN) == Page(
        "Shop policy",
        (
            Section("Shop policy", ("This page binds all shops.",)),
            Section(
                "Shipping",
                ("Delivery costs 5, and is free from a total of 50 on every day but Sunday.", "It is quick."),
            ),
            Section("Shipping / Abroad", ("Zone: EU; Fee: 9.", "Zone: Other; Fee: 20; Note: Signed for. Insured.")),
            Section("Returns", ("Refund within 30 days", "Members: 60 days", "Members: no fee")),
        ),
    )
    assert read_page("\ufeff" + MARKDOWN.replace("\n", "\r\n")) == read_page(MARKDOWN)


@pytest.mark.parametrize(
    "form",
    [
        "Shop policy\n===========\n\n{}\n--------\n{}\n\n{}\n-------\n{}",
        "Shop policy\n\n{}\n\n{}\n\n{}\n\n{}",
        "Shop policy\n\n{}\n{}\n\n{}\n{}",
        "Shop policy\n\n{}:\n    {}\n\n{}:\n\n    {}",
        "Shop policy\n\n1. {}\n{}\n\n2. {}\n{}",
        "Shop policy\n\n1. {}\n\n{}\n\n2. {}\n\n{}",
        "# Shop policy\n\n**{}**\n• {}\n\n**{}**\n• {}",
    ],
)
def test_headings_as_plain_text_marks_them(form):
    page = read_page(form.format("Shipping", "It costs 5.", "Returns", "They are free."))
    assert page == Page("Shop policy", (Section("Shipping", ("It costs 5.",)), Section("Returns", ("They are free.",))))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The fee is 2*days*rate.", ["The fee is 2*days*rate."]),
        ("Refuse if a<b and c>d.", ["Refuse if a<b and c>d."]),
        ("- > 5 kg costs 9\n- >= 20 kg costs 30", ["> 5 kg costs 9", ">= 20 kg costs 30"]),
        ("> Quoted text holds.", ["Quoted text holds."]),
        ("Under 5 kg: 3\nOver 5 kg: 7", ["Under 5 kg: 3", "Over 5 kg: 7"]),
        ("Members pay nothing\nChildren pay half", ["Members pay nothing", "Children pay half"]),
        ("1. Members pay nothing\n2. Children pay half", ["Members pay nothing", "Children pay half"]),
        ("# T\n## A\nThe fees are:\n- one\n\nStaff go free\n\nSo.", ["The fees are:", "one", "Staff go free", "So."]),
        ("# T\n## Over 50 ships free\n## B\nIt is so.", ["Over 50 ships free", "It is so."]),
        ("Everything is free", ["Everything is free"]),
        ("<details><summary>Fees</summary>\nIt is <b>5</b> &amp; up.\n</details>", ["Fees", "It is 5 & up."]),
        ("```\nfee(3) == 5\n```", ["fee(3) == 5"]),
        ("<!-- nothing -->\n\n---\n", []),
    ],
)
def test_what_is_said_is_kept(text, expected):
    assert [sentence for section in read_page(text).sections for sentence in section.sentences] == expected


@given(st.lists(st.sampled_from([*"#*_>|-`:<[]\n ", "\n\n", "1. ", "Fee", "a", "|-|", "<!--", "```"])).map("".join))
def test_any_text_is_a_page_of_one_line_sentences(text):
    for section in read_page(text).sections:
        assert section.sentences and all(each and "\n" not in each for each in section.sentences)
