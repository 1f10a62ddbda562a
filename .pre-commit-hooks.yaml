- id: forge-check
  name: forge check
  description: Block the faults that this commit adds, with the gates that take seconds.
  entry: forge check
  # The author's own machine has no reason to distrust the author; CI does that.
  args: [--base, HEAD, --trust-change, --skip, "tests,mutmut,crosshair,pip-audit"]
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, manual]
  minimum_pre_commit_version: "3.2.0"
