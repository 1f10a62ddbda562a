"""Prompts, as one SKILL.md folder for each role and gate."""

from .loader import BUILT_IN, Skill, list_skills, load_skill

__all__ = ["BUILT_IN", "Skill", "list_skills", "load_skill"]
