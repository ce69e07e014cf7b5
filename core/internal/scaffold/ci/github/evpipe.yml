# One job that runs the eval, judges it by the default branch's rules and baselines, and comments on the pull request.
# Require the check "evpipe". Give the job no `if` and no `needs`: GitHub counts a skipped job as a pass.
# The pull request's code runs here, and can edit this file. For code that you do not trust, use the two stages.
name: evpipe

on: [pull_request, merge_group]

permissions:
  contents: read
  pull-requests: write

defaults:
  run:
    shell: bash

<% template "env" . %>
  COMMIT: ${{ github.event.pull_request.head.sha || github.sha }}
  BRANCH: ${{ github.event.pull_request.head.label || github.ref_name }}
  DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}

jobs:
  evpipe:
    runs-on: ubuntu-latest
    steps:
      - name: Note the time
        run: date -u +STARTED=%FT%TZ >>"$GITHUB_ENV"
      # This is the pull request as it would be merged, so it has the newest baselines.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      <% template "install" %>

      # Install here what your eval needs.

      - name: Fetch the locked modules
        run: evpipe get -f "$PIPELINE" --locked --base "refs/remotes/origin/$DEFAULT_BRANCH"
      - name: Run the gate
        id: gate
        <% template "key" %>
        run: |
          evpipe run -f "$PIPELINE" --base "refs/remotes/origin/$DEFAULT_BRANCH" --markdown \
            --out "$RUNNER_TEMP/verdict.evp" >"$RUNNER_TEMP/report.md"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: evpipe-verdict
          path: ${{ runner.temp }}/verdict.evp
          if-no-files-found: ignore
          overwrite: true
      <% template "report" "steps.gate.outcome == 'success' && job.status != 'success'" %>
