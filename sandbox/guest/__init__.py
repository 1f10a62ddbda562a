"""What runs inside the sandbox, on the project's own Python. It needs only the standard library of Python 3.8."""
