"""The formats that blocks are drawn in. Each module has `write(blocks) -> str`."""
