package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/engine"
)

// slidingRelease returns the scores of a release from 0 to 9. Accuracy falls evenly from 0.88 to 0.78.
func slidingRelease(release int) string {
	var text strings.Builder
	text.WriteString("case,correct\n")
	for n := range 1800 {
		fmt.Fprintf(&text, "c%d,%d\n", n, min(n/(216+20*release), 1))
	}
	return text.String()
}

func (p project) history() (h engine.History) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.exits(0, "log -f @pipeline.hcl --json")), &h); err != nil {
		p.t.Fatal(err)
	}
	return h
}

// states runs the pipeline, and returns its verdict and the state of each block.
func (p project) states() (verdict string, states map[string]string) {
	p.t.Helper()
	result, err := new(engine.Engine).Run(p.t.Context(), engine.RunOptions{Pipeline: engine.Source{Path: p.path("pipeline.hcl")}})
	if err != nil {
		p.t.Fatal(err)
	}
	states = map[string]string{}
	for _, d := range result.Judgment.Decisions {
		states[d.Checker] = string(d.State)
	}
	return string(result.Judgment.Verdict), states
}

func TestTheAnchorStopsASlideOverTenReleases(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"results.csv": slidingRelease(0)})
	p.exits(0, "init --history @results.csv -f @pipeline.hcl")
	p.mustSay(p.exits(3, "run @pipeline.hcl --allow-pending"), "evpipe promote latest --as main")
	p.exits(0, "promote -f @pipeline.hcl --as main --as anchor")
	var verdicts []string
	for release := 1; release < 10; release++ {
		p.write("results.csv", slidingRelease(release))
		verdict, states := p.states()
		if verdicts = append(verdicts, verdict); states["no_regression"] != "pass" {
			t.Errorf("release %d is %s against the one before, so it is no slide", release, states["no_regression"])
		}
		if verdict == "HOLDS" {
			p.exits(0, "promote -f @pipeline.hcl --as main")
			continue
		}
		p.mustSay(p.exits(2, "promote -f @pipeline.hcl --as main"), "did not hold")
		p.exits(0, "promote -f @pipeline.hcl --as main --force")
	}
	if got, want := strings.Join(verdicts, " "), "HOLDS HOLDS PENDING PENDING FAILED FAILED FAILED FAILED FAILED"; got != want {
		t.Errorf("the verdicts are %s, want %s", got, want)
	}

	b, err := bundle.Open(p.path("baselines/main.evp"))
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	if len(b.Runs) != 3 {
		t.Errorf("after ten promotions the baseline has %d runs, want its own and its two baselines", len(b.Runs))
	}
	p.history() // the second answer comes from the cache
	h := p.history()
	if len(h.Levels) != 1 || len(h.Levels[0].Points) != 10 || len(h.Drift) != 1 {
		t.Fatalf("the log has the levels %v and the drift %v", h.Levels, h.Drift)
	}
	first, last, drift := h.Levels[0].Points[0], h.Levels[0].Points[9], h.Drift[0]
	got := fmt.Sprintln(*first.Mean, first.Names, *last.Mean, last.Names, drift.Answer, *drift.Difference.Mean, drift.Worse.Count)
	if want := "0.88 [anchor] 0.78 [main] worse -0.1 180\n"; got != want {
		t.Errorf("the log says %s, want %s", got, want)
	}
	_, interval := last.Figures()
	p.mustSay(p.exits(0, "show @results.csv"), interval)
}

func TestCasesAddedAfterTheAnchorDoNotSlideUnseen(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"results.csv": slidingRelease(0)})
	p.exits(0, "init --history @results.csv -f @pipeline.hcl")
	p.exits(3, "run @pipeline.hcl")
	p.exits(0, "promote -f @pipeline.hcl --as main --as anchor")
	add := func(cases, failing int) {
		text := slidingRelease(0)
		for n := range cases {
			text += fmt.Sprintf("new%d,%d\n", n, min(max(n+1-failing, 0), 1))
		}
		p.write("results.csv", text)
	}
	for _, failing := range []int{0, 20, 40} {
		add(400, failing)
		p.exits(0, "run @pipeline.hcl")
		p.exits(0, "promote -f @pipeline.hcl --as main")
	}
	if notes := strings.Join(p.history().Notes, " "); !strings.Contains(notes, "drifted, worse") || !strings.Contains(notes, "-0.01818") {
		t.Errorf("the log's notes are %q, want the loss of 40 in 2,200 cases", notes)
	}
	add(500, 40)
	p.mustSay(p.exits(3, "run @pipeline.hcl --allow-pending"), "max_new_share")
	p.exits(0, "promote -f @pipeline.hcl --as anchor --force")
	p.exits(0, "run @pipeline.hcl")
}

