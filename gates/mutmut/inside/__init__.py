"""The gate's steps that run in the sandbox, in the project's interpreter.

This folder is copied out and imported with `project.guest`, on any Python from 3.8. So it imports nothing else of
Forge, and loads pytest, mutmut and CrossHair by name, since they are installed there and not beside Forge.
"""
