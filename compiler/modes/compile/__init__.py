"""One module for each stage of a compile. `compiler.pipeline` puts them in order."""
