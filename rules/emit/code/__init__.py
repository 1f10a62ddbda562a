"""The shipped Python, printed from a decision list."""
