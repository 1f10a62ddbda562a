"""Tests and contracts, compiled from rules."""
