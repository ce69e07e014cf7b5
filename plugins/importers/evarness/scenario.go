package evarness

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/evpipe/evpipe/core/model"
)

// A scenario is what a proof says of one trace.
type scenario struct {
	Fixture       string       `json:"fixture"`
	Status        model.Status `json:"status"`
	Deterministic bool         `json:"deterministic"`
	Reproduced    *bool        `json:"reproduced"`
	Digest        string       `json:"trace_digest"`
	Chain         *string      `json:"event_chain"`
	Count         *int         `json:"events_count"`
	Invariants    *results     `json:"invariants"`
}

var statuses = []model.Status{model.Completed, model.Blocked, model.Paused, model.Crashed}

// checkEvents holds the scenario to what its events show.
func (s *scenario) checkEvents(o *observed) error {
	switch {
	case s.Digest != o.trace.Digest:
		return fmt.Errorf("its events give the digest %s, not the one it states", o.trace.Digest)
	case s.Chain != nil && *s.Chain != o.chain.Sum():
		return errors.New("the hash chain of its events does not match its event_chain")
	case s.Count != nil && *s.Count != o.events:
		return fmt.Errorf("it has %d events, and its events_count is %d", o.events, *s.Count)
	case s.Status != o.trace.Status:
		return fmt.Errorf("its status is %.20q, and its events say %q", s.Status, o.trace.Status)
	case o.deterministic != "" && o.deterministic != strconv.FormatBool(s.Deterministic):
		return errors.New("it and its first event disagree on whether it is deterministic")
	}
	return o.flaw()
}

// checkShape demands what Evarness writes for every scenario of a proof.
func (s *scenario) checkShape(version string, declares bool) error {
	paused := s.Status == model.Paused
	switch {
	case !slices.Contains(statuses, s.Status):
		return fmt.Errorf("its status %.20q is not one that Evarness gives", s.Status)
	case s.Count == nil:
		return errors.New("it has no events_count")
	case s.Chain == nil && version != "p1":
		return errors.New("it has no event_chain")
	case s.Invariants == nil && declares && !paused:
		return errors.New("it ran to its end, and has no result for the declared invariants")
	case (s.Reproduced != nil) != (s.Deterministic && !paused):
		return errors.New("reproduced must be true or false if it is deterministic and not paused, and null otherwise")
	}
	return nil
}

// A verdict is what a proof concludes from its scenarios.
type verdict struct {
	Scenarios      int   `json:"scenarios"`
	InvariantsPass *bool `json:"invariants_pass"`
	Reproduced     *bool `json:"reproduced"`
	OK             *bool `json:"ok"`

	paused bool
}

func (v *verdict) add(s *scenario) {
	v.Scenarios++
	v.paused = v.paused || s.Status == model.Paused
	if s.Invariants != nil {
		v.InvariantsPass = new(!isFalse(v.InvariantsPass) && s.Invariants.Failed == 0)
	}
	if s.Reproduced != nil {
		v.Reproduced = new(!isFalse(v.Reproduced) && *s.Reproduced)
	}
}

// check concludes from the scenarios that were added, and compares that with the stated verdict.
func (v *verdict) check(stated *verdict, declares bool) error {
	if !declares || isFalse(v.InvariantsPass) || isFalse(v.Reproduced) {
		v.OK = new(false)
	} else if !v.paused {
		v.OK = new(true)
	}
	if v.Scenarios == 0 {
		return errors.New("it has no scenario, so it proves nothing")
	}
	for _, field := range [][3]string{
		{"ok", word(stated.OK), word(v.OK)},
		{"scenarios", strconv.Itoa(stated.Scenarios), strconv.Itoa(v.Scenarios)},
		{"invariants_pass", word(stated.InvariantsPass), word(v.InvariantsPass)},
		{"reproduced", word(stated.Reproduced), word(v.Reproduced)},
	} {
		if field[1] != field[2] {
			return fmt.Errorf("verdict.%s is %s, and its scenarios give %s", field[0], field[1], field[2])
		}
	}
	return nil
}

func isFalse(b *bool) bool { return b != nil && !*b }

func word(b *bool) string {
	if b == nil {
		return "null"
	}
	return strconv.FormatBool(*b)
}
