"""The steps that run in the sandbox, in the project's interpreter: a JSON job in, JSON lines out.

This folder is copied out and imported on its own, on any Python from 3.8. So it imports nothing else of Forge, and
loads pytest by name, since that is installed there and not beside Forge.
"""
