package script

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/model"
)

// A Score is what a script gives a trace or a case.
type Score struct {
	// Metric is "" unless the script named it.
	Metric string
	Value  float64
	// Why is the reason for a Value that is missing.
	Why model.Note
}

var notScored = model.Define("script.not_scored", "{function} returned None", "function")

// askScores calls a function that gives a number, a bool or None, or a dict of those by metric.
func (m *machine) askScores(function string, size int, input func() value) (scores []Score, err error) {
	const mostMetrics = 100
	add := func(metric string, v value) error {
		number, ok := starlark.AsFloat(asNumber(v))
		if v == starlark.None {
			scores = append(scores, Score{metric, model.Missing(), notScored.With(function)})
		} else if !ok || math.IsNaN(number) || math.IsInf(number, 0) {
			return errors.New("returned something that is not a score; return a finite number, True, False, None, or a dict of those by metric")
		} else {
			scores = append(scores, Score{Metric: metric, Value: number})
		}
		return nil
	}
	err = m.call(function, size, input, func(result value) error {
		dict, ok := result.(*starlark.Dict)
		if !ok {
			return add("", result)
		} else if dict.Len() == 0 || dict.Len() > mostMetrics {
			return fmt.Errorf("returned a dict of %d scores; give from 1 to %d", dict.Len(), mostMetrics)
		}
		for key, v := range dict.Entries() {
			if name, _ := starlark.AsString(key); strings.TrimSpace(name) == "" || len(name) > longestName {
				return errors.New("returned a dict with a key that cannot be a metric's name")
			} else if err := add(name, v); err != nil {
				return err
			}
		}
		return nil
	})
	return scores, err
}

// ScoreTraces passes on the scores of each trace in order. The function is score_trace, or check_trace for a 1 or a
// 0. It returns why no rule should pass on those scores. An error may be the script's.
func (p *Program) ScoreTraces(ctx context.Context, run *bundle.Run, function string, s Settings, use func(*model.Trace, []Score)) (doubts []model.Note, _ error) {
	judge := (*machine).checkTrace
	if function == ScoreTrace {
		judge = func(m *machine, trace *model.Trace, events [][]byte) (o outcome, err error) {
			o = outcome{trace: trace, open: whyOpen(trace)}
			o.scores, err = m.askScores(function, sizeOfAll(events), m.traceValue(trace, events))
			return o, err
		}
	}
	faults := 0
	m, all, err := p.readTraces(ctx, run, judge, func(o outcome) {
		if faults += o.faults; function == CheckTrace {
			o.scores = []Score{{Value: float64(1 - min(o.faults, 1))}}
		}
		for i := range o.scores {
			if o.open != nil && o.faults == 0 {
				o.scores[i].Value, o.scores[i].Why = model.Missing(), *o.open
			}
		}
		use(o.trace, o.scores)
	})
	if err != nil {
		return nil, err
	} else if all.failure != nil {
		return nil, errors.New(all.failure.String())
	}
	findings := slices.Concat(m.doubts(s, all.tools), m.doubtEvents(s, run.Run, all))
	if function == CheckTrace && faults+len(findings) == 0 && run.Traces > 0 {
		if finding, _ := m.selfTest(s, function, all.sample); finding != nil {
			findings = append(findings, *finding)
		}
	}
	return append(notesOf(findings), m.doubtReading(function)...), nil
}

var unread = model.Define("script.unread", "{function} never uses its argument, so its scores say nothing of the run", "function")

func (p *Program) doubtReading(function string) []model.Note {
	if p.ignoresInput[function] {
		return []model.Note{unread.With(function)}
	}
	return nil
}

func notesOf(findings []model.Finding) (notes []model.Note) {
	for _, f := range findings {
		notes = append(notes, f.Note)
	}
	return notes
}

// A CaseScorer calls score_case on one case after another.
type CaseScorer struct{ m *machine }

// NewCaseScorer returns a scorer for one run.
func (p *Program) NewCaseScorer(ctx context.Context) CaseScorer {
	return CaseScorer{p.newMachine(ctx, "case", nil)}
}

var readMissing = model.Define("script.read_missing", "score_case reads a score that is missing")

// Score takes the c1 text of an object, in which NaN stands for a missing score. To read one gives a missing score.
func (c CaseScorer) Score(record []byte) ([]Score, error) {
	c.m.metNaN = false
	scores, err := c.m.askScores(ScoreCase, len(record), func() value { return c.m.newRecord(record, -1) })
	if c.m.metNaN {
		return []Score{{Value: model.Missing(), Why: readMissing.With()}}, nil
	}
	return scores, err
}

// Doubts returns why no rule should pass on the scores so far.
func (c CaseScorer) Doubts(s Settings) []model.Note {
	return append(notesOf(c.m.doubts(s, nil)), c.m.doubtReading(ScoreCase)...)
}
