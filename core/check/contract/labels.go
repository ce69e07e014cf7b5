package contract

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/expr"
	"github.com/evpipe/evpipe/core/expr/vacuity"
	"github.com/evpipe/evpipe/core/model"
)

// Labels are what the current trace says of itself. A condition reads them as the variable trace.
type Labels struct {
	id    string
	start []byte // the payload of its first run_started event
	// testCase and tags are c1 text, from the latest run_started event that has them.
	testCase, tags []byte
	text           []byte // the variable trace, or empty until a rule reads it
}

func (l *Labels) copyOfStart() []byte {
	if len(l.start) == 0 {
		return nil
	}
	return bytes.Clone(l.start)
}

func (at *Cursor) begin(trace *model.Trace) {
	at.trace = trace
	at.labels.Begin(trace)
}

// AddTo gives a scope the variable trace. withheld are the run's withheld fields.
func (l *Labels) AddTo(scope *expr.Scope, withheld []string) {
	scope.Add(traceName, l.traceText, withheldLabels(withheld)...)
}

// Begin starts a trace.
func (l *Labels) Begin(trace *model.Trace) {
	l.id, l.start, l.testCase, l.tags, l.text = trace.ID, l.start[:0], l.testCase[:0], l.tags[:0], l.text[:0]
}

// TakeStart takes a run_started event. It reports whether that is the trace's first, and names a case or tags.
func (l *Labels) TakeStart(event model.Event) (labelsTrace bool) {
	isFirst := len(l.start) == 0
	if l.text = l.text[:0]; isFirst {
		l.start = append(l.start, event.Payload()...)
	}
	if name := caseOf(event); name != nil {
		l.testCase = append(l.testCase[:0], name...)
	}
	if tags := canon.Member(event.Payload(), "tags"); tags != nil && vacuity.KindOf(tags) != vacuity.Null {
		l.tags = append(l.tags[:0], tags...)
	}
	return isFirst && len(l.testCase)+len(l.tags) > 0
}

// traceText gives the variable trace. A case that is not known is absent, so that a test of it is no silent false.
func (l *Labels) traceText() []byte {
	if len(l.text) > 0 {
		return l.text
	}
	if l.text = append(l.text, '{'); len(l.testCase) > 0 {
		l.text = fmt.Appendf(l.text, `"case":%s,`, l.testCase)
	}
	if l.id != "" {
		l.text = append(canon.AppendString(append(l.text, `"id":`...), l.id), ',')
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
