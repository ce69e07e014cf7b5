# The untrusted stage. It runs the pull request's code without the signing key, and only makes evidence.
name: evpipe evidence

on: [pull_request, merge_group]

permissions:
  contents: read

<% template "env" . %>
  COMMIT: ${{ github.event.pull_request.head.sha || github.sha }}

jobs:
  evidence:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ env.COMMIT }}
          persist-credentials: false
      <% template "install" %>

      # Install here what your tests need.

      - name: Fetch the locked modules
        run: evpipe get -f "$PIPELINE" --locked
      # Its verdict counts for nothing, so any bundle will do.
      - name: Make the evidence
        <% template "key" %>
        run: |
          evpipe run -f "$PIPELINE" --commit "$COMMIT" --no-export --out "$RUNNER_TEMP/evidence.evp" ||
            test -s "$RUNNER_TEMP/evidence.evp"
      - uses: actions/upload-artifact@v4
        with:
          name: evpipe-evidence
          path: ${{ runner.temp }}/evidence.evp
          if-no-files-found: error
          overwrite: true
