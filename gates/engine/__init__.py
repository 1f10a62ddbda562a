"""The engine of a check: it schedules the gates, caches what they saw, and alone decides what passes."""
