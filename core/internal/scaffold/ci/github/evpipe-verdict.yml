# The trusted stage. GitHub takes this file from the default branch, whose rules judge the evidence.
# Never check out the pull request here, or run anything of it.
name: evpipe verdict

on:
  workflow_run:
    workflows: [evpipe evidence]
    types: [completed]

permissions:
  actions: read
  contents: read
  pull-requests: write
  statuses: write

defaults:
  run:
    shell: bash

<% template "env" . %>
  COMMIT: ${{ github.event.workflow_run.head_sha }}
  BRANCH: ${{ github.event.workflow_run.head_repository.owner.login }}:${{ github.event.workflow_run.head_branch }}
  STARTED: ${{ github.event.workflow_run.run_started_at }}

jobs:
  verdict:
    if: github.event.workflow_run.event == 'pull_request' || github.event.workflow_run.event == 'merge_group'
    runs-on: ubuntu-latest
    # The verdicts on one commit take turns, so that a slow one does not replace the status of a later one.
    concurrency: evpipe-${{ github.event.workflow_run.head_sha }}
    # It holds the signing key. Let only the default branch use it.
    environment: evpipe
    steps:
      # An artifact of an earlier attempt must not stand in for one that failed, was cancelled or is still running.
      - name: Check that the evidence is finished
        env:
          TOKEN: ${{ github.token }}
          RUN: ${{ github.event.workflow_run.id }}
        run: |
          run="$(curl --fail --silent --show-error --header "Authorization: Bearer $TOKEN" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/runs/$RUN")"
          jq -r '"STARTED=\(.run_started_at)"' <<<"$run" >>"$GITHUB_ENV"
          if [ "$(jq -r .conclusion <<<"$run")" != success ]; then
            echo "The workflow that makes the evidence did not succeed. Run it again."
            exit 1
          fi
      - uses: actions/checkout@v4
        with:
          # By name, so that a rerun is judged by today's rules.
          ref: refs/heads/${{ github.event.repository.default_branch }}
          fetch-depth: 0
      <% template "install" %>

      # Install here what your checkers need.

      - name: Fetch the locked modules
        run: evpipe get -f "$PIPELINE" --locked
      # Outside the workspace, where the artifact's files cannot replace the rules.
      - uses: actions/download-artifact@v4
        with:
          name: evpipe-evidence
          path: ${{ runner.temp }}/untrusted
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - name: Judge the evidence
        id: judge
        env:
          EVPIPE_SIGNING_KEY: ${{ secrets.EVPIPE_SIGNING_KEY }}
        run: |
          git fetch --quiet origin "$COMMIT"
          (umask 077 && printf '%s\n' "${EVPIPE_SIGNING_KEY:?}" >"$RUNNER_TEMP/signing.key")
          # Findings quote the evidence, which must not be read as commands to the runner.
          pause="pause-$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')"
          echo "::stop-commands::$pause"
          code=0
          {
            evpipe run -f "$PIPELINE" --evidence "$RUNNER_TEMP/untrusted/evidence.evp" --commit "$COMMIT" --base HEAD --markdown \
              --sign "$RUNNER_TEMP/signing.key" --out "$RUNNER_TEMP/verdict.evp" >"$RUNNER_TEMP/report.md" || code=$?
          } 2>&1
          echo "::$pause::"
          rm "$RUNNER_TEMP/signing.key"
          echo "code=$code" >>"$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v4
        with:
          name: evpipe-verdict
          path: ${{ runner.temp }}/verdict.evp
          if-no-files-found: error
          overwrite: true
      <% template "report" "job.status != 'success'" %>
      - name: Set the status
        if: always()
        env:
          TOKEN: ${{ github.token }}
          OUTCOME: ${{ job.status }} ${{ steps.judge.outputs.code }}
        run: |
          case "$OUTCOME" in
            "success 0") state=success description=HOLDS ;;
            "success 1") state=failure description=FAILED ;;
            "success 3") state=failure description=PENDING ;;
            *) state=error description="The evidence could not be judged" ;;
          esac
          jq --null-input --arg state "$state" --arg description "$description" \
            --arg url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID" \
            '{context: "evpipe/gate", state: $state, description: $description, target_url: $url}' |
            curl --fail --silent --show-error --retry 3 --header "Authorization: Bearer $TOKEN" --header 'Content-Type: application/json' \
              --data-binary @- --output /dev/null "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/statuses/$COMMIT"
          test "$state" = success
