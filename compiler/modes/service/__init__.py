"""Editing a service. Its code follows from its rules, so the edit changes those and derives the rest again."""
