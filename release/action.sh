#!/usr/bin/env bash
# The last step of action.yml: runs the pipeline, and writes the job's summary.
set -eo pipefail

vars=()
while IFS= read -r assignment; do
  [ -z "$assignment" ] || vars+=(--var "$assignment")
done <<<"$VARS"
rules=(--file "$PIPELINE" "${vars[@]}")
[ -z "$BASE" ] || rules+=(--base "$BASE")
arguments=("${rules[@]}" --out "$BUNDLE" "--allow-pending=$ALLOW_PENDING")
[ -z "$COMMIT" ] || arguments+=(--commit "$COMMIT")

private="$(mktemp -d)"
trap 'rm -rf "$private"' EXIT
if [ -n "$SIGNING_KEY" ]; then
  printf '%s\n' "$SIGNING_KEY" >"$private/key"
  arguments+=(--sign "$private/key")
fi
unset SIGNING_KEY

# Findings quote the evidence, which must not be read as commands to the runner.
pause="pause-$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')"
echo "::stop-commands::$pause"
# If a module is missing the run fails, and removes the outputs of the last one.
evpipe get "${rules[@]}" --locked 2>&1 || true
code=0
{ evpipe run "${arguments[@]}" --markdown >"$private/summary.md" || code=$?; } 2>&1
echo "::$pause::"
echo "exit-code=$code" >>"$GITHUB_OUTPUT"
# A run that could not start has nothing to report.
[ ! -s "$private/summary.md" ] || cat "$private/summary.md" >>"$GITHUB_STEP_SUMMARY"
exit "$code"
