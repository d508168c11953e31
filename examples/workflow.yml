# Save as .github/workflows/bugjury.yml.
#
# This is safe for forks: a review reads their code as data, and a fix runs it only when a
# maintainer asks, in a sandbox. Add no checkout step to this job.
name: bugjury

on:
  pull_request_target:
    types: [opened, reopened, ready_for_review, synchronize, edited, labeled, unlabeled, closed]
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]
  merge_group:
  issues:
    types: [labeled]
  workflow_run: # to repair the CI of its own pull requests
    workflows: [CI]
    types: [completed]
    branches: ["bugjury/**"]

permissions: {}

jobs:
  bugjury:
    # A comment on the lines of a fork's pull request gets no secrets, so it starts nothing.
    if: >-
      (!github.event.comment || contains(github.event.comment.body, 'bugjury') || contains(github.event.comment.body, '@bot')
      || contains(github.event.comment.body, '/code'))
      && (github.event.action != 'edited' || github.event.changes.base)
      && (github.event_name != 'pull_request_review_comment' || github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ubuntu-latest
    timeout-minutes: 45
    concurrency:
      group: bugjury-${{ github.event.pull_request.number || github.event.issue.number || github.event.workflow_run.pull_requests[0].number || github.sha }}
    permissions:
      actions: read
      checks: write
      contents: write # to resolve threads and push fixes
      issues: write
      pull-requests: write
      statuses: read
    steps:
      - uses: OWNER/bugjury@COMMIT
        with:
          signing-key: ${{ secrets.BUGJURY_SIGNING_KEY }}
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
