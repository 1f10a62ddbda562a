"""A change of behaviour in a project that exists."""
