"""A report as other programs read it. Each module has `render(report) -> str`."""
