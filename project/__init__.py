"""Running a project's tests in the sandbox, and what can be learnt from a run. It knows nothing of gates."""
