package command

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// The values of each.
const (
	eachTrace = "trace"
	eachCase  = "case"
)

var (
	partialTrace = check.Define("command.partial_trace", "events may be missing from this trace, so the program cannot judge it")
	missingScore = check.Define("command.missing_score", `the case has no score of "{metric}", so the program cannot judge it; if it does not read that metric, list those that it does in metrics`, "metric")
	severalOf    = check.Define("command.repeated_score", `the case has several scores of "{metric}", and nothing tells which go together; set the importer's attempt`, "metric")
	lostCases    = check.Define("command.missing_cases", "the metrics have {found} of the run's {expected} cases", "found", "expected")
)

// A whole is a trace, or the scores of one attempt at a case.
type whole struct {
	// data is its c1 text, which is valid until the next. It is nil if the whole cannot be judged.
	data []byte
	// place cites it, and then says why.
	place check.Finding
}

func (w whole) cite(message model.Message, text string) check.Finding {
	const longest = 500
	w.place.Note = message.With(model.Shorten(text, longest))
	return w.place
}

// A walk passes on each whole in order. Two can go on at once.
type walk func(use func(whole) error) error

func (s *settings) wholes(run *check.Run) (walk, error) {
	if s.Each == eachCase {
		return s.cases(run)
	}
	return func(use func(whole) error) error { return visitTraces(run, use) }, nil
}

func visitTraces(run *check.Run, use func(whole) error) error {
	var events, start, data []byte
	return run.VisitTraces(check.TraceVisitor{
		Event: func(_ *check.Trace, position int, event check.Event) error {
			if position > 0 {
				events = append(events, ',')
			}
			if events = append(events, event.Text...); len(start) == 0 && string(event.Type) == model.RunStarted {
				start = append(start, event.Payload()...)
			}
			return nil
		},
		End: func(trace *check.Trace) error {
			id, tags := canon.AppendString(nil, trace.ID), canon.Member(start, "tags")
			name := id
			for _, key := range []string{"test_case", "case_id", "case"} {
				if stated := canon.Member(start, key); len(stated) > 0 && stated[0] == '"' {
					name = stated
				}
			}
			if len(tags) == 0 || tags[0] != '{' {
				tags = []byte("{}")
			}
			data = fmt.Appendf(data[:0], `{"case":%s,"events":[%s],"id":%s,"status":%q,"tags":%s}`, name, events, id, trace.Status, tags)
			w := whole{data, check.Finding{Trace: trace.ID, Case: canon.Unquote(name)}}
			if events, start = events[:0], start[:0]; !trace.Whole() {
				w.data, w.place.Note = nil, partialTrace.With()
			}
			return use(w)
		},
	})
}

// An attempt has the scores of one attempt at a case.
type attempt struct {
	name, number string
	values       []float64 // by metric
	tags         map[string]string
	repeated     string // a metric that it has twice
}

// cases gathers each attempt's scores in memory, as a run stores them by metric.
func (s *settings) cases(run *check.Run) (walk, error) {
	metrics := run.MetricNames()
	for _, name := range s.Metrics {
		if !slices.Contains(metrics, name) {
			return nil, fmt.Errorf("the run has no metric %q.%s Its metrics are: %s", name, suggest.Hint(name, metrics), model.List(metrics))
		}
	}
	if len(s.Metrics) > 0 {
		metrics = slices.Compact(slices.Sorted(slices.Values(s.Metrics)))
	}
	var attempts []*attempt
	byName, hasScore := map[[2]string]*attempt{}, map[*attempt][]bool{}
	// A case that only another metric has still counts, where the run says that none may be absent.
	read := metrics
	if run.AbsentMeansMissing() {
		read = nil
	}
	err := run.EachScore(read, func(score model.Score) error {
		a := byName[[2]string{score.Case, score.Attempt}]
		if a == nil {
			a = &attempt{name: strings.Clone(score.Case), number: strings.Clone(score.Attempt), values: slices.Repeat([]float64{model.Missing()}, len(metrics))}
			byName[[2]string{a.name, a.number}], hasScore[a], attempts = a, make([]bool, len(metrics)), append(attempts, a)
		}
		if i := slices.Index(metrics, score.Metric); i >= 0 {
			if hasScore[a][i] {
				a.repeated = metrics[i]
			}
			a.values[i], hasScore[a][i] = score.Value, true
		}
		a.addTags(score.Tags)
		return nil
	})
	return func(use func(whole) error) error {
		for _, a := range attempts {
			w, err := a.whole(metrics)
			if err == nil {
				err = use(w)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}, err
}

func (a *attempt) addTags(tags []model.Tag) {
	for _, tag := range tags {
		if tag.Value != "" && a.tags[tag.Name] == "" {
			if a.tags == nil {
				a.tags = map[string]string{}
			}
			a.tags[tag.Name] = strings.Clone(tag.Value)
		}
	}
}

func (a *attempt) whole(metrics []string) (w whole, err error) {
	w.place.Case = a.name
	if i := slices.IndexFunc(a.values, model.IsMissing); a.repeated != "" {
		w.place.Note = severalOf.With(a.repeated)
		return w, nil
	} else if i >= 0 {
		w.place.Note = missingScore.With(metrics[i])
		return w, nil
	}
	scores, tags := map[string]float64{}, map[string]string{}
	for i, metric := range metrics {
		scores[metric] = a.values[i]
	}
	maps.Copy(tags, a.tags)
	w.data, err = canon.Marshal(map[string]any{"attempt": a.number, "case": a.name, "scores": scores, "tags": tags})
	return w, err
}

// doubtsOfRun lists what the run as a whole leaves open, given how many wholes it has.
func (s *settings) doubtsOfRun(run *check.Run, wholes int) (doubts []check.Finding) {
	if s.Each == eachCase && wholes < run.ExpectedCases {
		return []check.Finding{{Note: lostCases.With(wholes, run.ExpectedCases)}}
	}
	for _, note := range run.Notes {
		if s.Each == eachTrace && note.LimitsRules() && !slices.Contains(s.Unrelated, cmp.Or(note.Args["tool"], "\x00")) {
			doubts = append(doubts, check.Finding{Note: note})
		}
	}
	return doubts
}
