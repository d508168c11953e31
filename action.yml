name: bugjury
description: Reviews each pull request for real bugs, by a jury of passes of your own model.
branding:
  icon: check-circle
  color: purple

inputs:
  github-token:
    description: The token that reads the code and writes comments and checks.
    default: ${{ github.token }}
  signing-key:
    description: A random secret that signs the bot's markers. Without it every review is a full one.
    default: ""
  rules-only:
    description: Run only the structural rules, and ask no model.
    default: "false"

runs:
  using: composite
  steps:
    # At a release's tag the binary is downloaded. At any other ref it is built from that very source.
    - id: download
      shell: bash
      env:
        RELEASE: https://github.com/${{ github.action_repository }}/releases/download/${{ github.action_ref }}
      run: |
        mkdir -p "$RUNNER_TEMP/bugjury/bin" && cd "$RUNNER_TEMP/bugjury/bin"
        archive="bugjury-$RUNNER_OS-$RUNNER_ARCH.tar.gz"
        if curl --fail --fail-early --silent --location --retry 3 --remote-name-all "$RELEASE/$archive" "$RELEASE/SHA256SUMS"; then
          grep " $archive$" SHA256SUMS | shasum --algorithm 256 --check
          tar -xzf "$archive" bugjury
          echo "done=true" >>"$GITHUB_OUTPUT"
        fi
    - id: source
      if: steps.download.outputs.done != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        echo "digest=$(find Cargo.* askama.toml src rules migrations bugbench -type f | sort | git hash-object --stdin-paths | git hash-object --stdin)" >>"$GITHUB_OUTPUT"
    - id: cache
      if: steps.download.outputs.done != 'true'
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/bugjury
        key: bugjury-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.download.outputs.done != 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/bugjury"
    # Fixes are tested in a sandbox. Ubuntu's AppArmor would deny it a user namespace.
    - if: >-
        runner.environment == 'github-hosted' && runner.os == 'Linux'
        && (github.event_name != 'pull_request_target' || env.BUGJURY_AUTOFIX || env.BUGJURY_PROVE)
      shell: bash
      continue-on-error: true
      run: |
        sudo apt-get update --quiet && sudo apt-get install --quiet --yes bubblewrap
        sudo sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0
    - shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.github-token }}
        BUGJURY_SIGNING_KEY: ${{ inputs.signing-key }}
        RULES_ONLY: ${{ inputs.rules-only == 'true' && '--rules-only' || '' }}
      run: '"$RUNNER_TEMP/bugjury/bin/bugjury" action $RULES_ONLY'
