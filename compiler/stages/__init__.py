"""The steps that the pipeline and the modes share, as plain functions that return frozen values."""
