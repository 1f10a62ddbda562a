"""The settings page agrees with the settings' models."""

import re

import pytest
import yaml

from forge.core.check_settings import Waiver
from forge.core.settings import PROJECT_KEYS, Settings
from support.manual import DOCS, PAGES, rows

PAGE = DOCS / "reference/settings.md"


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("Settings that a project may give", PROJECT_KEYS),
        ("Settings that only you may give", Settings.model_fields.keys() - PROJECT_KEYS),
    ],
    ids=["project", "user"],
)
def test_each_setting_is_listed_with_its_default(heading, names):
    listed = {name: None if default == "unset" else yaml.safe_load(default) for name, default, _ in rows(PAGE, heading)}
    assert listed == Settings().model_dump(mode="json", include=set(names))


def test_each_field_of_a_waiver_is_listed():
    assert [name for name, _ in rows(PAGE, "Waivers")] == list(Waiver.model_fields)


def test_no_page_spells_a_setting_with_hyphens():
    hyphenated = "|".join(name.replace("_", "-") for name in Settings.model_fields if "_" in name)
    found = [name for page in PAGES for name in re.findall(rf"(?<![\w-])(?:{hyphenated})\b", page.read_text("utf-8"))]
    assert found == []
