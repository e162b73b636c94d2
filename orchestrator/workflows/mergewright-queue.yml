# Tests and merges the pull requests that were ordered with `@mergewright merge` and are ready.
# Replace YOUR_ORG/mergewright@main with the repository and commit of Mergewright that you trust.
name: Mergewright queue

on:
  workflow_run:
    # Add the name of each workflow that reports a required check.
    workflows: [CI, Mergewright mentions, Mergewright verify]
    types: [completed]
  status: # For CI that is not Actions.
  schedule: # For whatever else a pull request may wait for.
    - cron: "43 */6 * * *"
  workflow_dispatch:

jobs:
  queue:
    name: Mergewright queue
    # A review starts the mentions workflow, which then skips its job.
    if: >-
      github.event.workflow_run.conclusion == 'success' ||
      github.event.workflow_run.event == 'pull_request_review' ||
      github.event.state == 'success' ||
      github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    # One job merges at a time. It reads the whole queue, so a job that is displaced loses nothing.
    concurrency: mergewright-queue
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: write
      issues: write
      pull-requests: write
      statuses: write
      checks: write
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      # Install the project's toolchain here. `setup` in mergewright.toml installs its dependencies.
      - uses: YOUR_ORG/mergewright@main
        with:
          command: respond --only queue
          app-id: ${{ secrets.MERGEWRIGHT_APP_ID }} # Without these two, the workflow's own token.
          app-key: ${{ secrets.MERGEWRIGHT_APP_KEY }}
