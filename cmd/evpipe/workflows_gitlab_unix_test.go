//go:build unix

package main

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A gitlab stands in for the runner and the API, for merge request 7 of project 1.
type gitlab struct {
	hosted
	url, commit string
	request     project // the checkout of the merge request's pipeline

	mu sync.Mutex
	// source is the project that the pipeline runs in. The token can set no status in a fork, which is project 2.
	source         int
	evidence, last string // the state of the job, and the last status that was set
	notes          []gitlabNote
}

type gitlabNote struct {
	ID     int            `json:"id"`
	Author map[string]any `json:"author"`
	Body   string         `json:"body"`
}

const projectBot = 9

func newGitLab(h hosted, branch string) *gitlab {
	g := &gitlab{hosted: h, commit: h.commit(branch), source: 1, evidence: "success"}
	g.request = g.checkOut(branch)
	const request = " /projects/1/merge_requests/7"
	api := http.NewServeMux()
	api.HandleFunc("GET /user", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"id": %d}`, projectBot) })
	api.HandleFunc("GET"+request, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"state": "opened", "sha": %[1]q,
			"head_pipeline": {"id": 20, "project_id": %[2]d, "sha": %[1]q, "source": "merge_request_event"}}`, g.commit, g.source)
	})
	api.HandleFunc("GET"+request+"/notes", func(w http.ResponseWriter, r *http.Request) { servePage(w, r, g.notes) })
	api.HandleFunc("POST"+request+"/notes", func(_ http.ResponseWriter, r *http.Request) { g.note(projectBot, r.FormValue("body")) })
	api.HandleFunc("PUT"+request+"/notes/{id}", func(_ http.ResponseWriter, r *http.Request) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		g.notes[id].Body = r.FormValue("body")
	})
	api.HandleFunc("GET /projects/{project}/pipelines/20/jobs", func(w http.ResponseWriter, r *http.Request) {
		others := slices.Repeat([]map[string]any{{"id": 30, "name": "lint", "status": "running"}}, 100)
		servePage(w, r, append(others, map[string]any{"id": 31, "name": "evpipe-evidence", "status": g.evidence}))
	})
	api.HandleFunc("GET /projects/{project}/jobs/31/artifacts/evidence.evp", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, os.DirFS(g.request.dir), "evidence.evp")
	})
	api.HandleFunc("POST /projects/1/statuses/"+g.commit, func(_ http.ResponseWriter, r *http.Request) { g.last = r.FormValue("state") })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		jobMayRead := r.Header.Get("Job-Token") != "" && r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/notes")
		if !jobMayRead && r.Header.Get("Authorization") != "Bearer secret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		api.ServeHTTP(w, r)
	}))
	h.t.Cleanup(server.Close)
	g.url = server.URL
	g.mu.Lock() // the server has its turn only while a job runs
	return g
}

func (g *gitlab) note(author int, body string) {
	name := map[bool]string{true: "project_1_bot_3f", false: "project_12_bot_3f"}[author == projectBot]
	g.notes = append(g.notes, gitlabNote{len(g.notes), map[string]any{"id": author, "username": name}, body})
}

func (g *gitlab) checkOut(branch string) project {
	p := newProject(g.t, nil)
	g.shell(fmt.Sprintf("git clone -q --branch %s origin %s", branch, p.dir))
	return p
}

// gitlabCILocal is the path of that program, if it is to run the jobs. .ci/gitlab sets it.
var gitlabCILocal = os.Getenv("EVPIPE_GITLAB_CI_LOCAL")

// run runs a job in a checkout, checks whether it succeeds, and returns its log.
func (g *gitlab) run(name string, in project, succeeds bool, variables ...string) string {
	g.t.Helper()
	variables = append(variables, "CI_API_V4_URL="+g.url, "CI_PROJECT_ID=1", "CI_DEFAULT_BRANCH=main", "TMPDIR="+g.t.TempDir())
	var script string
	if gitlabCILocal != "" {
		script = gitlabCILocal + " " + name + " --variable " + strings.Join(variables, " --variable ")
	} else {
		var jobs map[string]struct {
			Variables map[string]string
			Before    []string `yaml:"before_script"`
			Script    []string
		}
		g.decode(".gitlab/evpipe.yml", &jobs)
		shared, job := jobs[".evpipe"], jobs[name]
		maps.Copy(shared.Variables, job.Variables)
		for name, value := range shared.Variables {
			variables = slices.Insert(variables, 0, name+"="+value)
		}
		script = cmp.Or(strings.Join(job.Before, "\n"), strings.Join(shared.Before, "\n")) + "\n" + strings.Join(job.Script, "\n")
	}
	cmd := g.bash(script, variables...)
	cmd.Dir = in.dir
	g.mu.Unlock()
	log, err := cmd.CombinedOutput()
	g.mu.Lock()
	if (err == nil) != succeeds {
		g.t.Fatalf("%s ended with %v\n%s", name, err, log)
	}
	return string(log)
}

