"""The formats of a check's report. Each but `terminal` has `render(report) -> str`."""
