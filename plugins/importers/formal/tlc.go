package formal

import (
	"cmp"
	"io"
	"strings"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/lazy"
)

var (
	violated   = sdk.Define("formal.violated", "TLC reports: {what}", "what")
	noStates   = sdk.Define("formal.no_states", "anything about a model that has no state")
	onlyFinite = sdk.Define("formal.finite", "anything beyond the finite model and the properties that TLC's configuration gives")

	tlcStart     = lazy.Regexp(`^TLC2? Version \d`)
	tlcModule    = lazy.Regexp(`^Semantic processing of module (\w+)$`)
	tlcViolation = lazy.Regexp(`^(?:Error: )?((?:Invariant|Action property|Temporal property|Property) \w+ (?:is|was) violated|Temporal properties were violated|Deadlock reached|The first argument of Assert evaluated to FALSE)`)
	tlcError     = lazy.Regexp(`^Error:|^@!@!@STARTMSG \d+:[12] `)
	tlcTrace     = lazy.Regexp(`is violated|^(?:Error: )?The (behavior up to this point|following behavior constitutes)`)
	tlcUnsound   = lazy.Regexp(`during liveness checking is dangerous`)
)

// A tlcRun is what one start of TLC printed, in tool mode or not.
type tlcRun struct {
	module, violation                                   string
	checking, passed, finished, errored, unsound, empty bool
}

func readTLC(r *reading, text io.Reader) error {
	var run *tlcRun
	r.note(onlyFinite.With())
	err := eachLine(text, func(line string) (err error) {
		if tlcStart().MatchString(line) {
			err, run = run.conclude(r), new(tlcRun)
		} else if run != nil {
			run.readLine(line)
		}
		return err
	})
	return cmp.Or(err, run.conclude(r))
}

func (t *tlcRun) readLine(line string) {
	if match := tlcModule().FindStringSubmatch(line); match != nil {
		t.module = match[1] // the root module comes last
	}
	if match := tlcViolation().FindStringSubmatch(line); match != nil {
		t.violation = cmp.Or(t.violation, match[1])
	} else if t.violation == "" && tlcTrace().MatchString(line) {
		t.errored = true
	}
	t.errored = t.errored || tlcError().MatchString(line)
	t.unsound = t.unsound || tlcUnsound().MatchString(line)
	t.checking = t.checking || strings.HasPrefix(line, "Computing initial states") || strings.HasPrefix(line, "Running Random Simulation")
	t.passed = t.passed || strings.HasPrefix(line, "Model checking completed. No error has been found")
	t.finished = t.finished || strings.HasPrefix(line, "Finished in ") || strings.HasPrefix(line, "Finished. (")
	t.empty = t.empty || strings.HasPrefix(line, "0 states generated")
}

// conclude gives every outcome the same property, so that a success and a violation of one model conflict.
func (t *tlcRun) conclude(r *reading) error {
	if t == nil {
		return nil
	}
	proof := model.Proof{Property: cmp.Or(r.Property, "specification"), Model: t.module, Status: model.Unknown}
	switch {
	case t.violation != "":
		proof.Status, proof.Why = model.Refuted, violated.With(t.violation)
	case t.errored || !t.passed || !t.finished:
		if r.markUnfinished(); !t.checking {
			return nil
		}
		proof.Why = unfinished.With()
	case t.empty:
		proof.Why = noStates.With()
	case t.unsound:
		proof.Why = unsoundRun.With()
	default:
		proof.Status = model.Proved
	}
	if proof.Why.Code != "" && proof.Why.Code != unfinished.Code {
		r.note(proof.Why)
	}
	return r.add(proof)
}
