package contract

import (
	"bytes"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/expr/vacuity"
	"github.com/evpipe/evpipe/core/model"
)

// labels are what the current trace says of itself.
type labels struct {
	start []byte // the payload of its first run_started event
}

func (l *labels) copyOfStart() []byte {
	if len(l.start) == 0 {
		return nil
	}
	return bytes.Clone(l.start)
}

func (at *Cursor) begin(trace *model.Trace) {
	at.trace, at.labels.start = trace, at.labels.start[:0]
}

func (at *Cursor) takeStart(event model.Event) {
	if len(at.labels.start) == 0 {
		at.labels.start = append(at.labels.start, event.Payload()...)
	}
}

// caseOf returns the c1 text of the test case that a run_started event names, or nil.
func caseOf(start model.Event) []byte {
	for _, key := range []string{"case", "case_id", "test_case"} {
		if name := canon.Member(start.Payload(), key); vacuity.KindOf(name) == vacuity.String {
			return name
		}
	}
	return nil
}
