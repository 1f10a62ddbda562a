"""`forge compile`: a new project from an intent, a page or a rules file."""