// inRequest runs a job of the merge request's pipeline, which has no secret.
func (g *gitlab) inRequest(name string, succeeds bool) string {
	g.t.Helper()
	return g.run(name, g.request, succeeds, "CI_PIPELINE_SOURCE=merge_request_event", "CI_COMMIT_SHA="+g.commit,
		"CI_MERGE_REQUEST_PROJECT_ID=1", "CI_MERGE_REQUEST_IID=7", "CI_JOB_TOKEN=job", "EVPIPE_WAIT_SECONDS=0")
}

// judge runs the trusted job, and then the job that waits for it.
func (g *gitlab) judge(status, verdict, text string) {
	g.t.Helper()
	payload := newProject(g.t, map[string]string{"payload": `{"object_attributes": {"iid": 7}}`}).path("payload")
	g.run("evpipe-verdict", g.checkOut("main"), verdict == "HOLDS", "CI_PIPELINE_SOURCE=trigger", "CI_COMMIT_BRANCH=main",
		"TRIGGER_PAYLOAD="+payload, "EVPIPE_API_TOKEN=secret", "EVPIPE_SIGNING_KEY="+g.path("ci.key"))
	if g.mustSay(g.notes[len(g.notes)-1].Body, text); g.last != status {
		g.t.Errorf("the status is %q, not %q", g.last, status)
	}
	g.mustSay(g.inRequest("evpipe-gate", verdict == "HOLDS"), "The verdict is "+verdict)
}

func testGitLab(h hosted) {
	h.scenario("gitlab/a fork, and Run pipeline", func(h hosted) {
		g := newGitLab(h, "good")
		g.source = 2
		g.inRequest("evpipe-evidence", true)
		digest := g.request.shell("sha256sum <evidence.evp | cut -c -64")
		for range 101 {
			g.note(3, "<!-- evpipe pipeline.hcl, evidence "+digest+": HOLDS -->")
		}
		g.mustSay(g.inRequest("evpipe-gate", false), "The verdict is missing")
		g.judge("", "HOLDS", "**HOLDS**")

		// The new pipeline has other evidence, and no webhook starts the trusted job.
		g.request.shell("echo other | tee $(find . -name evidence.evp)")
		g.mustSay(g.inRequest("evpipe-gate", false), "The verdict is missing")
	})
	h.scenario("gitlab/an edit of the root file, and a cancelled retry", func(h hosted) {
		g := newGitLab(h, "unhooked")
		g.inRequest("evpipe-evidence", true)
		g.judge("failed", "FAILED", "`.gitlab-ci.yml:` the file differs")
		g.evidence, g.last = "canceled", ""
		if g.judge("failed", "missing", "**No verdict**"); len(g.notes) != 1 {
			h.t.Errorf("%d notes, not 1", len(g.notes))
		}
	})
	h.scenario("gitlab/the jobs of each pipeline", func(h hosted) {
		h.mustSay(h.shell("cat origin/.gitlab/evpipe.yml"), `stage: "check"`)
		if gitlabCILocal == "" {
			return
		}
		checkout := newGitLab(h, "good").request
		for variables, want := range map[string]string{
			"CI_PIPELINE_SOURCE=merge_request_event":                                      "evpipe-evidence evpipe-gate own-tests",
			"CI_PIPELINE_SOURCE=trigger CI_COMMIT_BRANCH=main TRIGGER_PAYLOAD=file":       "evpipe-verdict own-tests",
			"CI_PIPELINE_SOURCE=push CI_COMMIT_BRANCH=main":                               "own-tests",
			"CI_PIPELINE_SOURCE=web CI_COMMIT_BRANCH=good CI_OPEN_MERGE_REQUESTS=group!7": "evpipe-wrong-pipeline own-tests",
		} {
			list := gitlabCILocal + " --list-csv --variable CI_DEFAULT_BRANCH=main --variable " + strings.ReplaceAll(variables, " ", " --variable ")
			if jobs := checkout.shell(list + " 2>/dev/null | grep -F ';check;' | cut -d ';' -f 1 | sort | xargs"); jobs != want {
				h.t.Errorf("%s has the jobs %s", variables, jobs)
			}
		}
	})
}
