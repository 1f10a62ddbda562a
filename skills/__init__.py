"""Prompts, as one SKILL.md folder for each role and gate."""

from .loader import Skill, list_skills, load_skill

__all__ = ["Skill", "list_skills", "load_skill"]
