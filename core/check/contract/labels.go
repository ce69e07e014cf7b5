package contract

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/expr/vacuity"
	"github.com/evpipe/evpipe/core/model"
)

// labels are what the current trace says of itself.
type labels struct {
	start []byte // the payload of its first run_started event
	// testCase and tags are c1 text, from the latest run_started event that has them.
	testCase, tags []byte
	text           []byte // the variable trace, or empty until a rule reads it
}

func (l *labels) copyOfStart() []byte {
	if len(l.start) == 0 {
		return nil
	}
	return bytes.Clone(l.start)
}

func (at *Cursor) begin(trace *model.Trace) {
	l := &at.labels
	at.trace, l.start, l.testCase, l.tags, l.text = trace, l.start[:0], l.testCase[:0], l.tags[:0], l.text[:0]
}

func (at *Cursor) takeStart(event model.Event) {
	l := &at.labels
	if l.text = l.text[:0]; len(l.start) == 0 {
		l.start = append(l.start, event.Payload()...)
	}
	if name := caseOf(event); name != nil {
		l.testCase = append(l.testCase[:0], name...)
	}
	if tags := canon.Member(event.Payload(), "tags"); tags != nil && vacuity.KindOf(tags) != vacuity.Null {
		l.tags = append(l.tags[:0], tags...)
	}
}

// traceText gives the variable trace. A case that is not known is absent, so that a test of it is no silent false.
func (at *Cursor) traceText() []byte {
	l := &at.labels
	if len(l.text) > 0 {
		return l.text
	}
	if l.text = append(l.text, '{'); len(l.testCase) > 0 {
		l.text = fmt.Appendf(l.text, `"case":%s,`, l.testCase)
	}
	if at.trace != nil && at.trace.ID != "" {
		l.text = append(canon.AppendString(append(l.text, `"id":`...), at.trace.ID), ',')
	}
	if l.text = append(append(l.text, `"tags":`...), l.tags...); len(l.tags) == 0 {
		l.text = append(l.text, "{}"...)
	}
	l.text = append(l.text, '}')
	return l.text
}

var caseKeys = []string{"case", "case_id", "test_case"}

// withheldLabels returns the paths in the variable trace that come from withheld paths of a payload.
func withheldLabels(withheld []string) (paths []string) {
	for _, path := range withheld {
		if path == "tags" || strings.HasPrefix(path, "tags.") {
			paths = append(paths, path)
		} else if slices.Contains(caseKeys, path) {
			paths = append(paths, "case")
		}
	}
	return paths
}

func readsLabels(w *vacuity.Watch) bool {
	return slices.ContainsFunc(w.Fields, func(f *vacuity.Field) bool { return f.Root == traceName && f.Name() != "trace.id" })
}

// caseOf returns the c1 text of the test case that a run_started event names, or nil.
func caseOf(start model.Event) []byte {
	for _, key := range caseKeys {
		if name := canon.Member(start.Payload(), key); vacuity.KindOf(name) == vacuity.String {
			return name
		}
	}
	return nil
}
