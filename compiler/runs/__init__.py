"""A run's record: its journal, its report, and the attestation that it leaves in the project."""
