"""What the static gates share in the sandbox. Their steps only read the project, on Python 3.11 or later."""
