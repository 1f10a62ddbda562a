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
    # Without it, tests cannot open a loopback server. Ubuntu withholds the user namespaces that it needs.
    # Any other machine is left as its owner set it up.
    - name: Install bubblewrap
      if: runner.environment == 'github-hosted' && runner.os == 'Linux' && !job.container.id
      shell: bash
      run: |
        sudo apt-get update -qq
        sudo apt-get install -y -qq bubblewrap
        sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
    - name: Install Forge
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # Outside the hosted runners' own tool folder, this Python has to be told where its library is.
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -I -m venv "$RUNNER_TEMP/forge"
        "$RUNNER_TEMP/forge/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - id: cache
      uses: actions/cache/restore@v5
      with:
        path: ~/.cache/forge/results
        key: forge-${{ github.run_id }}-${{ github.run_attempt }}-${{ github.job }}
        restore-keys: forge-
    - name: Check
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        FOLDER: ${{ inputs.folder }}
        BASE: ${{ inputs.base }}
        ONLY: ${{ inputs.only }}
        SKIP: ${{ inputs.skip }}
        TRUST: ${{ inputs.trust-change == 'true' && '1' || '' }}
        FORMAT: ${{ inputs.format }}
        OUTPUT: ${{ inputs.output }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$RUNNER_TEMP/forge/bin/forge" check ${BASE:+"--base=$BASE"} ${ONLY:+"--only=$ONLY"} ${SKIP:+"--skip=$SKIP"} \
          ${TRUST:+--trust-change} --format "$FORMAT" --output "${OUTPUT:-$GITHUB_STEP_SUMMARY}" -- "$FOLDER"
    - if: ${{ !cancelled() && steps.cache.outcome == 'success' }} # Also after a block.
      uses: actions/cache/save@v5
      with:
        path: ~/.cache/forge/results
        key: ${{ steps.cache.outputs.cache-primary-key }}
