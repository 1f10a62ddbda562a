"""`forge new`: projects that rules cannot fully describe. Their evidence is tests, not proof."""
