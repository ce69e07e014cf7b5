//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

// A github stands in for the runner and the API, for pull request 7 of o/r.
type github struct {
	hosted
	url, artifacts string
	// context has the values of expressions. Any other is empty, as variables and secrets are for a fork.
	context map[string]string

	mu                        sync.Mutex
	head, conclusion, started string
	comments                  []githubComment
	statuses                  map[string]string // by commit
}

type githubComment struct {
	ID   int               `json:"id"`
	User map[string]string `json:"user"`
	Body string            `json:"body"`
}

const actionsBot = "github-actions[bot]"

// newGitHub opens a pull request from a branch, whose name would run a command if a shell read it.
func newGitHub(h hosted, branch string) *github {
	const name = "a&b$(touch${IFS}sprung)"
	g := &github{hosted: h, artifacts: h.t.TempDir(), head: h.commit(branch), statuses: map[string]string{}, started: "2020-01-01T00:00:00Z"}
	g.context = map[string]string{
		"github.event_name": "pull_request", "github.token": "write", "github.sha": g.head, "github.event.repository.default_branch": "main",
		"github.event.pull_request.head.sha": g.head, "github.event.pull_request.head.label": "them:" + name,
		"github.event.workflow_run.head_repository.owner.login": "them", "github.event.workflow_run.head_branch": name,
	}
	api := http.NewServeMux()
	api.HandleFunc("GET /repos/o/r/pulls", func(w http.ResponseWriter, r *http.Request) {
		if head := r.FormValue("head"); strings.Contains(head, ":") && head != "them:"+name {
			fmt.Fprint(w, "[]")
			return
		}
		fmt.Fprintf(w, `[{"number": 7, "head": {"sha": %q}}]`, g.head)
	})
	api.HandleFunc("GET /repos/o/r/actions/runs/50", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"conclusion": %q, "run_started_at": %q}`, g.conclusion, g.started)
	})
	api.HandleFunc("GET /repos/o/r/issues/7/comments", func(w http.ResponseWriter, r *http.Request) { servePage(w, r, g.comments) })
	api.HandleFunc("POST /repos/o/r/issues/7/comments", func(_ http.ResponseWriter, r *http.Request) { g.comment(actionsBot, g.field(r, "body")) })
	api.HandleFunc("PATCH /repos/o/r/issues/comments/{id}", func(_ http.ResponseWriter, r *http.Request) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		g.comments[id].Body = g.field(r, "body")
	})
	api.HandleFunc("POST /repos/o/r/statuses/{commit}", func(_ http.ResponseWriter, r *http.Request) {
		g.statuses[r.PathValue("commit")] = g.field(r, "state")
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if r.Method != http.MethodGet && r.Header.Get("Authorization") != "Bearer write" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		api.ServeHTTP(w, r)
	}))
	h.t.Cleanup(server.Close)
	g.url = server.URL
	g.mu.Lock() // the server has its turn only while a step runs
	return g
}

func (g *github) field(r *http.Request, name string) string {
	var body map[string]string
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		g.t.Error(err)
	}
	return body[name]
}

func (g *github) comment(author, body string) {
	g.comments = append(g.comments, githubComment{len(g.comments), map[string]string{"login": author}, body})
}

// enqueue makes the next runs those of a merge queue, on a commit that is no pull request's head.
func (g *github) enqueue() {
	maps.DeleteFunc(g.context, func(name, _ string) bool { return strings.HasPrefix(name, "github.event.pull_request") })
	g.context["github.event_name"], g.context["github.ref_name"], g.head = "merge_group", "gh-readonly-queue/main/pr-7", "another"
}

var githubExpression = regexp.MustCompile(`\$\{\{ (.*?) \}\}`)

// evaluate knows as much of GitHub's expressions as the workflows use.
func evaluate(expression string, context map[string]string) string {
	truthy := func(value string) bool { return value != "" && value != "false" }
	for _, operator := range []string{" || ", " && ", " == ", " != "} {
		if left, right, found := strings.Cut(expression, operator); found {
			left, right = evaluate(left, context), evaluate(right, context)
			if operator == " == " || operator == " != " {
				return strconv.FormatBool((left == right) == (operator == " == "))
			} else if truthy(left) == (operator == " || ") {
				return left
			}
			return right
		}
	}
	if text, quoted := strings.CutPrefix(expression, "'"); quoted {
		return strings.TrimSuffix(text, "'")
	}
	return context[expression]
}

type githubStep struct {
	ID, Uses, Run, If string
	Env, With         map[string]string
	MayFail           bool `yaml:"continue-on-error"`
}

// run runs the job of a workflow, and returns its conclusion and its summary.
func (g *github) run(file, event string) (conclusion, summary string) {
	var workflow struct {
		On   any
		Env  map[string]string
		Jobs map[string]struct {
			If    string
			Steps []githubStep
		}
	}
	g.decode(".github/workflows/"+file, &workflow)
	g.mustSay(fmt.Sprint(workflow.On), event)
	temp := newProject(g.t, map[string]string{"env": "", "summary": "", "work/.keep": ""})
	context := maps.Clone(g.context)
	context["runner.temp"], context["job.status"], context["always()"], context["!cancelled()"] = temp.dir, "success", "true", "true"
	expand := func(text string) string {
		return githubExpression.ReplaceAllStringFunc(text, func(e string) string { return evaluate(e[4:len(e)-3], context) })
	}
	env := []string{
		"RUNNER_TEMP=" + temp.dir, "GITHUB_ENV=" + temp.path("env"), "GITHUB_OUTPUT=" + temp.path("output"), "GITHUB_REPOSITORY=o/r",
		"GITHUB_STEP_SUMMARY=" + temp.path("summary"), "GITHUB_API_URL=" + g.url,
	}
	for name, value := range workflow.Env {
		env, context["env."+name] = append(env, name+"="+expand(value)), expand(value)
	}
	job := slices.Collect(maps.Values(workflow.Jobs))[0]
	if job.If != "" && evaluate(job.If, context) != "true" {
		return "skipped", ""
	}
	for _, step := range job.Steps {
		if evaluate(cmp.Or(strings.Trim(step.If, "${} "), "job.status == 'success'"), context) != "true" {
			continue
		}
		if githubExpression.MatchString(step.Run) {
			g.t.Errorf("an expression is pasted into a script:\n%s", step.Run)
		}
		own := slices.Concat(env, strings.Fields(string(testenv.ReadFile(g.t, temp.path("env")))))
		for name, value := range step.Env {
			own = append(own, name+"="+expand(value))
		}
		temp.write("output", "")
		cmd := g.bash("set -o pipefail\n"+expand(g.script(step)), own...)
		cmd.Dir = temp.path("work")
		g.mu.Unlock()
		log, err := cmd.CombinedOutput()
		g.mu.Lock()
		g.mustHaveNoCommand(string(log))
		if err != nil {
			g.t.Logf("the step %s%s ended with %v\n%s", step.Uses, step.ID, err, log)
		}
		context["steps."+step.ID+".outcome"] = map[bool]string{true: "success", false: "failure"}[err == nil]
		if err != nil && !step.MayFail {
			context["job.status"] = "failure"
		}
		name, value, _ := strings.Cut(strings.TrimSpace(string(testenv.ReadFile(g.t, temp.path("output")))), "=")
		context["steps."+step.ID+".outputs."+name] = value
	}
	if _, err := os.Stat(temp.path("work/sprung")); err == nil {
		g.t.Error("a shell ran users' text")
	}
	return context["job.status"], string(testenv.ReadFile(g.t, temp.path("summary")))
}

// script returns a step's own script, or one that does what its action would.
func (g *github) script(step githubStep) string {
	action, _, _ := strings.Cut(step.Uses, "@")
	path, stored := step.With["path"], g.artifacts+"/"+step.With["name"]
	switch action {
	case "actions/checkout":
		return fmt.Sprintf("rm .keep; git clone -q %s .; git checkout -q %s", g.path("origin"), cmp.Or(step.With["ref"], "${{ github.sha }}"))
	case "actions/upload-artifact":
		return fmt.Sprintf("[ ! -e %[1]s ] || [ '%[2]s' = true ]; mkdir -p %[1]s; cp %[3]s %[1]s || [ %[4]s = ignore ]",
			stored, step.With["overwrite"], path, step.With["if-no-files-found"])
	case "actions/download-artifact":
		return "cp -R " + stored + " " + path
	}
	return step.Run
}

func (g *github) oneJob(want, text string) {
	g.t.Helper()
	conclusion, summary := g.run("evpipe.yml", g.context["github.event_name"])
	if g.mustSay(summary, text); conclusion != want {
		g.t.Errorf("the job ended in %s, not %s", conclusion, want)
	}
}

// mustHaveComments checks how many comments there are, and what the last one says.
func (g *github) mustHaveComments(count int, text string) {
	g.t.Helper()
	if len(g.comments) != count {
		g.t.Fatalf("%d comments, not %d", len(g.comments), count)
	} else if count > 0 {
		g.mustSay(g.comments[count-1].Body, text)
	}
}

func testOneJob(h hosted) {
	for branch, text := range map[string]string{
		"swapped": "the baseline main differs",
		"stale":   "could not be checked",
	} {
		h.scenario("one job/"+branch, func(h hosted) {
			g := newGitHub(h, branch)
			g.oneJob("failure", text)
			g.mustHaveComments(1, text)
		})
	}
	h.scenario("one job/pushes and a rerun", func(h hosted) {
		g := newGitHub(h, "worse")
		g.comment("someone", "<!-- evpipe pipeline.hcl, started 1 -->")
		for range 120 {
			g.comment(actionsBot, "another workflow's")
		}
		g.oneJob("failure", "**FAILED**")
		g.mustHaveComments(122, "**Cases that scored worse**")
		old := maps.Clone(g.context)
		g.head = h.commit("good")
		g.context["github.sha"], g.context["github.event.pull_request.head.sha"] = g.head, g.head
		g.oneJob("success", "**HOLDS**")
		g.context = old
		g.oneJob("failure", "**FAILED**")
		g.mustHaveComments(122, "**HOLDS**")
	})
	h.scenario("one job/a fork, then a merge queue", func(h hosted) {
		g := newGitHub(h, "good")
		g.context["github.token"] = "read"
		g.oneJob("success", "**HOLDS**")
		g.context["github.token"] = "write"
		g.enqueue()
		g.oneJob("success", "**HOLDS**")
		g.mustHaveComments(0, "")
	})
	h.scenario("one job/a fork, with no baseline yet", func(h hosted) {
		g := newGitHub(h, "fresh")
		g.context["github.token"], g.context["github.event.repository.default_branch"] = "read", "fresh"
		g.oneJob("failure", "**PENDING**")
	})
}

func (g *github) makeEvidence() {
	g.conclusion, _ = g.run("evpipe-evidence.yml", g.context["github.event_name"])
}

func (g *github) judge(want, text string) {
	g.t.Helper()
	commit, untrusted := g.context["github.sha"], maps.Clone(g.context)
	maps.Copy(g.context, map[string]string{
		"github.event.workflow_run.event": g.context["github.event_name"], "github.event.workflow_run.head_sha": commit,
		"github.event.workflow_run.id": "50", "github.token": "write", "github.sha": "an old commit of main",
		"secrets.EVPIPE_SIGNING_KEY": string(testenv.ReadFile(g.t, g.path("ci.key"))),
	})
	conclusion, summary := g.run("evpipe-verdict.yml", "workflow_run")
	g.context = untrusted
	if g.mustSay(summary, text); g.statuses[commit] != want || (conclusion == "success") != (want == "success") {
		g.t.Errorf("the status is %q, not %s, and the job ended in %s", g.statuses[commit], want, conclusion)
	}
}

func testTwoStages(h hosted) {
	h.scenario("two stages/a fork, and reruns", func(h hosted) {
		g := newGitHub(h, "good")
		g.context["github.token"] = "read"
		g.makeEvidence()
		g.judge("success", "**HOLDS**")
		g.mustHaveComments(1, "**HOLDS**")
		h.exits(0, "verify "+g.artifacts+"/evpipe-verdict/verdict.evp --key @ci.pub")

		// The first attempt's artifact is still there.
		g.conclusion, g.started = "cancelled", "2020-01-03T00:00:00Z"
		g.judge("error", "**No verdict**")
		g.mustHaveComments(1, "**No verdict**")

		g.started = "2020-01-02T00:00:00Z"
		g.makeEvidence()
		g.judge("success", "**HOLDS**")
		g.mustHaveComments(1, "started 2020-01-03")
	})
	h.scenario("two stages/a merge queue", func(h hosted) {
		g := newGitHub(h, "loosened")
		g.enqueue()
		g.makeEvidence()
		g.judge("failure", "**Changes from the base that make passing easier**\n\n- checker.compare.no_")
		g.mustHaveComments(0, "")
	})
	h.scenario("two stages/no artifact", func(h hosted) {
		g := newGitHub(h, "good")
		g.conclusion = "success"
		g.judge("error", "**No verdict**")
	})
}
