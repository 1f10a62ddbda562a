"""Workflows on top of runs: the chat, the bench, and issues and pull requests."""
