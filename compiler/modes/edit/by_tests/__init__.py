"""An edit whose specification is tests: some that fail today, and the behaviour that must stay."""
