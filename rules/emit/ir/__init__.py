"""The form between rules and code: each operation as a decision list."""
