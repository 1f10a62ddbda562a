"""From statements to a well-typed Module."""
