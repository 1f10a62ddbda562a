name: Forge check
description: Run Forge's ten gates on a Python project, and block what a pull request introduces.

inputs:
  folder:
    description: The project's folder.
    default: .
  base:
    description: The git ref to compare with. It must be in the clone, so check out with fetch-depth 0.
    default: ${{ github.base_ref && format('origin/{0}', github.base_ref) || '' }}
  only:
    description: Run these gates and no others, separated by commas.
  skip:
    description: Leave these gates out, separated by commas.
  trust-change:
    description: If true, settings and suppressions come from the change and not from the base.
    default: "false"
  format:
    description: The report's format (text, json, sarif, junit, gitlab, markdown or html).
    default: markdown
  output:
    description: The file for the report. By default it is the job's summary.
  python-version:
    description: The Python that runs Forge, 3.11 or newer.
    default: "3.13"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false
    - name: Install Forge
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/forge"
        "$RUNNER_TEMP/forge/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - uses: actions/cache@v4
      with:
        path: ~/.cache/forge/results
        key: forge-${{ github.run_id }}-${{ github.job }}
        restore-keys: forge-
    - name: Check
      shell: bash
      env:
        FOLDER: ${{ inputs.folder }}
        BASE: ${{ inputs.base }}
        ONLY: ${{ inputs.only }}
        SKIP: ${{ inputs.skip }}
        TRUST: ${{ inputs.trust-change == 'true' && '1' || '' }}
        FORMAT: ${{ inputs.format }}
        OUTPUT: ${{ inputs.output }}
      run: >-
        "$RUNNER_TEMP/forge/bin/forge" check ${BASE:+"--base=$BASE"} ${ONLY:+"--only=$ONLY"} ${SKIP:+"--skip=$SKIP"}
        ${TRUST:+--trust-change} --format "$FORMAT" --output "${OUTPUT:-$GITHUB_STEP_SUMMARY}" -- "$FOLDER"
