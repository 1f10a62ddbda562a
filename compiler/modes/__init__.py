"""The kinds of change: a build, an edit, a service's edit, a refactoring, a plan and `forge new`."""
