"""The gate's steps in the sandbox, on the project's own Python: any from 3.9."""
