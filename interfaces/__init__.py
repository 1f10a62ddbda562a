"""The ways in. They render events and results, and hold no logic."""
