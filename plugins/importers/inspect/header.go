package inspect

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
)

const (
	statusSuccess = "success"
	statusStarted = "started"
)

// A header is what a log says of itself, apart from its samples.
type header struct {
	found       bool
	status      string
	invalidated bool

	model        string
	config, plan string // digests
	suite        model.Versioned
	evaluators   []model.Versioned
	scorers      map[string]string // a digest of each one's options, by the name of its scores
	panels       map[string]panel  // by the same names

	ids           []string // of the cases that the run set out to do
	datasetSize   int      // before any limit
	drawnAtRandom bool     // a limit took its cases from a shuffled dataset
	epochs        int
	total         int // samples, counting each epoch; 0 if not stated
	earlyStops    int
	cluster       string
	reducers      []string

	stated []statedMean
	// reductions holds the results of the reducers that the header does not fully describe.
	reductions map[reductionKey]value
}

// A statedMean is the header's mean of one metric under one reducer.
type statedMean struct {
	scorer, name string // they differ when name is a key of a dict score
	reducer      string // empty for the default
	mean         float64
}

type reductionKey struct {
	metricKey
	reducer, id string
}

// readMember reads one top-level member of a log, if it belongs to the header.
func (h *header) readMember(s *jsonio.Stream, key string) error {
	var read func(*jsonio.Value)
	switch key {
	case "status":
		read = func(v *jsonio.Value) { h.status = jsonio.Text(v) }
	case "invalidated":
		read = func(v *jsonio.Value) { h.invalidated = v.GetBool() }
	case "total_samples":
		read = func(v *jsonio.Value) { h.total = max(h.total, countOf(v)) }
	case "eval":
		read = h.readSpec
	case "plan":
		read = func(v *jsonio.Value) { h.plan = jsonio.Digest(v) }
	case "results":
		read = h.readResults
	case "reductions":
		if !h.found || slices.ContainsFunc(h.reducers, needsLog) {
			return h.readReductions(s)
		}
		return nil
	default:
		return nil
	}
	return s.Visit(read)
}

func (h *header) readSpec(spec *jsonio.Value) {
	h.found = spec.Exists("task") && spec.Exists("model")
	h.model = ingest.SafeName(jsonio.Text(spec.Get("model")))
	h.config = jsonio.Digest(spec.Get("model_generate_config"))
	h.suite = model.Versioned{
		Name:    ingest.SafeName(jsonio.Text(spec.Get("task"))),
		Version: jsonio.Text(spec.Get("task_version")),
	}
	h.evaluators = []model.Versioned{{Name: "inspect_ai", Version: jsonio.Text(spec.Get("packages", "inspect_ai"))}}
	for _, scorer := range spec.GetArray("scorers") {
		h.evaluators = append(h.evaluators, model.Versioned{
			Name:    ingest.SafeName(jsonio.Text(scorer.Get("name"))),
			Version: jsonio.Digest(scorer.Get("options")),
		})
	}
	h.readGrading(spec)
	for _, id := range spec.GetArray("dataset", "sample_ids") {
		h.ids = append(h.ids, jsonio.Text(id))
	}
	h.datasetSize = countOf(spec.Get("dataset", "samples"))
	named := spec.Get("config", "sample_id")
	h.drawnAtRandom = spec.GetBool("dataset", "shuffled") && jsonio.Text(named) == "" && len(named.GetArray()) == 0
	h.epochs = countOf(spec.Get("config", "epochs"))
	for _, reducer := range spec.GetArray("config", "epochs_reducer") {
		h.reducers = append(h.reducers, jsonio.Text(reducer))
	}
}

// system has a digest for its version, which tells two set-ups of one model
// apart without showing their prompts.
func (h *header) system() model.Versioned {
	return model.Versioned{Name: h.model, Version: ingest.Digest(h.config, h.plan)}
}

// countOf returns a whole number however it is written, and otherwise 0.
func countOf(v *jsonio.Value) int {
	number, err := strconv.ParseFloat(jsonio.Text(v), 64)
	if err != nil || number != math.Trunc(number) || number < 0 {
		return 0
	}
	return int(min(number, math.MaxInt32))
}

func (h *header) readResults(results *jsonio.Value) {
	h.total = max(h.total, countOf(results.Get("total_samples")))
	h.earlyStops = len(results.GetArray("early_stopping", "early_stops"))
	for _, score := range results.GetArray("scores") {
		name := jsonio.Text(score.Get("name"))
		score.GetObject("metrics").Visit(func(_ []byte, metric *jsonio.Value) {
			h.cluster = cmp.Or(h.cluster, string(metric.GetStringBytes("params", "cluster")))
			if mean, ok := plainMean(metric); ok {
				h.stated = append(h.stated, statedMean{
					scorer:  cmp.Or(jsonio.Text(score.Get("scorer")), name),
					name:    name,
					reducer: jsonio.Text(score.Get("reducer")),
					mean:    mean,
				})
			}
		})
	}
}

// plainMean returns the value of one of Inspect's own two means. Any other
// metric, and one entry of a metric that gives many, can be anything.
func plainMean(metric *jsonio.Value) (float64, bool) {
	name := jsonio.Text(metric.Get("name"))
	if name != "accuracy" && name != "mean" || jsonio.Text(metric.Get("group")) != "" {
		return 0, false
	}
	mean, ok := jsonio.Float(metric.Get("value"))
	return mean, ok && !math.IsNaN(mean) && !math.IsInf(mean, 0)
}

func (h *header) readReductions(s *jsonio.Stream) error {
	h.reductions = map[reductionKey]value{}
	return s.Array(func() error {
		return s.Visit(func(reduction *jsonio.Value) {
			scorer, reducer := jsonio.Text(reduction.Get("scorer")), jsonio.Text(reduction.Get("reducer"))
			if reducer == "" && len(h.reducers) == 1 {
				reducer = h.reducers[0]
			}
			if reducer == "" || !needsLog(reducer) {
				return
			}
			for _, reduced := range reduction.GetArray("samples") {
				for _, score := range appendScores(nil, scorer, reduced.Get("value")) {
					h.reductions[reductionKey{score.metricKey, reducer, jsonio.Text(reduced.Get("sample_id"))}] = score.value
				}
			}
		})
	})
}
