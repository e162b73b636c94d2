# Each night, turns issues labelled `mergewright` into pull requests.
# Replace YOUR_ORG/mergewright@main with the repository and commit of Mergewright that you trust.
name: Mergewright sweep

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

concurrency: mergewright-sweep

jobs:
  sweep:
    name: Mergewright sweep
    runs-on: ubuntu-latest
    timeout-minutes: 300
    permissions:
      contents: write
      issues: write
      pull-requests: write
      statuses: write
      checks: write
      actions: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # Install the project's toolchain here. `setup` in mergewright.toml installs its dependencies.
      - uses: YOUR_ORG/mergewright@main
        with:
          command: sweep
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          app-id: ${{ secrets.MERGEWRIGHT_APP_ID }} # Without these two, the workflow's own token.
          app-key: ${{ secrets.MERGEWRIGHT_APP_KEY }}
