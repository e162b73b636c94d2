# Answers `@mergewright`, and acts on reviews of Mergewright's own pull requests.
# Replace YOUR_ORG/mergewright@main with the repository and commit of Mergewright that you trust.
name: Mergewright mentions

on:
  issue_comment:
    types: [created]
  pull_request_review:
    types: [submitted]

jobs:
  respond:
    # This only saves runner time. Mergewright itself checks who may give orders.
    if: >-
      github.event.sender.type != 'Bot' && (
        contains(github.event.comment.body, '@mergewright') || (
          github.event.pull_request.head.repo.full_name == github.repository && (
            contains(github.event.review.body, '@mergewright') ||
            startsWith(github.event.pull_request.head.ref, 'mergewright'))))
    concurrency: mergewright-${{ github.event.issue.number || github.event.pull_request.number }}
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
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      # Install the project's toolchain here. `setup` in mergewright.toml installs its dependencies.
      - uses: YOUR_ORG/mergewright@main
        with:
          command: respond
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
