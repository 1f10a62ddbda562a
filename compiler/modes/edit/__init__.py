"""Changing existing code inside a measured blast radius. `pipeline` puts the stages in order."""
