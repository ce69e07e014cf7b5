package page_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/compat/evarness"
	"github.com/evpipe/evpipe/core/export/page"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/sdk/sdktest"
)

// markup would run, load or restyle something if any medium of the page read it.
const markup = `</script></style></title><!--<b id=pwn class='x' onclick="pwned()">` + "\u202e" + `<img src=pwn.png>&lt;`

var said = sdk.Define("test.said", "it said {words}", "words")

// A sample is a rendered page and the bundle behind it.
type sample struct {
	*sdktest.Outcome
	path, text string
}

// render makes the page of one importer's runs. The first is decided as given; with no decision there is no checker.
func render(t *testing.T, fill func(*sdk.Import), blocks string, decisions ...sdk.Decision) sample {
	t.Helper()
	type settings struct {
		Note     string    `json:"note,omitempty"`
		Baseline sdk.Input `json:"baseline,omitempty"`
	}
	checker := sdk.Checker[settings]{
		About: sdk.About{Name: "scripted"},
		Check: func(_ context.Context, _ *sdk.Run, blocks []*sdk.Block[settings]) error {
			for _, d := range decisions {
				blocks[0].Decide(d)
			}
			return nil
		},
	}
	if len(decisions) > 0 {
		blocks += fmt.Sprintf("\nchecker \"scripted\" \"rule\" {\ninput = importer.fixture.now\nbaseline = importer.fixture.before\nnote = %q\n}", markup)
	}
	return renderWith(t, blocks, checker, sdktest.Fixtures{"now": fill, "before": baseline})
}

// renderWith makes the page of a pipeline that has no exporter yet.
func renderWith(t *testing.T, blocks string, plugins ...sdk.Plugin) sample {
	t.Helper()
	exporter := sdk.Exporter[struct{}]{
		About: sdk.About{Name: "page"},
		Export: func(_ context.Context, proof *sdk.Proof, _ struct{}, out io.Writer) error {
			return page.Render(out, proof.Bundle, proof.Pins)
		},
	}
	outcome, err := sdktest.Run(t, blocks+"\n"+`exporter "page" "p" { path = "page.html" }`, append(plugins, exporter)...)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(outcome.Dir, "page.html")
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return sample{outcome, path, string(text)}
}

