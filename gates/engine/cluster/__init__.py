"""Running a check's jobs on a Dask cluster."""
