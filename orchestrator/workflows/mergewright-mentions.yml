# Answers `@mergewright`, and acts on reviews and failed CI of Mergewright's own pull requests.
# Replace YOUR_ORG/mergewright@main with the repository and commit of Mergewright that you trust.
name: Mergewright mentions

on:
  issue_comment:
    types: [created]
  pull_request_review:
    types: [submitted]
  pull_request_review_comment:
    types: [created]
  workflow_run:
    workflows: [CI] # The names of the workflows that test your pull requests.
    types: [completed]

jobs:
  respond:
    name: Mergewright respond
    # This only saves runner time. Mergewright itself checks who may give orders.
    if: >-
      (github.event.workflow_run.conclusion == 'failure' &&
        github.event.workflow_run.head_repository.full_name == github.repository &&
        startsWith(github.event.workflow_run.head_branch, 'mergewright')) ||
      (github.event.sender.type != 'Bot' && (
        (github.event_name == 'issue_comment' &&
          contains(github.event.comment.body, '@mergewright')) ||
        (github.event.pull_request.head.repo.full_name == github.repository && (
          contains(github.event.comment.body, '@mergewright') ||
          contains(github.event.review.body, '@mergewright') ||
          startsWith(github.event.pull_request.head.ref, 'mergewright')))))
    concurrency: >-
      mergewright-${{ github.event.issue.number || github.event.pull_request.number ||
      github.event.workflow_run.pull_requests[0].number }}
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
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      # Install the project's toolchain here. `setup` in mergewright.toml installs its dependencies.
      - uses: YOUR_ORG/mergewright@main
        with:
          command: respond --only event # mergewright-queue.yml does the merging.
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          app-id: ${{ secrets.MERGEWRIGHT_APP_ID }} # Without these two, the workflow's own token.
          app-key: ${{ secrets.MERGEWRIGHT_APP_KEY }}
