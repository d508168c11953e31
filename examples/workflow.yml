# Save as .github/workflows/bugjury.yml.
#
# This is safe for forks because nothing checks out or runs their code: bugjury reads it as data.
# Add no checkout step to this job.
name: bugjury

on:
  pull_request_target:
    types: [opened, reopened, ready_for_review, synchronize, edited, labeled, unlabeled, closed]
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]
  merge_group:

permissions: {}

jobs:
  review:
    # A comment on the lines of a fork's pull request gets no secrets, so it starts nothing.
    if: >-
      (!github.event.comment || contains(github.event.comment.body, 'bugjury') || contains(github.event.comment.body, '@bot'))
      && (github.event.action != 'edited' || github.event.changes.base)
      && (github.event_name != 'pull_request_review_comment' || github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ubuntu-latest
    timeout-minutes: 45
    concurrency:
      group: bugjury-${{ github.event.pull_request.number || github.event.issue.number || github.sha }}
    permissions:
      checks: write
      contents: write # to resolve threads; `read` is enough for the rest
      issues: read
      pull-requests: write
    steps:
      - uses: OWNER/bugjury@COMMIT
        with:
          signing-key: ${{ secrets.BUGJURY_SIGNING_KEY }}
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
