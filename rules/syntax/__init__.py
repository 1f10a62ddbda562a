"""From text to statements. Knows the grammar, and nothing of names or types."""
