package contract

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/expr"
	"github.com/evpipe/evpipe/core/expr/vacuity"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// A Condition selects events. [HCL] is one kind; a checker with another
// language supplies its own.
type Condition interface {
	// Bind returns a matcher of the cursor's current event. It is called once for
	// each goroutine that checks traces. The matcher lists in w the fields that it
	// reads, and shows it their values.
	Bind(at *Cursor, w *vacuity.Watch) (Matcher, error)
	// String gives the condition as it appears in the wording of the rule.
	String() string
}

// A Matcher is a condition bound to a cursor.
type Matcher interface {
	// Matches tests the current event. An error makes the decision an error.
	Matches() (bool, error)
	// MayMatch returns false only if no event of the type can match. Matches is
	// then not called for such events.
	MayMatch(eventType string) bool
	// MayGive returns false only if no event of the type, about the tool, can get the answer.
	MayGive(answer bool, eventType, tool string) bool
	// Named lists the event types that the condition spells out, so that a
	// misspelt one is noticed.
	Named() []string
}

// A Cursor is one goroutine's place in a run's traces.
type Cursor struct {
	// Event is the current event, valid until Matches returns.
	Event model.Event

	eventType string
	position  int
	trace     *model.Trace
	labels    labels
	scope     *expr.Scope
	tool      func() []byte // the c1 text of the event's payload.tool
}

// rootName is the name of the current event in an [HCL] condition.
const rootName = "event"

var eventMembers = []string{"node_id", "payload", "seq", "type"}

func newCursor(withheld []string) *Cursor {
	paths := make([]string, len(withheld))
	for i, path := range withheld {
		paths[i] = "payload." + path
	}
	at := &Cursor{scope: expr.NewScope(rootName, paths...)}
	at.scope.Provide("node_id", func() []byte { return at.Event.NodeID() })
	at.scope.Provide("payload", func() []byte { return at.Event.Payload() })
	at.scope.Provide("seq", func() []byte { return at.Event.Seq() })
	at.scope.Provide("type", func() []byte {
		end := len(at.Event.Text) - len("}")
		return at.Event.Text[end-len(at.Event.Type)-len(`""`) : end]
	})
	at.tool = at.scope.Reader("payload", "tool")
	return at
}

var roles = map[string]vacuity.Role{"event.type": vacuity.Type, "event.payload.tool": vacuity.Tool}

// compile refuses a member that no event has, which try or can would hide.
func (at *Cursor) compile(text string, w *vacuity.Watch) (*expr.Program, error) {
	program, err := at.scope.Compile(text)
	if err != nil {
		return nil, err
	}
	for _, member := range program.MembersRead() {
		if slices.Contains(eventMembers, member) {
			continue
		}
		meant := suggest.Name(member, eventMembers)
		if meant == "" {
			meant = "payload." + member
		}
		return nil, fmt.Errorf("an event has only type, payload, node_id and seq, not %q; did you mean event.%s?", member, meant)
	}
	program.Watch(w, roles)
	return program, nil
}

// HCL is a condition on the variable event, as the text that expr.Resolve gives.
type HCL string

func (h HCL) String() string { return string(h) }

// Bind compiles the condition. All that are bound to one cursor share the
// fields they read.
func (h HCL) Bind(at *Cursor, w *vacuity.Watch) (Matcher, error) {
	program, err := at.compile(string(h), w)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(string(h), `"`) && len(program.MembersRead()) == 0 {
		return nil, errors.New("it is a string, not a condition; write it without the outer quotes")
	}
	return hclMatcher{program}, nil
}

type hclMatcher struct{ program *expr.Program }

func (m hclMatcher) Matches() (bool, error)         { return m.program.Bool() }
func (m hclMatcher) MayMatch(eventType string) bool { return m.program.MayBeTrue("type", eventType) }
func (m hclMatcher) Named() []string                { return m.program.ComparedWith("type") }

func (m hclMatcher) MayGive(answer bool, eventType, tool string) bool {
	return m.program.MayGive(answer, map[string]string{"type": eventType, "payload.tool": tool})
}
