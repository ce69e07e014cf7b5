// Package oloproof imports the scores in Oloproof's exports, and the decisions in its evidence graphs and records.
package oloproof

import (
	"bytes"
	"context"
	_ "embed" // for the reference page
	"errors"
	"fmt"
	"path/filepath"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

//go:embed doc.md
var doc string

const (
	graphFormat  = "oloproof.evidence_graph/v1"
	recordFormat = "oloproof.decision_record/v1"
)

type settings struct {
	Path           sdk.Files `json:"path" required:"true" doc:"The folders of Oloproof's exports, or its evidence graphs or decision records."`
	Tags           []string  `json:"tags" doc:"Keys of an exported scenario's metadata to store with each score, for slicing."`
	IgnoreGate     bool      `json:"ignore_gate" doc:"Decide on an export's scores alone, whatever Oloproof's own gate decided."`
	FirstReplicate bool      `json:"first_replicate" doc:"Decide on the first replicate of each case, which is all that an export has."`
}

// Plugin is the oloproof importer.
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "oloproof",
		Summary: "Scores from Oloproof's exports, and decisions from its evidence graphs and records",
		Doc:     doc,
		Example: `importer "oloproof" "supplier" { path = "supplier/graph.json" }

checker "threshold" "supplier_passed" {
  input    = importer.oloproof.supplier
  metric   = "passed"
  at_least = 1
  sampled  = false
}`,
	},
	Recognise:  recognise,
	Extensions: []string{".json"},
	Import:     importFiles,
}

func importFiles(_ context.Context, in *sdk.Import, s settings) error {
	exports := map[string]bool{} // by folder
	for _, f := range s.Path {
		head, err := ingest.Head(in, f)
		switch folder := filepath.Dir(ingest.Place(f)); {
		case err != nil:
		case !isExported(f.Path, head):
			err = ingest.ReadDocument(in, f, func(stream *jsonio.Stream) error { return read(stream, writer{in, f}) })
		case !exports[folder] || !isExportName(f):
			exports[folder], err = true, importExport(in, &s, f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// recognise also goes by the keys that sort first, as the format's name can lie past the head.
func recognise(path string, head []byte) sdk.Match {
	keys := jsonio.Keys(head)
	has := func(text string) bool { return bytes.Contains(head, []byte(text)) }
	if isExported(path, head) || keys["graph"] && has(`"oloproof.evidence_graph/`) || keys["record"] && has(`"oloproof.decision_record/`) ||
		keys["built_at"] && keys["built_from"] && keys["contradictions"] || keys["decision"] && keys["evaluation"] && has(`"analysis_plan_id"`) {
		return sdk.Yes
	}
	return sdk.No
}

var errNeither = errors.New("is neither an " + graphFormat + " nor an " + recordFormat + "; `oloproof evidence graph --out FILE` writes the first")

func read(stream *jsonio.Stream, w writer) error {
	var g graph
	var r record
	// A record's evidence, which is most of it, is passed over.
	members := map[string]any{
		"graph": &g.format, "nodes": &g.nodes, "edges": &g.edges, "dangling": &g.dangling, "stale": &g.stale, "contradictions": &g.contradictions,
		"record": &r.format, "project": &r.project, "system_version_id": &r.system, "evaluation": &r.evaluation,
		"decision": &r.decision, "workspace_statement": &r.workspace, "proofs": &r.proofs,
	}
	if stream.Peek() != '{' {
		return errNeither
	}
	err := stream.Object(func(key string) error { return decodeMember(stream, members, key) })
	switch {
	case err != nil:
		return err
	case g.format == graphFormat && r.format == "":
		return g.write(w)
	case r.format == recordFormat && g.format == "":
		r.write(w)
		return nil
	}
	return errNeither
}

var (
	notRechecked = sdk.Define("oloproof.not_rechecked", "its decisions were copied from Oloproof: no interval, digest or signature in the file was checked")
	failed       = sdk.Define("oloproof.failed", "Oloproof reports {what}", "what")
)

type writer struct {
	in   *sdk.Import
	file sdk.File
}

// A run is one of Oloproof's on its way in.
type run struct {
	*sdk.RunWriter
	rules int
	// fails and doubts say what keeps it from being green.
	fails, doubts []string
}

func (w writer) newRun() *run {
	r := &run{RunWriter: w.in.NewRun(w.file)}
	r.AddNote(notRechecked.With())
	return r
}

// weigh takes in a state, and returns it as a score.
func (r *run) weigh(what, state string) float64 {
	switch state {
	case "PASS":
		return 1
	case "FAIL":
		r.fails = append(r.fails, what+": FAIL")
		return 0
	}
	r.doubts = append(r.doubts, fmt.Sprintf("%s: %.40s", what, state))
	return model.Missing()
}

func (r *run) addRule(id, state string) {
	r.rules++
	r.AddScore(sdk.Score{Case: id, Metric: "passed", Value: r.weigh("rule "+id, state)})
}

func (r *run) addEstimate(metric string, value *float64) {
	if value != nil {
		r.Figures = append(r.Figures, model.Figure{Name: metric, Value: *value})
	}
}

func (r *run) addProof(property, ofModel, outcome string) {
	status, known := map[string]model.ProofStatus{"PROVED": model.Proved, "DISPROVED": model.Refuted}[outcome]
	if !known {
		status = model.Unknown
	}
	r.Proofs = append(r.Proofs, model.Proof{Property: property, Model: ofModel, Status: status, Tool: "oloproof"})
}

func (r *run) finish() {
	if r.rules == 0 {
		r.doubts = append(r.doubts, "no rule was decided")
	}
	if len(r.fails) > 0 {
		r.Failures = append(r.Failures, failed.With(model.List(r.fails)))
	}
	if len(r.doubts) > 0 {
		open := model.LeftOpen.With("Oloproof", model.List(r.doubts))
		r.Failures = append(r.Failures, open)
		r.MarkIncomplete(open)
	}
	r.Flush()
}
