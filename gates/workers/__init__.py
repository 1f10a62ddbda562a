"""The half of each static gate that runs in a process of its own, under a Python that can parse the code.

A worker is a module with `analyse(request) -> Reply`. It reads the project and never runs it. It may import the
standard library, its tool, `core.findings`, `core.text` and its neighbours, and nothing else of Forge.
"""
