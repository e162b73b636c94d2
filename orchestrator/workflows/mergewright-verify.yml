# Verifies each push to a pull request.
# Replace YOUR_ORG/mergewright@main with the repository and commit of Mergewright that you trust.
name: Mergewright verify

on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review]

jobs:
  branch:
    if: github.event.pull_request.head.repo.full_name == github.repository
    concurrency: mergewright-${{ github.event.pull_request.number }}
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: write
      issues: write
      pull-requests: write
      statuses: write
      checks: read
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.base_ref }}
          persist-credentials: false
      # Install the project's toolchain here. `setup` in mergewright.toml installs its dependencies.
      - uses: YOUR_ORG/mergewright@main
        with:
          command: respond
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}

  # A fork's job has no secrets and cannot comment. It gets the gate alone, and the job's own
  # result and summary are the answer.
  fork:
    if: github.event.pull_request.head.repo.full_name != github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2 # GitHub's trial merge, and the base as its first parent.
          persist-credentials: false
      # Install the project's toolchain here. `setup` in mergewright.toml installs its dependencies.
      - uses: YOUR_ORG/mergewright@main
        with:
          command: verify HEAD --base HEAD~1 --no-review
