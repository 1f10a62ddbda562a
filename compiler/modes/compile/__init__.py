"""`forge compile`: a new project, or a new module of one, from an intent, a page or a rules file."""
