"""Running rules on real inputs: one that was typed, or each row of a data file."""
