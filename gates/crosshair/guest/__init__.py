"""What runs in the sandbox, in the project's Python: so 3.9 must read it, and it imports nothing else of Forge."""
