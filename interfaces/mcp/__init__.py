"""Forge as tools for a coding agent."""
