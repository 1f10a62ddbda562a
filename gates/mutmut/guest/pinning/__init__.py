"""The sandbox's side of `--write-tests`: calls that tell mutants from the code, written as source."""
