package derive

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/evpipe/evpipe/core/check/contract"
	"github.com/evpipe/evpipe/core/model"
)

var maybeSplit = model.Define("derive.maybe_split", "the trace may be only a part of its conversation")

// obedience gives each trace 1 if it obeys a contract, and 0 if it breaks it.
type obedience struct{ *Settings }

func (o obedience) setting() string {
	switch {
	case o.Never != "":
		return "never"
	case o.Eventually != "":
		return "eventually"
	case o.Count != "":
		return "count"
	}
	return "every"
}

func (o obedience) validate() error { return o.Settings.Settings.Validate() }

func (o obedience) score(ctx context.Context, j *job) error {
	j.describe(model.Metric{Range: &[2]float64{0, 1}})
	j.declareHigher()
	if err := j.scoreOutcomes(ctx, o.Contract(), func() score { return score{value: 1} }); err != nil {
		return err
	}
	// The run as a whole may put the contract to the test, and the cases that where picks not.
	trigger := contract.Settings{Never: cmp.Or(o.After, o.Every), EventTypes: o.EventTypes}
	if o.Where == "" || o.AllowVacuous || trigger.Never == "" {
		return nil
	}
	next := 0
	_, err := contract.Outcomes(j.run, trigger.Contract(), func(found contract.Outcome) error {
		j.rows[next].untested, next = found.State != model.Fail, next+1
		return ctx.Err()
	})
	return err
}

// scoreOutcomes gives 0 to each trace that breaks a contract, a missing score to each that cannot prove it, and to
// the others what held returns. What would keep the contract from passing on the whole run makes this one incomplete.
func (j *job) scoreOutcomes(ctx context.Context, c *contract.Contract, held func() score) error {
	if j.run.Traces == 0 {
		return errors.New("it has no traces to score; name an importer of traces in input, or compute value from case")
	}
	isSplit := func(note model.Note) bool { return note.Code == model.MaybeSplit.Code }
	mayBeSplit := slices.ContainsFunc(j.run.Notes, isSplit)
	d, err := contract.Outcomes(j.run, c, func(o contract.Outcome) error {
		var s score
		switch {
		case o.State == model.Fail:
		case o.State != model.Pass:
			s = missing(o.Finding.Note)
		case mayBeSplit:
			s = missing(maybeSplit.With())
		default:
			s = held()
		}
		j.addTrace(o.Trace.ID, o.Start, s)
		return ctx.Err()
	})
	if err != nil {
		return err
	} else if d.State == model.Error {
		return errors.New(d.Findings[0].String())
	}
	for _, finding := range d.Findings {
		if !isSplit(finding.Note) {
			j.doubt(finding.Note)
		}
	}
	j.out.Notes = append(j.out.Notes, d.Limits...)
	return nil
}
