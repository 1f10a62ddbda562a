import pytest

from forge.core.errors import UsageError
from forge.gates.registry import GATES
from forge.skills import list_skills, load_skill
from support.command import forge_json, write


def test_every_skill_for_a_gate_names_a_gate_and_has_advice():
    skills = [skill for skill in list_skills() if skill.name.startswith("gate-")]
    assert len(skills) >= 10
    assert all(skill.name.removeprefix("gate-") in GATES and skill.render("advice") for skill in skills)


def test_a_users_skill_replaces_the_built_in_one_and_values_stay_text(forge_home):
    text = "\ufeff---\r\ndescription: Mine.\r\n---\r\n## Advice \r\nMind {{ what }}.\r\n"
    write(forge_home, {"skills/gate-radon/SKILL.md": text})
    assert load_skill("gate-radon").render("advice", what="{{ 1 + 1 }}") == "Mind {{ 1 + 1 }}."
    listed = {skill["name"]: skill for skill in forge_json("--list-skills", cwd=forge_home)[1]["skills"]}
    assert (listed["gate-radon"]["description"], listed["gate-radon"]["built_in"]) == ("Mine.", False)
    assert listed["coder"]["built_in"]


@pytest.mark.parametrize(("text", "cause"), [("## Advice\n{{ nothing }}", "nothing"), ("Words.", "no `## advice`")])
def test_a_broken_skill_names_its_file(forge_home, text, cause):
    write(forge_home, {"skills/gate-radon/SKILL.md": text})
    with pytest.raises(UsageError, match=rf"SKILL\.md.*{cause}"):
        load_skill("gate-radon").render("advice")
