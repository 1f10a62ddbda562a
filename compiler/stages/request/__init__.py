"""Reading a request to change a project: its kind, its values and the code that it is about."""
