# Reports the check `mergewright` on each pull request and merge group. A branch may require it.
# Replace YOUR_ORG/mergewright@main with the repository and commit of Mergewright that you trust.
name: Mergewright verify

on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review]
  merge_group:

jobs:
  # A fork's job has no secrets and cannot post. It takes the check's name, and its result is the
  # check. There is one job, since a skipped one of that name would count as passed.
  verify:
    name: >-
      ${{ github.event.pull_request &&
      github.event.pull_request.head.repo.full_name != github.repository &&
      'mergewright' || 'Mergewright verify' }}
    concurrency: >-
      mergewright-${{ github.event.pull_request.head.repo.full_name == github.repository &&
      github.event.pull_request.number || github.sha }}
    runs-on: ubuntu-latest
    timeout-minutes: 120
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
          ref: ${{ github.base_ref || github.event.merge_group.base_ref }}
          persist-credentials: false
      # Install the project's toolchain here. `setup` in mergewright.toml installs its dependencies.
      - uses: YOUR_ORG/mergewright@main
        with:
          command: >-
            respond ${{ github.event.pull_request &&
            github.event.pull_request.head.repo.full_name != github.repository &&
            '--read-only' || '--only event' }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          app-id: ${{ secrets.MERGEWRIGHT_APP_ID }} # Without these two, the workflow's own token.
          app-key: ${{ secrets.MERGEWRIGHT_APP_KEY }}
