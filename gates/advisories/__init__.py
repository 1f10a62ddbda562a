"""Security advisories in the OSV format: where they come from, what they affect and how severe they are."""
