# Two stages. Add `include: [{local: .gitlab/evpipe.yml}]` to .gitlab-ci.yml.

# With these rules your jobs that have none join the merge request's pipeline, which is the one that holds a merge
# back, and its branch gets no second pipeline without the gate. A `workflow: rules` of your own replaces them.
workflow:
  rules:
    - if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS && $CI_COMMIT_REF_PROTECTED != "true"
      when: never
    - when: always

.evpipe:
  stage: <% printf "%q" .Stage %>
  image: golang:1.26
  variables:
    PIPELINE: <% .Pipeline %>
    # A clone of evpipe, and the full id of a commit in it. They are written here, as a fork has none of your variables.
    EVPIPE_SOURCE: "<% .Source %>"
    EVPIPE_COMMIT: "<% .Commit %>"
  # Artifacts of other jobs would land among the rules.
  needs: []
  before_script:
    - &jq command -v jq >/dev/null || (apt-get update -qq && apt-get install -y -qq jq)
    - |
      clone="$(mktemp -d)"
      git clone --quiet "${EVPIPE_SOURCE:?set it in .gitlab/evpipe.yml}" "$clone"
      git -C "$clone" checkout --quiet --detach "${EVPIPE_COMMIT:?set it in .gitlab/evpipe.yml}"
      GOWORK=off go install -C "$clone" ./cmd/evpipe
    # Install here what your tests and checkers need.

# The untrusted stage. It runs the merge request's code without the signing key, and only makes evidence.
evpipe-evidence:
  extends: .evpipe
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - |
      # A merged results pipeline starts at another commit than the one that is proposed.
      commit="${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"
      git checkout --quiet --detach "$commit"
      evpipe get -f "$PIPELINE" --locked
      # Its verdict counts for nothing, so any bundle will do.
      evpipe run -f "$PIPELINE" --commit "$commit" --no-export --out evidence.evp || test -s evidence.evp
  artifacts:
    paths: [evidence.evp]

# This job keeps the merge request's pipeline from succeeding until the trusted stage has said HOLDS of its evidence.
# It has no secret, so it reads the verdict from that stage's comment.
evpipe-gate:
  extends: .evpipe
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  needs: [evpipe-evidence]
  variables:
    # A pattern for the user name that EVPIPE_API_TOKEN belongs to. Empty means any of the project's access tokens.
    EVPIPE_AUTHOR: ""
    EVPIPE_WAIT_SECONDS: "1200"
  before_script: [*jq]
  script:
    - |
      set -o pipefail
      digest="$(sha256sum <evidence.evp | cut -c -64)"
      export MARKER="<!-- evpipe $PIPELINE, evidence $digest: " AUTHOR="${EVPIPE_AUTHOR:-project_${CI_MERGE_REQUEST_PROJECT_ID}_bot.*}"
      notes="$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes?order_by=updated_at&per_page=100"
      echo 'Waiting for the verdict. "Run pipeline" and a retry do not start the trusted job: change a label of the merge request to start it.'
      deadline=$((SECONDS + EVPIPE_WAIT_SECONDS))
      while :; do
        for ((page = 1; ; page++)); do
          found="$(curl --fail --silent --show-error --retry 3 --header "JOB-TOKEN: $CI_JOB_TOKEN" "$notes&page=$page")"
          verdict="$(jq -r 'first(.[] | select((.author.username | test("^(" + env.AUTHOR + ")$")) and (.body | startswith(env.MARKER))))
            | .body | ltrimstr(env.MARKER) | split(" ")[0]' <<<"$found")"
          if [ -n "$verdict" ] || [ "$(jq length <<<"$found")" -lt 100 ]; then break; fi
        done
        if [ -n "$verdict" ] || [ "$SECONDS" -ge "$deadline" ]; then break; fi
        sleep 10
      done
      echo "The verdict is ${verdict:-missing}. Only HOLDS passes."
      test "$verdict" = HOLDS

# If your own workflow rules allow a second pipeline for a merge request's branch, it must not pass in place of the gate.
evpipe-wrong-pipeline:
  extends: .evpipe
  rules:
    - if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS && $CI_COMMIT_REF_PROTECTED != "true"
  before_script: []
  script:
    - echo "Only a merge request pipeline has the gate. Copy the workflow rules of .gitlab/evpipe.yml into your own."
    - exit 1