func TestALargeBaselineOrPageIsCompressed(t *testing.T) {
	t.Parallel()
	var events strings.Builder
	random := rand.NewChaCha8([32]byte{})
	for range 120 {
		noise := make([]byte, 50_000)
		_, _ = random.Read(noise) // it cannot fail
		fmt.Fprintf(&events, `{"type": "note", "payload": {"text": "%x"}}`+"\n", noise)
	}
	p := newProject(t, map[string]string{"a.jsonl": events.String(), "pipeline.hcl": `importer "trace" "a" { path = "a.jsonl" }
checker "contract" "c" {
  input      = importer.trace.a
  eventually = event.type == "note"
}`})
	p.exits(0, "run @pipeline.hcl --out @run.evp")
	p.exits(0, "promote @run.evp -f @pipeline.hcl --as main")
	p.exits(0, "verify @baselines/main.evp")
	p.exits(0, "export @run.evp --to html --out @page.html")
	p.mustSay(p.exits(0, "verify @page.html --json"), `"page": "checked"`)
	for file, want := range map[string]bool{"run.evp": false, "baselines/main.evp": true, "page.html": true} {
		b, err := bundle.Open(p.path(file))
		if err != nil {
			t.Fatal(err)
		}
		if b.IsCompressed() != want {
			t.Errorf("that %s is compressed is %v, want %v", file, !want, want)
		}
		b.Close()
	}
}

func TestThePipelineForAPairStopsTheSlideToo(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"baseline.csv": slidingRelease(0), "candidate.csv": slidingRelease(1)})
	p.exits(0, "init @baseline.csv @candidate.csv -f @pipeline.hcl")
	for release, want := range map[int]string{1: "pass", 9: "fail"} {
		p.write("baseline.csv", slidingRelease(release-1))
		p.write("candidate.csv", slidingRelease(release))
		if _, states := p.states(); states["no_regression"] != "pass" || states["no_drift"] != want {
			t.Errorf("release %d has the states %v, want no_drift to be %s", release, states, want)
		}
	}
	// The promoted bundle holds release 8 as well, which would give a loss of 20 cases.
	p.write("baseline.csv", slidingRelease(8))
	p.write("candidate.csv", slidingRelease(9))
	p.states()
	p.exits(0, "promote -f @pipeline.hcl --as anchor --force")
	p.mustSay(p.exits(1, "run @pipeline.hcl --json"), "0 worse, 0 better, 1800 the same")
}

func TestPruneBesideRuns(t *testing.T) {
	t.Parallel()
	p := newProject(t, gateFiles())
	done := make(chan struct{})
	var pruning sync.WaitGroup
	pruning.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
			}
			if _, err := new(engine.Engine).Prune(t.Context(), engine.PruneOptions{Project: p.dir, Keep: new(1), Days: new(0)}); err != nil {
				t.Error(err)
				return
			}
		}
	})
	defer pruning.Wait()
	defer close(done)
	// Each run makes again the bundle that prune is about to remove.
	for n := range 6 {
		var result struct{ Bundle string }
		err := json.Unmarshal([]byte(p.exits(0, fmt.Sprintf("run @pipeline.hcl --json --var floor=0.%d", 7+n%2))), &result)
		if err == nil {
			_, err = os.Stat(result.Bundle)
		}
		if err != nil {
			t.Fatal(err)
		}
		if n%3 == 0 {
			p.exits(0, fmt.Sprint("promote -f @pipeline.hcl --as v", n))
		}
	}
	p.exits(0, "verify @baselines/v0.evp")
	p.exits(0, "verify @baselines/v3.evp")
}
