package contract

import (
	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/model"
)

// An Outcome is what a contract came to on one trace.
type Outcome struct {
	Trace model.Trace
	// Start is the c1 text of the payload of the trace's first run_started event, which has its case and tags, or nil.
	Start []byte
	// State is Pass if the contract held, Fail if the trace broke it, Insufficient if the trace cannot prove it, and
	// Error if this trace or an earlier one could not be evaluated.
	State model.State
	// Finding is the first breach, or the reason for another state. It is nil for a Pass.
	Finding *model.Finding
}

// Outcomes gives each the outcome of every trace, in the run's order, from one pass on all cores. The decision says
// whether the outcomes can be relied on, and leaves out what they say themselves:
//
//	Pass          they stand
//	Insufficient  the contract could not have failed, or the source cannot show what it is about
//	Error         the contract is not valid, names an unknown type, or could not be evaluated
//
// The error is one of reading the run, or the first that each returns.
func Outcomes(run *bundle.Run, c *Contract, each func(Outcome) error) (model.Decision, error) {
	if err := c.Validate(); err != nil {
		return model.Errored(invalid.With(err)), nil //nolint:nilerr // the decision has it
	}
	monitors, total, err := readRun(run, []*Contract{c}, each)
	if err != nil {
		return model.Decision{}, err
	}
	m, t := monitors[0], total.tallies[0]
	total.open, total.openFindings = 0, nil
	d := m.decide(run.Run, total, t)
	if d.State == model.Fail {
		t.breaches = 0
		d = m.decide(run.Run, total, t)
	}
	d.Run = run.ID
	return d, nil
}

// outcome describes the trace that has just ended.
func (m *monitor) outcome() Outcome {
	o := Outcome{Trace: *m.at.trace, Start: m.at.labels.copyOfStart(), State: model.Pass}
	switch {
	case m.err != nil:
		o.State, o.Finding = model.Error, m.err
	case m.latest != nil:
		o.State, o.Finding = model.Fail, m.latest
	case !o.Trace.Whole():
		o.State, o.Finding = model.Insufficient, new(whyOpen(m.at.trace))
	}
	return o
}
