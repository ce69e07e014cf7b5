name: evpipe
description: Run an evpipe pipeline, and fail the job unless its verdict is HOLDS.

inputs:
  pipeline:
    description: The pipeline file.
    default: pipeline.hcl
  vars:
    description: Variables, one NAME=VALUE on each line.
    default: ""
  bundle:
    description: Where to write the bundle.
    default: evpipe.evp
  base:
    description: A git revision. The run fails if a protected path differs from it. Check out with fetch-depth 0.
    default: ""
  commit:
    description: The full id of the commit that the working tree must be at.
    default: ""
  signing-key:
    description: The text of a private key to sign with. Give it only to a job that runs no untrusted code.
    default: ""
  allow-pending:
    description: Whether an interval that is only too wide lets the job pass.
    default: "false"

outputs:
  exit-code:
    description: 0 HOLDS, or a PENDING that allow-pending lets pass; 1 FAILED; 2 could not run; 3 PENDING.
    value: ${{ steps.run.outputs.exit-code }}

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version: "1.26"
        cache: false
    - shell: bash
      run: |
        # A go.work in the repository that holds this copy of evpipe would not list it.
        GOWORK=off go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$RUNNER_TEMP/evpipe-bin/" ./cmd/evpipe
        echo "$RUNNER_TEMP/evpipe-bin" >> "$GITHUB_PATH"
    - id: run
      shell: bash
      # Inputs arrive as variables, so that none is ever read as shell.
      env:
        PIPELINE: ${{ inputs.pipeline }}
        VARS: ${{ inputs.vars }}
        BUNDLE: ${{ inputs.bundle }}
        BASE: ${{ inputs.base }}
        COMMIT: ${{ inputs.commit }}
        SIGNING_KEY: ${{ inputs.signing-key }}
        ALLOW_PENDING: ${{ inputs.allow-pending }}
      run: bash "$GITHUB_ACTION_PATH/release/action.sh"
