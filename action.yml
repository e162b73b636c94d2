name: Mergewright
description: Turns issues into proven pull requests, answers mentions, and verifies pull requests.

inputs:
  command:
    description: >-
      What follows `mergewright`, with a shell's quoting: `sweep --limit 3`, `respond`, or
      `verify REF`. Nothing in it is expanded or run by a shell.
    required: true
  anthropic-api-key:
    description: Not needed for `verify --no-review`, `sweep --dry-run` or `respond --only queue`.
  github-token:
    description: With the workflow's own token, CI does not start by itself on our pull requests.
    default: ${{ github.token }}
  app-id:
    description: Act as this GitHub App, in place of the token. Its tokens are renewed as they expire.
  app-key:
    description: The App's private key, as PEM text.

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false # The project's tests keep the project's Python.

    - name: Install Mergewright
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        COMMAND: ${{ inputs.command }}
      run: |
        export MERGEWRIGHT_HOME="${MERGEWRIGHT_HOME:-$RUNNER_TEMP/mergewright-home}"
        "$PYTHON" -I -m venv "$RUNNER_TEMP/mergewright"
        python="$RUNNER_TEMP/mergewright/bin/python"
        "$python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
        extras="$("$python" -I -m orchestrator.onboarding.extras "$COMMAND")"
        [ -z "$extras" ] || "$python" -I -m pip install --quiet "${GITHUB_ACTION_PATH}[$extras]"

    - name: Set up the sandbox
      shell: bash
      run: |
        if ! command -v bwrap >/dev/null; then
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
        fi
        # Ubuntu 24.04 and later deny bubblewrap its user namespace.
        if [ "$(sysctl -n kernel.apparmor_restrict_unprivileged_userns 2>/dev/null)" = 1 ]; then
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
        fi

    - name: Run Mergewright
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        MERGEWRIGHT_FORGE__TOKEN: ${{ inputs.github-token }}
        APP_ID: ${{ inputs.app-id }}
        APP_KEY: ${{ inputs.app-key }}
      run: |
        [ -z "$APP_ID" ] || export MERGEWRIGHT_FORGE__APP_ID="$APP_ID"
        [ -z "$APP_KEY" ] || export MERGEWRIGHT_FORGE__APP_KEY="$APP_KEY"
        unset APP_ID APP_KEY
        export MERGEWRIGHT_FORGE__API_URL="${MERGEWRIGHT_FORGE__API_URL:-$GITHUB_API_URL}"
        export MERGEWRIGHT_HOME="${MERGEWRIGHT_HOME:-$RUNNER_TEMP/mergewright-home}"
        program="$RUNNER_TEMP/mergewright/bin/mergewright"
        report="$RUNNER_TEMP/mergewright-report"
        xargs printf '%s\0' <<<"$COMMAND" >"$report.arguments" # Splits as a shell would.
        mapfile -d '' arguments <"$report.arguments"
        # The output quotes issues and tests, which must not be taken for workflow commands.
        token="$(head -c 16 /dev/urandom | od -An -tx1 | tr -d ' ')"
        echo "::stop-commands::$token"
        status=0
        "$program" "${arguments[@]}" | tee "$report" || status=$?
        echo "::$token::"
        {
          printf '## Mergewright\n\n'
          tail -c 500000 "$report" | sed 's/^/    /'
          [ "$status" = 0 ] || printf '\nExit status %s. The log has more.\n' "$status"
        } >>"$GITHUB_STEP_SUMMARY"
        exit "$status"
