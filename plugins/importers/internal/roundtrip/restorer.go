// Package roundtrip reads evpipe's own exports back into runs. Read as another
// tool's file, an export would lose what its runs say of themselves, such as
// that they are incomplete, and could pass where the bundle did not.
package roundtrip

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/export"
	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

var (
	restored   = model.Define("export.restored", "that the export of bundle {digest} is unchanged; import the bundle itself to have it verified", "digest")
	headless   = model.Define("export.headless", "the export has lost its list of runs, which is in its first line, its manifest or its aggregate; keep them together")
	wasUnsound = model.Define("export.incomplete", "it was incomplete when it was exported")
	hadFailed  = model.Define("export.failed", "it had failures when it was exported")
	altered    = model.Define("export.altered_trace", "the events of trace {trace} do not give the digest that was exported", "trace")
)

// A Restorer writes the runs of one export.
type Restorer struct {
	in    *sdk.Import
	files sdk.Files
	runs  map[string]*Run
	order []*sdk.RunWriter
	held  int
}

// A Run is one run on its way back.
type Run struct {
	*sdk.RunWriter
	// state is the worst that its rows have claimed, or "".
	state   string
	altered string
	// cases has a hash of each score's case.
	cases []uint64
}

var caseSeed = maphash.MakeSeed()

// NewRestorer starts on an export that is read from some files.
func NewRestorer(in *sdk.Import, files ...sdk.File) *Restorer {
	return &Restorer{in: in, files: files, runs: map[string]*Run{}}
}

// Run returns the run that had an id. Call it for each record, as it also bounds memory.
func (r *Restorer) Run(id string) (*Run, error) {
	const mostHeld, mostRuns = 250_000, 100_000
	if r.held++; r.held%mostHeld == 0 {
		for _, run := range r.order {
			run.Flush()
		}
	}
	if r.runs[id] == nil {
		if id == "" || len(r.runs) == mostRuns {
			return nil, fmt.Errorf("it names no run, or one past the limit of %d; export it again", mostRuns)
		}
		run := &Run{RunWriter: r.in.NewRun(r.files...)}
		r.runs[strings.Clone(id)], r.order = run, append(r.order, run.RunWriter)
	}
	return r.runs[id], r.runs[id].Err()
}

// AddScore stores a score, given the lookup of what export.Labels wrote.
func (r *Run) AddScore(metric string, value float64, label func(key string) string) error {
	score := sdk.Score{
		Metric: metric, Value: value, Case: label(export.CaseAttribute), Attempt: label(export.AttemptAttribute),
		Cluster: label(export.ClusterAttribute), Content: label(export.ContentAttribute),
	}
	if text := label(export.TagsAttribute); text != "" {
		var tags map[string]string
		if json.Unmarshal([]byte(text), &tags) != nil {
			return errors.New("its tags are not a JSON object of strings")
		}
		for _, name := range slices.Sorted(maps.Keys(tags)) {
			score.Tags = append(score.Tags, model.Tag{Name: name, Value: tags[name]})
		}
	}
	r.RunWriter.AddScore(score)
	if len(r.cases) == cap(r.cases) {
		distinct := r.countCases()
		r.cases = slices.Grow(r.cases, distinct)
	}
	r.cases = append(r.cases, maphash.String(caseSeed, score.Case))
	return r.Err()
}

// countCases drops the repeats among the cases, and counts the rest.
func (r *Run) countCases() int {
	slices.Sort(r.cases)
	r.cases = slices.Compact(r.cases)
	return len(r.cases)
}

// EndTrace closes the open trace, and holds it to the digest that was exported.
func (r *Run) EndTrace(id, digest, gaps string) error {
	trace := sdk.Trace{ID: id}
	if gaps != "" && json.Unmarshal([]byte(gaps), &trace.Gaps) != nil {
		return fmt.Errorf("the gaps of trace %q are not as evpipe writes them", id)
	}
	if r.RunWriter.EndTrace(trace).Digest != digest {
		r.altered = cmp.Or(r.altered, id)
	}
	return r.Err()
}

// Holds says which kinds of evidence an export has.
type Holds struct{ Scores, Traces bool }

// Finish gives the runs their descriptions from the header's JSON, which is empty if it was lost.
func (r *Restorer) Finish(headerText []byte, holds Holds) ([]*sdk.RunWriter, error) {
	var header export.Header
	if len(headerText) > 0 && json.Unmarshal(headerText, &header) != nil {
		return nil, errors.New("the export's list of runs cannot be read; export it again")
	}
	described := map[*Run]bool{}
	for _, was := range header.Runs {
		if holds.Scores && len(was.Metrics) > 0 || holds.Traces && was.Traces > 0 || !was.HasEvidence() && len(was.Proofs) == 0 {
			run, err := r.Run(was.ID)
			if err != nil {
				return nil, err
			}
			described[run] = true
			run.describe(was, holds)
			run.AddNote(restored.With(header.BundleDigest))
		}
	}
	for _, run := range r.runs {
		// Scores can stand alone, but events need to say which fields and types their source left out.
		switch {
		case described[run]:
		case run.state == "" || run.Traces > 0 || len(headerText) > 0:
			run.MarkIncomplete(headless.With())
		default:
			run.AddNote(headless.With())
		}
		if run.state == export.Failed && len(run.Failures) == 0 {
			run.Failures = []model.Note{hadFailed.With()}
		} else if run.state != "" && run.state != export.Complete && run.state != export.Failed && run.Complete() {
			run.MarkIncomplete(wasUnsound.With())
		}
		if run.altered != "" {
			run.MarkIncomplete(altered.With(run.altered))
		}
		run.Flush()
	}
	if len(r.order) == 0 {
		return nil, errors.New("the export holds nothing that this importer reads")
	}
	return r.order, nil
}

func (r *Run) describe(was model.Run, holds Holds) {
	// The writer counts flawed traces again.
	notes := slices.DeleteFunc(was.Notes, func(note model.Note) bool { return strings.HasPrefix(note.Code, "traces.") })
	r.System, r.Suite, r.Evaluators, r.Figures = was.System, was.Suite, was.Evaluators, was.Figures
	r.Withheld, r.EventTypes, r.Failures = was.Withheld, was.EventTypes, was.Failures
	if r.Notes, r.Incomplete = notes, was.Incomplete; was.Error != nil {
		r.MarkIncomplete(*was.Error)
	}
	if holds.Traces {
		ingest.CheckCount(r.RunWriter, "traces", was.Traces, r.Traces)
	}
	if !holds.Scores {
		return
	}
	// The run no longer knows how many cases to expect, so what it lacks must show in another way.
	r.Uneven = r.Uneven || was.Uneven || was.ExpectedCases > 0 && !r.MetricsAgree()
	if was.ExpectedCases > 0 && r.Complete() {
		ingest.CheckCount(r.RunWriter, "cases", was.ExpectedCases, min(r.countCases(), was.ExpectedCases))
	}
	found := map[string]int{}
	for _, metric := range r.Scored() {
		found[metric.Name] = metric.Scores
	}
	for _, metric := range was.Metrics {
		// The export can have more rows: see export.EachScore.
		if n := found[metric.Name]; r.Complete() && (n < metric.Scores || !was.AbsentMeansMissing()) {
			ingest.CheckCount(r.RunWriter, "scores of "+metric.Name, metric.Scores, n)
		}
		metric.Evaluator = "" // that tie was the other pipeline's
		r.DescribeMetric(metric)
	}
}