# The trusted stage. A webhook on merge request events starts it on the default branch, whose
# rules judge the evidence. Never check out the merge request here, or run anything of it.
evpipe-verdict:
  extends: .evpipe
  rules:
    - if: $CI_PIPELINE_SOURCE == "trigger" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $TRIGGER_PAYLOAD
  # Scope the key and the token to this environment, so that no other job gets them.
  environment:
    name: evpipe
    action: prepare
  # No default cache or after_script runs beside the key.
  inherit:
    default: [tags]
  variables:
    GIT_DEPTH: "0"
  script:
    - |
      set -o pipefail
      api() {
        curl --fail --silent --show-error --header "Authorization: Bearer ${EVPIPE_API_TOKEN:?}" "$CI_API_V4_URL/$1" "${@:2}"
      }
      # first URL CONDITION prints the first item of a list that meets the condition, whatever page it is on.
      first() {
        for ((page = 1; ; page++)); do
          items="$(api "$1?per_page=100&page=$page")" || return
          item="$(jq -c "first(.[] | select($2))" <<<"$items")" || return
          if [ -n "$item" ] || [ "$(jq length <<<"$items")" -lt 100 ]; then break; fi
        done
        printf '%s' "$item"
      }
      number="$(jq -e '.object_attributes.iid | numbers' "$TRIGGER_PAYLOAD")"
      address="projects/$CI_PROJECT_ID/merge_requests/$number"
      # Wait for the request's latest commit to have a merge request pipeline.
      while :; do
        request="$(api "$address")"
        test "$(jq -r .state <<<"$request")" = opened || exit 0
        commit="$(jq -er .sha <<<"$request")"
        pipeline="$(jq -r '.head_pipeline // {} | select(.source == "merge_request_event") | "\(.project_id) \(.id) \(.sha)"' <<<"$request")"
        read -r project id built <<<"$pipeline"
        if [ -n "$id" ]; then
          git fetch --quiet origin "$commit" "$built"
          git merge-base --is-ancestor "$commit" "$built" && break
        fi
        sleep 10
      done
      # The status fails a request that has edited evpipe-gate away. A fork's pipeline may refuse it.
      status() {
        api "projects/$project/statuses/$built" --output /dev/null --data name=evpipe/gate --data "pipeline_id=$id" \
          --data "state=$1" --data-urlencode "description=$2" --data-urlencode "target_url=$CI_JOB_URL" || echo "The status was not set to $1."
      }
      untrusted="$(mktemp)" report="$(mktemp)" digest=none state=failed verdict=ERROR
      publish() {
        status "$state" "$verdict"
        # A verdict on an older pipeline leaves the comment alone.
        request="$(api "$address")"
        test "$(jq -r '"\(.sha) \(.head_pipeline.id)"' <<<"$request")" = "$commit $id" || return 0
        test -s "$report" || echo '💥 **No verdict**: the evidence could not be judged, so the gate does not pass.' >"$report"
        printf '\nCommit %s, in [this job](%s).\n' "$commit" "$CI_JOB_URL" >>"$report"
        export MARKER="<!-- evpipe $PIPELINE, evidence "
        user="$(api user | jq -e .id)"
        note="$(first "$address/notes" ".author.id == $user and (.body | startswith(env.MARKER))" | jq .id)"
        method=POST
        test -z "$note" || method=PUT
        { echo "$MARKER$digest: $verdict -->" && cat "$report"; } |
          api "$address/notes${note:+/$note}" --request "$method" --data-urlencode body@- --output /dev/null
      }
      status running "Waiting for the evidence"
      trap publish EXIT
      while :; do
        job="$(first "projects/$project/pipelines/$id/jobs" '.name == "evpipe-evidence"')"
        case "$(jq -r .status <<<"$job")" in
          success) break ;;
          "" | failed | canceled | skipped) echo "The job evpipe-evidence is missing, or did not succeed." && exit 2 ;;
        esac
        sleep 10
      done
      api "projects/$project/jobs/$(jq .id <<<"$job")/artifacts/evidence.evp" --location --output "$untrusted"
      digest="$(sha256sum <"$untrusted" | cut -c -64)"
      # A retry of this job is judged by today's rules.
      git fetch --quiet origin "refs/heads/$CI_DEFAULT_BRANCH"
      git checkout --quiet --detach FETCH_HEAD
      evpipe get -f "$PIPELINE" --locked
      code=0
      evpipe run -f "$PIPELINE" --evidence "$untrusted" --commit "$commit" --base HEAD --markdown \
        --sign "${EVPIPE_SIGNING_KEY:?}" --out verdict.evp >"$report" || code=$?
      case "$code" in
        0) state=success verdict=HOLDS ;;
        1) verdict=FAILED ;;
        3) verdict=PENDING ;;
      esac
      exit "$code"
  artifacts:
    when: always
    paths: [verdict.evp]
