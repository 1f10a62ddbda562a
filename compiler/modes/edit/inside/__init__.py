"""What runs in the sandbox, in the project's own interpreter: any Python from 3.8.

It is copied out with `project.guest` and the mutation gate's `inside`, and imports nothing else of Forge.
"""
