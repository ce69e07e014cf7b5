package derive

import (
	"context"
	"errors"

	"github.com/evpipe/evpipe/core/check/trajectory"
	"github.com/evpipe/evpipe/core/model"
)

// expectedCalls gives each trace 1 if its tool calls match those of its case, and 0 if they cannot.
type expectedCalls struct{ *Settings }

func (expectedCalls) setting() string { return "expected" }

func (e expectedCalls) validate() error { return e.Calls.Validate() }

func (e expectedCalls) score(_ context.Context, j *job) error {
	if j.run.Traces == 0 {
		return errors.New("it has no traces to score; name an importer of traces in input")
	}
	rule, err := trajectory.New(&e.Calls, j.run, e.Unrelated)
	if err != nil {
		return err
	}
	j.describe(model.Metric{Range: &[2]float64{0, 1}})
	j.declareHigher()
	untried, doubts, err := rule.Each(func(o trajectory.Outcome) {
		switch o.State {
		case model.Pass:
			j.nextTrace(o.Trace, score{value: 1})
		case model.Fail:
			j.nextTrace(o.Trace, score{value: 0})
		default:
			j.nextTrace(o.Trace, missing(o.Finding.Note))
		}
	})
	j.doubt(doubts...)
	if len(untried) == 0 {
		return err
	}
	why := trajectory.Untried(untried)
	for _, name := range untried {
		j.rows = append(j.rows, row{attempt: j.attempts().like(model.Score{Case: name}), scores: []score{missing(why)}})
	}
	// A case with no trace has no tags, so where could drop it unseen.
	if j.Where != "" {
		j.doubt(why)
	}
	return err
}
