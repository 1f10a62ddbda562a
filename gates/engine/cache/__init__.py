"""The cache of gates' outcomes, and its keys."""
