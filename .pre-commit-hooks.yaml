# A hook for https://pre-commit.com, which reviews what is about to be committed.
- id: bugjury
  name: bugjury's structural rules and secrets
  description: Stops a commit that brings a known kind of bug, or a secret. It asks no model.
  entry: sh -c 'git diff --cached --quiet || git diff --cached --no-color --no-ext-diff --no-textconv --src-prefix=a/ --dst-prefix=b/ | bugjury review --patch - "$@"' --
  args: [--rules-only, --fail-on=medium]
  language: rust
  pass_filenames: false
  stages: [pre-commit]
