"""The steps that run a project in the sandbox, on its own Python: any from 3.8."""
