"""Rename, move, extract and inline. Each is proposed as new text, which is then shown to mean what the old did."""
