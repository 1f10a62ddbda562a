"""What every other folder shares: findings, events, errors and settings."""