// rendered renders a sample's bundle again.
func rendered(t *testing.T, s sample) string {
	var text strings.Builder
	if err := page.Render(&text, s.Bundle, model.Pins{}); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

const manyCases = 5000

func baseline(in *sdk.Import) {
	run := in.NewRun()
	for i := range manyCases {
		run.AddScore(sdk.Score{Case: "c" + strconv.Itoa(i), Metric: "match", Value: 0.5})
	}
}

func pinned(nodes ...string) *model.Graph {
	g, err := evarness.ParseGraph(fmt.Appendf(nil, `{"id":"g","name":%[1]q,"nodes":[{"id":%[1]q,"type":"input"},{"id":%[2]q,"type":"interceptor"},
		{"id":%[3]q,"type":"llm"}],"edges":[{"from":%[1]q,"to":%[2]q},{"from":%[2]q,"to":%[3]q}]}`, nodes[0], nodes[1], nodes[2]))
	if err != nil {
		panic(err)
	}
	return g.Pinned()
}

// longTrace spans several segments, and several pieces of the page.
const longTrace = 40_000

// rich has scores against a baseline, a graph, a blocked trace and a long one, and a claim that fails.
func rich(t *testing.T) sample {
	fill := func(in *sdk.Import) {
		run := in.NewRun()
		run.Graph = pinned("ask", "guard", "model")
		for i := range manyCases {
			value, changed := map[int]float64{4321: 0, 77: 0.25, 9: model.Missing(), 5: 1}[i]
			if !changed {
				value = 0.5
			}
			tags := []model.Tag{{Name: "lang", Value: []string{"de", "fr"}[i%2]}}
			run.AddScore(sdk.Score{Case: "c" + strconv.Itoa(i), Metric: "match", Value: value, Tags: tags})
		}
		run.AddDetail(model.Detail{Case: "c77", Fields: map[string]string{"answer": "forty-two"}})
		for _, e := range [][2]string{
			{"run_started", ""}, {"node_started", "ask"}, {"node_finished", "ask"}, {"node_started", "guard"}, {"policy_violation", "guard"}, {"run_failed", ""},
		} {
			run.Emit(e[0], e[1], map[string]any{})
		}
		run.EndTrace(model.Trace{ID: "stopped", Reproduced: new(true)})
		for i := range longTrace {
			payload := fmt.Sprintf(`{"noise":"%x"}`, uint64(i)*0x9E3779B97F4A7C15)
			if i == 39_000 {
				payload = `{"big":12345678901234567890123,"city":"K\u00d6ln","ratio":NaN}`
			}
			run.AddEvent(fmt.Appendf(nil, `{"node_id":"model","payload":%s,"seq":%d,"type":"%s"}`, payload, i, []string{"llm_request", "llm_response"}[i%2]))
		}
		run.EndTrace(model.Trace{ID: "long & winding?"})
	}
	estimate := &model.Estimate{Metric: "match", Statistic: "difference", Value: new(-0.1), Lower: new(-0.2), Upper: new(-0.05), AtLeast: new(0.0), Cases: 9}
	return render(t, fill, `claim "safe" { supported_by = [checker.scripted.rule] }`+"\n"+`hazard "unwatched" {}`,
		sdk.Decision{Slice: "a", State: model.Fail, Findings: []sdk.Finding{
			{Note: said.With("stop"), Trace: "stopped"}, {Note: said.With("too much"), Trace: "long & winding?", Event: new(39_000)},
		}},
		sdk.Decision{Slice: "b", State: model.Fail, Also: []string{"fixture.before"}, Estimate: estimate, Findings: []sdk.Finding{{Note: said.With("less"), Case: "c77"}}},
		sdk.Decision{Slice: "c", State: model.Insufficient, Findings: []sdk.Finding{{Note: said.With("little")}}},
		sdk.Decision{Slice: "d", State: model.Pass},
	)
}

// hostile has markup in every string that a user can supply.
func hostile(t *testing.T) sample {
	note := said.With(markup)
	fill := func(in *sdk.Import) {
		run := in.NewRun()
		name := model.Versioned{Name: markup, Version: markup}
		run.System, run.Suite, run.Evaluators = name, name, []model.Versioned{name}
		run.Graph, run.Figures = pinned(markup, markup+"2", "__proto__"), []model.Figure{{Name: markup}}
		run.Proofs = []model.Proof{{Property: markup, Model: markup, Status: model.Refuted, Tool: markup}}
		run.AddNote(note)
		for _, id := range []string{markup, markup + "2"} {
			run.AddScore(sdk.Score{Case: id, Metric: markup, Attempt: markup, Tags: []model.Tag{{Name: markup, Value: id}}})
		}
		run.DescribeMetric(model.Metric{Name: markup, Unit: markup + "s"})
		run.AddDetail(model.Detail{Case: markup, Attempt: markup, Fields: map[string]string{markup: markup}})
		run.Emit(markup, markup, map[string]any{markup: markup})
		run.EndTrace(model.Trace{ID: markup, Gaps: []model.Note{note}})
	}
	blocks := fmt.Sprintf(`hazard "h" {
		description = %[1]q
		measured_by = [checker.scripted.rule]
	}
	waiver "w" {
		of      = [checker.scripted.rule]
		reason  = %[1]q
		expires = "2000-01-01"
	}`, markup)
	return render(t, fill, blocks, sdk.Decision{
		Slice: markup, State: model.Fail, Rule: note, Limits: []model.Note{note},
		Estimate: &model.Estimate{Metric: markup, Statistic: markup, Value: new(1.0)},
		Findings: []sdk.Finding{{Note: note, Trace: markup, Event: new(0)}, {Note: note, Case: markup}},
	})
}

// paused has a pass on a run that waits, and whose graph is not the one that it pins.
func paused(t *testing.T) sample {
	return render(t, func(in *sdk.Import) {
		run := in.NewRun()
		run.Graph = &model.Graph{Pin: pinned("a", "b", "c").Pin}
		run.Emit(model.RunStarted, "", nil)
		run.Emit(model.RunPaused, "b", nil)
		run.EndTrace(model.Trace{ID: "waits"})
	}, "", sdk.Decision{State: model.Pass})
}

// unlisted has a decision that cites one breach and only counts the other, as in format 1. It also has a proof that
// another refutes.
func unlisted(t *testing.T) sample {
	more := model.Note{Code: "contract.more_breaches", Args: map[string]string{"more": "1", "broken": "2", "traces": "2"}}
	return render(t, func(in *sdk.Import) {
		run := in.NewRun()
		run.Proofs = []model.Proof{{Property: "ends", Model: "m", Status: model.Proved}, {Property: "ends", Model: "m", Status: model.Refuted}}
		for _, id := range []string{"cited", "other"} {
			run.Emit(model.RunStarted, "", nil)
			run.Emit(model.RunFinished, "", nil)
			run.EndTrace(model.Trace{ID: id})
		}
	}, `claim "ends" { supported_by = [importer.fixture.now] }`,
		sdk.Decision{State: model.Fail, Findings: []sdk.Finding{{Note: said.With("no"), Trace: "cited"}, {Note: more}}})
}

// waived holds only by the waiver w.
func waived(t *testing.T) sample {
	return render(t, baseline, `waiver "w" {
		of      = [checker.scripted.rule]
		reason  = "not yet"
		expires = "2999-01-01"
	}`, sdk.Decision{State: model.Fail, Findings: []sdk.Finding{{Note: said.With("no")}}})
}
